"""How a report treats an engine's workers, which rename themselves and end by a kill."""

import json
import signal
import sys

import pytest

from tests.support.puppet import GPU, Puppet
from tests.support.recordings import START, Recording

SECOND = 10**9
OPTIONS = "--tensor-parallel-size 4 --max-model-len 8192"


def as_worker(title):
    """A statement that runs some work in a child whose command line begins with `title`."""
    child = [title, str(GPU), "use(); work('step', 3)"]
    return f"subprocess.run({child}, executable=sys.executable, env={{**os.environ, 'PYTHONHOME': sys.base_prefix}})"


@pytest.mark.parametrize("start", ["khook run", "LD_PRELOAD"])
def test_a_renamed_worker_goes_by_its_jobs_command(sim, khook, start):
    (sim.folder / "serve.py").write_text(f"import os, subprocess, sys\n{as_worker('VLLM::EngineCore')}")
    words = ["serve.py", "my-model", "--api-key", "hush1", "hush2", "--max-tokens", "8", "--hf_token=hush3"]
    run = sim.khook("run", sys.executable, *words) if start == "khook run" else sim.run(sys.executable, *words)
    command = f"{sys.executable} serve.py my-model --api-key *** *** --max-tokens 8 --hf_token=***"
    (process,) = run.summary["processes"]
    assert (process["command"], process["title"].split()[0]) == (command, "VLLM::EngineCore")
    assert "khook: serve.py my-model ... | " in run.stderr
    assert json.loads(khook("list", run.out, "--format", "json").stdout)["rows"][0]["title"] == command
    assert "serve.py my-model" in khook("report", run.out, "--format", "html").stdout
    assert not any(b"hush" in path.read_bytes() for path in run.folder.iterdir())


@pytest.mark.parametrize(
    ("title", "facts", "expected"),
    [
        ("sglang::scheduler_TP0", {"command": "launch m"}, "launch m"),
        ("python -c from multiprocessing.spawn import spawn_main", {"command": "launch m"}, "launch m"),
        ("python train.py --url=tcp://a:1", {"command": "torchrun train.py"}, "python train.py --url=tcp://a:1"),
        ("./a:b/solver", {"command": "make bench"}, "./a:b/solver"),
        ("VLLM::EngineCore", {}, "VLLM::EngineCore"),
        (
            "VLLM::Worker",
            {"command": f"/env/bin/python3 /env/bin/vllm serve org/Big-8B {OPTIONS}"},
            "vllm serve Big-8B ...",
        ),
        (f"python -m sglang.launch_server {OPTIONS} --model-path=/m/Big-8B", {}, "sglang.launch_server Big-8B ..."),
        (f"python3 offline.py --model org/Big-8B {OPTIONS}", {}, "offline.py Big-8B ..."),
    ],
)
def test_the_title_names_the_command_and_its_model(khook, tmp_path, title, facts, expected):
    made = Recording(title, **facts)
    made.kernel("k", 1, 100)
    assert khook("report", made.write(tmp_path / "a.khook")).stdout.startswith(f"khook: {expected} | ")


@pytest.mark.parametrize(
    ("idle_ns", "state", "warning"),
    [
        (SECOND, {}, None),
        (SECOND // 10, {}, "any later work is missing"),
        (SECOND, {"pending": 2}, "the times of 2 executions had not arrived"),
        (SECOND, {"counting_since": START}, "any later work is missing"),
    ],
)
def test_a_kill_draws_a_warning_unless_the_process_was_idle(khook, tmp_path, idle_ns, state, warning):
    made = Recording(ended=0)
    made.kernel("k", 2, SECOND // 100)
    made.clock += idle_ns
    made.state.update(state)
    summary = json.loads(khook("report", made.write(tmp_path / "a.khook"), "--format", "json").stdout)
    assert summary["processes"][0]["ended"] == "killed"
    kills = [text for text in summary["warnings"] if "was killed" in text]
    assert [text.endswith(warning) for text in kills] == ([True] if warning else [])


@pytest.mark.parametrize(("kernel", "kind"), [("known", "idle_host_busy"), ("new", "first_call")])
def test_after_a_mark_only_a_kernel_that_is_loaded_makes_a_first_call(sim, khook, kernel, kind):
    puppet = Puppet(sim, env={"KHOOK_TIMER": "cupti"})
    puppet.do("use(); work('request'); work('known')")
    khook("mark", "warm", puppet.run.out)
    puppet.do(f"work('request'); time.sleep(1); launch('{kernel}', 2); sync()")
    summary = json.loads(khook("report", puppet.finish().out, "--since", "warm", "--format", "json").stdout)
    assert [finding["kind"] for finding in summary["findings"] if finding["cost_ns"] > 0.9 * SECOND] == [kind]


def test_a_worker_that_is_killed_while_idle_draws_no_warning(sim, khook, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    puppet.do("use(); work('step', 3)")
    worked = puppet.wait_for_times(3)["processes"][0]["last_write_ns"]
    khook("mark", "idle", puppet.run.out)
    puppet.wait_for(lambda summary: summary["processes"][0]["last_write_ns"] > worked + SECOND)
    puppet.send("os.kill(os.getpid(), signal.SIGKILL)")
    puppet.finish(status=-signal.SIGKILL)
    for part in [], ["--since", "idle"]:
        summary = json.loads(khook("report", puppet.run.out, *part, "--format", "json").stdout)
        assert (summary["processes"][0]["ended"], summary["warnings"]) == ("killed", [])
