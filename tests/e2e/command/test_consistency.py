"""Every table and export tells the same story as the summary, whatever the input."""

import json
import os
import subprocess

import pytest

from tests.support import consistency
from tests.support.harness import BUILD, KHOOK, ROOT, clean_environment
from tests.support.puppet import Puppet
from tests.support.recordings import Recording, model, tensor

MLP = BUILD / "examples/mlp", ROOT / "examples/mlp.ptx"
SETTINGS = {
    "cupti": {},
    "events": {"KHOOK_TIMER": "events"},
    "whole graphs": {"KHOOK_GRAPHS": "whole"},
    "no timeline": {"KHOOK_TIMELINE": "0"},
}


def check_all(folder, *arguments):
    outputs = consistency.Outputs(folder, *arguments)
    assert outputs.executions
    for check in consistency.CHECKS:
        check(outputs)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_simulated_run(sim, tmp_path, setting):
    check_all(tmp_path, sim.run(*MLP, env=SETTINGS[setting]).folder)


@pytest.mark.parametrize("selection", [[], ["--eager"]], ids=["all", "eager"])
@pytest.mark.parametrize("second_gpu", [1, 2], ids=["one GPU", "two GPUs"])
def test_two_ranks_of_which_one_was_killed(tmp_path, second_gpu, selection):
    model(rank=0).write(tmp_path / "run/a.khook")
    killed = model(rank=1, pid=42, gpu=second_gpu, ended=0)
    reduce = killed.operator("c10d::allreduce_", {"tensors": [tensor(1024)]})
    nccl = killed.operator("ncclAllReduce", {"bytes": 2048, "nranks": 2}, "nccl", parent=reduce)
    killed.kernel("ncclDevKernel_AllReduce", 4, 7_000, timed=3, op=reduce, library=nccl)
    killed.write(tmp_path / "run/b.khook")
    check_all(tmp_path, tmp_path / "run", *selection)


def test_a_window_between_marks(sim, khook, tmp_path, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    puppet.do("use(); graph = capture('node', [7, 8])")
    for mark in ["warm", "end"]:
        puppet.do("work('a', 20); replay(graph, 3)")
        khook("mark", mark, puppet.run.out)
    puppet.do("work('b', 5)")
    check_all(tmp_path, puppet.finish().out, "--since", "warm", "--until", "end")


def test_a_run_without_times(tmp_path):
    made = Recording(timer=0)
    made.kernel("k", 4, op=made.operator("aten::relu", {"self": tensor(8)}))
    check_all(tmp_path, made.write(tmp_path / "a.khook"))


def test_a_real_trace(shared_data, tmp_path):
    check_all(tmp_path, shared_data / "traces/v100_dlrm_rank0.json.gz")


def answer(khook, *arguments, **options):
    return json.loads(khook("report", "--format", "json", *arguments, **options).stdout)


def test_a_range_around_both_capture_and_replay_holds_a_node_once(khook, tmp_path):
    made = Recording()
    graph, forward = made.graph(3), made.range("forward")
    made.kernel("inner", 4, 1_000, graph=graph, range=made.range("layer", forward))
    made.kernel("outer", 4, 200, graph=graph, range=forward)
    made.kernel("loose", 4, 30, graph=graph)
    made.site("graph", launched=3, amount=3 * 1_230, graph=graph, range=forward)
    made.site("graph", launched=1, amount=1_230, graph=graph, range=made.range("warm-up"))
    path = made.write(tmp_path / "a.khook")
    rows = answer(khook, "--by", "range", path)["rows"]
    assert {row["name"]: (row["executions"], row["total_ns"], row["self_ns"]) for row in rows} == {
        "forward": (4 + 4 + 3, 4_000 + 800 + 90, 800 + 90),
        "forward > layer": (4, 4_000, 4_000),
        "warm-up": (3, 1_230, 1_230),
    }
    check_all(tmp_path, path)


def test_top_keeps_the_heaviest_ranks(khook, tmp_path):
    for rank, ns in enumerate([100, 300, 200, 400]):
        made = Recording(rank=rank, gpu=rank + 1)
        made.kernel("k", 1, ns)
        made.write(tmp_path / f"run/{rank}.khook")
    table = answer(khook, "--by", "rank", "--top", "2", "run")
    assert ([row["rank"] for row in table["rows"]], table["total"]["total_ns"]) == ([1, 3], 1000)


def test_what_is_not_known_is_null(khook, tmp_path):
    made = Recording(timer=2)
    made.site("graph", launched=2, ns=500, graph=made.graph(0))
    path = made.write(tmp_path / "a.khook", timeline=False)
    assert answer(khook, path)["graphs"][0]["nodes"] is None
    assert answer(khook, "--by", "graph", path)["rows"][0]["nodes"] is None
    streams = answer(khook, "--by", "stream", path)["total"]
    assert (streams["count"], streams["total_ns"], streams["copies_ns"]) == (None, None, None)


def test_a_graph_timed_whole_shows_only_its_nodes_as_executions(khook, tmp_path):
    made = Recording(timer=2)
    graph = made.graph(2)
    made.kernel("first", 5, graph=graph)
    made.kernel("second", 5, graph=graph)
    made.site("graph", launched=5, ns=500, graph=graph)
    path = made.write(tmp_path / "a.khook")
    assert "5 replays, 10 executions, timed whole" in khook("show", answer(khook, path)["graphs"][0]["id"], path).stdout


def test_an_operator_that_launches_a_graph_keeps_only_its_own_time(tmp_path):
    made = Recording(timer=2)
    graph, op = made.graph(1), made.operator("engine::step", {"input": tensor(8)})
    made.kernel("before", 5, 100, op=op)
    made.kernel("node", 5, graph=graph)
    made.site("graph", launched=5, ns=500, graph=graph, op=op)
    check_all(tmp_path, made.write(tmp_path / "a.khook"))


@pytest.mark.parametrize(("timer", "calls", "known"), [(1, 1, True), (2, 1, False), (2, 2, True)])
def test_events_give_no_efficiency_for_a_first_call(khook, tmp_path, timer, calls, known):
    made = Recording(timer=timer)
    made.kernel("relu", calls, 5_000_000, op=made.operator("aten::relu", {"self": tensor(1 << 20)}))
    (row,) = answer(khook, "--by", "op", made.write(tmp_path / "a.khook"))["rows"]
    assert row["efficiency"] == ("<0.1% of memory peak" if known else "first call only")


def test_the_command_reads_variables_as_the_library_does(khook, tmp_path):
    model().write(tmp_path / "out/run/a.khook")
    (tmp_path / "rules").write_text("mine tile_")
    env = {"KHOOK_OUT": " out ", "KHOOK_RULES": " rules\n"}
    assert answer(khook, env=env)["buckets"][0]["name"] == "mine"
    assert khook("classify", "tile_main", env=env).stdout == "mine\ttile_main\n"


def test_rules_from_a_pipe_are_read_to_its_end():
    reading, writing = os.pipe()
    command = [KHOOK, "classify", "--rules", f"/dev/fd/{reading}", "sgemm"]
    with subprocess.Popen(command, env=clean_environment(), pass_fds=[reading], stdout=subprocess.PIPE) as process:
        os.close(reading)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        os.write(writing, b"mine gemm\n")
        os.close(writing)
        assert process.communicate()[0] == b"mine\tsgemm\n"
