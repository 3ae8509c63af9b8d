"""Steps in the recording: from labels, from an engine's adapter, and from repetition."""

import json
import re
import signal
from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, column, report, wait_for_screen
from tests.support.harness import run_khook
from tests.support.puppet import Puppet, run_lines

MS = 1_000_000
START = "use(); work('load', ns=500_000)"


def by_phase(summary, field):
    return column(summary["steps"], field, "phase")


def kernels_in(run, phase, *more):
    return column(report(run.folder, "--phase", phase, *more)["kernels"], "count")


def vllm_label(prefill_requests, prefill_tokens, decode_tokens):
    return f"execute_context_{prefill_requests}({prefill_tokens})_generation_{decode_tokens}({decode_tokens})"


def test_a_users_label_starts_steps_and_all_threads_work_is_in_them(sim, timer):
    loop = """
def backward():
    use(); launch('backward', ns=3000)
for i in range(7):
    with label(f'iteration {i}'):
        launch('forward', ns=1000)
        thread = threading.Thread(target=backward); thread.start(); thread.join()
    with label('iterate'):
        work('evaluate' if i % 3 == 2 else 'log', ns=200)
"""
    run = run_lines(sim, START, loop, env={"KHOOK_STEP": r"^iteration \d+$", "KHOOK_TIMER": timer})
    assert_agrees(run, timer)
    steps = run.summary["steps"]
    assert sorted(row["count"] for row in steps) == [2, 5]
    assert {(row["phase"], row["source"], row["tokens"]) for row in steps} == {("step", "label", None)}
    assert kernels_in(run, "startup") == {"load": 1}
    assert kernels_in(run, "step") == {"forward": 7, "backward": 7, "log": 5, "evaluate": 2}
    in_steps = sum(row["total_ns"] for row in report(run.folder, "--phase", "steps")["kernels"])
    assert sum(row["gpu_ns"] for row in steps) == in_steps
    assert {tuple(row["path"]): row["count"] for row in run.summary["ranges"]}[("iteration #",)] == 7


@pytest.mark.parametrize("settings", [{}, {"KHOOK_GRAPHS": "whole"}, {"KHOOK_TIMER": "events"}], ids=str)
def test_an_engines_labels_give_phases_tokens_and_the_names_of_graphs(sim, settings):
    loop = f"""
whole, first, middle = capture('node', [1, 2]), capture('first', [1]), capture('middle', [1, 2, 3])
replay(whole)
for tokens in 100, 110:
    with label(f'execute_context_1({{tokens}})_generation_0(0)'):
        replay(first); replay(middle, 2)
with label('{vllm_label(2, 30, 3)}'):
    work('eager')
for tokens in 5, 5, 6, 7:
    with label(f'execute_context_0(0)_generation_{{tokens}}({{tokens}})'):
        replay(whole)
with label('{vllm_label(0, 0, 0)}'):
    pass
work('tidy')
"""
    run = run_lines(sim, START, loop, env=settings)
    summary = run.summary
    assert by_phase(summary, "count") == {"prefill": 2, "decode": 4, "mixed": 1}
    assert by_phase(summary, "prefill_tokens") == {"prefill": 210, "mixed": 30}
    assert by_phase(summary, "decode_tokens") == {"decode": 23, "mixed": 3}
    assert by_phase(summary, "requests") == {"prefill": 2, "decode": 23, "mixed": 5}
    decode = [
        (row["min_tokens"], row["max_tokens"], row["count"]) for row in summary["steps"] if row["phase"] == "decode"
    ]
    assert decode == [(5, 5, 2), (6, 6, 1), (7, 7, 1)]
    assert kernels_in(run, "startup") == {"load": 1, "node": 2, "tidy": 1}
    assert kernels_in(run, "decode") == {"node": 8}
    assert kernels_in(run, "prefill") == {"first": 2, "middle": 12}
    graphs = {row["label"]: (row["launches"], row["pieces"], row["nodes"]) for row in summary["graphs"]}
    assert graphs == {"decode, 5-7 tokens": (5, 1, 2), "prefill, 100-110 tokens, 3 pieces": (6, 3, 7)}
    assert re.search(r"^start-up \(.*\) is left out: --phase all$", run.stderr, re.MULTILINE)
    assert "tidy" not in run.stderr


def test_a_host_that_launches_ahead_gives_each_step_its_own_length(sim):
    loop = f"""
for name, ns in [('{vllm_label(1, 900, 0)}', 300_000_000)] + [('{vllm_label(0, 0, 1)}', 2_000_000)] * 3:
    with label(name):
        launch('model', ns=ns)
sync()
"""
    summary = run_lines(sim, START, loop).summary
    assert by_phase(summary, "gpu_ns") == {"prefill": 300 * MS, "decode": 6 * MS}
    assert all(row["wall_ns"] >= row["gpu_ns"] for row in summary["steps"])


def test_marks_cut_between_steps_and_a_kill_keeps_them(sim):
    puppet = Puppet(sim, env={"KHOOK_STEP": "^tick"})
    puppet.do(START)
    puppet.do("tick = label('tick')(lambda name: work(name, ns=1000))")
    puppet.do("[tick('warm') for _ in range(3)]")
    run_khook("mark", "warm", puppet.run.folder)
    puppet.do("[tick('hot') for _ in range(5)]")
    puppet.wait_for_times(9)
    puppet.run.process.send_signal(signal.SIGKILL)
    puppet.finish(status=-signal.SIGKILL)
    assert by_phase(wait_for_screen(puppet.run), "count") == {"step": 8}
    for side, count in ("--until", 3), ("--since", 5):
        steps = report(puppet.run.folder, side, "warm")["steps"]
        assert [(row["count"], row["gpu_ns"]) for row in steps] == [(count, count * 1000)]


def test_more_steps_than_stay_open_are_all_counted(sim):
    loop = "for _ in range(40_000):\n    with label('tick'): launch('a', ns=100)\nsync()"
    run = run_lines(sim, START, loop, env={"KHOOK_STEP": "tick", "SIMGPU_FAST": 1, "SIMGPU_LEDGER_EXECUTIONS": 0})
    assert by_phase(run.summary, "count") == {"step": 40_000}


def test_a_bad_setting_is_a_usage_error_and_under_preload_a_notice(sim, khook):
    assert "KHOOK_STEP: '(' is not auto, off or a regular" in khook("run", "--step", "(", "true", status=2).stderr
    run = run_lines(sim, START, env={"KHOOK_STEP": "("})
    assert "KHOOK_STEP: '(' is not" in run.stderr
    assert "there are no steps here" in khook("report", run.folder, "--phase", "decode", status=1).stderr
    assert "KHOOK_STEP" in khook("report", run.folder, env={"KHOOK_STEP": "("}, status=2).stderr


LAYERS = "for _ in range(6):\n        launch('attention'); launch('mlp')"
PROGRAMS = {
    "tokens": (f"for _ in range(9):\n    launch('embed')\n    {LAYERS}\n    work('head')", 9),
    "requests": (f"for _ in range(4):\n  launch('prompt')\n  for _ in range(5):\n    {LAYERS}\n    work('head')", 20),
    "no waits": (f"for _ in range(5):\n    launch('embed')\n    {LAYERS}\n    launch('head')\nsync()", 5),
    "a graph": ("graph = capture('node', [1, 2])\n[launch(f'init{i}') for i in range(40)]\nreplay(graph, 8)", 8),
    "one pass": (f"if True:\n    launch('embed')\n    {LAYERS}\n    work('head')", 0),
    "a straight line": ("for i in range(12): work(f'kernel{i}')", 0),
}


@pytest.mark.parametrize(("program", "steps"), PROGRAMS.values(), ids=PROGRAMS)
def test_steps_are_inferred_from_a_loop_and_only_from_one(sim, program, steps):
    run = run_lines(sim, START, program)
    assert column(run.summary["steps"], "count", "source") == +Counter(inferred=steps)
    assert ("steps are inferred" in run.stderr) == bool(steps)
    if steps:
        assert kernels_in(run, "startup")["load"] == 1
        assert kernels_in(run, "startup") + kernels_in(run, "steps") == kernels_in(run, "all")


def test_off_gives_no_steps(sim):
    loop = f"for _ in range(9):\n    with label('{vllm_label(0, 0, 1)}'): work('a')"
    assert run_lines(sim, START, loop, env={"KHOOK_STEP": "off"}).summary["steps"] == []


WORKER = """
from gpu import work

class Worker:
    def compile_or_warm_up_model(self, scheduled):
        return self.execute_model(scheduled)

    def execute_model(self, scheduler_output):
        work('model', ns=1000)
        if scheduler_output.fails:
            raise KeyError('its own')
        return 'output'
"""
SERVE = """
from types import SimpleNamespace as Some
from vllm.v1.worker.gpu_worker import Worker
import colorsys

def scheduled(tokens, outputs={}, drafts={}, fails=False):
    cached = Some(req_ids=list(outputs), num_output_tokens=list(outputs.values()))
    return Some(total_num_scheduled_tokens=sum(tokens.values()), num_scheduled_tokens=tokens, fails=fails,
                scheduled_cached_reqs=cached, scheduled_spec_decode_tokens=drafts)

worker = Worker()
run = worker.execute_model
worker.compile_or_warm_up_model(scheduled({'dummy': 99}))
results = [
    run(scheduled({'a': 64})),
    run(scheduled({'a': 10, 'b': 20}, {'a': 0})),
    run(scheduled({'a': 1, 'b': 3}, {'a': 1, 'b': 1}, {'b': [7, 8]})),
    run(scheduler_output=scheduled({'a': 1, 'b': 50}, {'a': 2, 'b': 4})),
    run(scheduled({})),
]
time.sleep(1)
try:
    run(scheduled({'a': 1}, {'a': 3}, fails=True))
except KeyError as error:
    results.append(error)
print(results, run.__name__)
"""


def serve(sim, worker=WORKER, program=SERVE):
    package = sim.folder / "vllm/v1/worker"
    package.mkdir(parents=True)
    (package / "gpu_worker.py").write_text(worker)
    return run_lines(sim, START, program, env={"PYTHONPATH": sim.folder})


def test_the_adapter_reads_chunks_drafts_preemption_warm_up_and_idleness(sim):
    run = serve(sim)
    assert run.stdout == f"{['output'] * 5 + [KeyError('its own')]} execute_model\n"
    summary = run.summary
    assert {row["source"] for row in summary["steps"]} == {"vllm"}
    assert by_phase(summary, "count") == {"prefill": 2, "decode": 2, "mixed": 1}
    assert by_phase(summary, "prefill_tokens") == {"prefill": 94, "mixed": 50}
    assert by_phase(summary, "decode_tokens") == {"decode": 5, "mixed": 1}
    assert kernels_in(run, "startup") == {"load": 1, "model": 1}
    events = json.loads(run_khook("export", "trace", run.folder).stdout)["traceEvents"]
    *_, before, after = (event for event in events if event.get("cat") == "step")
    assert after["ts"] - (before["ts"] + before["dur"]) >= 1_000_000


@pytest.mark.parametrize(
    ("old", "new"),
    [("execute_model", "run_model"), ("total_num_scheduled_tokens", "total")],
    ids=["method", "attribute"],
)
def test_an_engine_that_cannot_be_read_runs_as_before(sim, old, new):
    run = serve(sim, WORKER.replace(old, new), SERVE.replace(old, new))
    assert run.stdout.startswith(f"{['output'] * 5 + [KeyError('its own')]}")
    assert run.stderr.count("steps are inferred from the launches, since khook cannot read this version of vLLM") == 1
    assert {row["source"] for row in run.summary["steps"]} == {"inferred"}


def test_the_trace_export_numbers_a_profilers_steps(sim):
    run = run_lines(sim, START, "for i in 7, 8, 9:\n with label(f'ProfilerStep#{i}'): work('a')")
    events = json.loads(run_khook("export", "trace", run.folder).stdout)["traceEvents"]
    names = [event["name"] for event in events if event.get("cat") == "user_annotation"]
    assert names == ["ProfilerStep#0", "ProfilerStep#1", "ProfilerStep#2"]
