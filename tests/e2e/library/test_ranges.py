"""NVTX ranges from C."""

from tests.support.harness import PROGRAMS


def ranges(run, field="total_ns"):
    return {tuple(each["path"]): each[field] for each in run.summary["ranges"]}


def test_time_goes_to_the_ranges_open_at_launch(sim):
    run = sim.run("nvtx_ranges", "nested")
    outer = ("before CUDA",)
    step, layer, idle = (*outer, "step"), (*outer, "step", "layer"), (*outer, "step", "host only")
    assert ranges(run) == {outer: 33000, step: 33000, layer: 30000, idle: 0}
    assert ranges(run, "count") == {outer: 1, step: 3, layer: 3, idle: 3}
    host = ranges(run, "host_ns")
    assert host[outer] >= host[step] >= host[idle] >= 6_000_000


def test_domains_and_every_spelling_of_a_name(sim):
    wide = "wide \u00e9\u4e16\U0001f600"
    assert ranges(sim.run("nvtx_ranges", "spellings")) == {
        ("registered",): 1000,
        ("registered", wide): 1000,
        (wide,): 10000,
        ("(unnamed)",): 100000,
        ("\u00e9" * 127,): 1000000,
    }


def test_payload_calls_open_and_close_ranges(sim):
    expected = {("core",): 2000, ("registered",): 10000, ("fixed",): 100000, ("(unnamed)",): 1000000}
    assert ranges(sim.run("nvtx_ranges", "payloads")) == expected


def test_started_ranges_overlap_and_end_on_any_thread(sim):
    run = sim.run("nvtx_ranges", "started")
    assert ranges(run) == {("first",): 1000, ("first", "second"): 1000, ("second",): 10000}
    assert sum(count or 0 for count in ranges(run, "count").values()) == 2


def test_a_range_opened_while_stopped(sim):
    assert ranges(sim.run("nvtx_ranges", "while_stopped", env={"KHOOK_START": "profiler"})) == {
        ("opened early",): 10000
    }


def test_nodes_keep_the_ranges_of_their_capture(sim):
    assert ranges(sim.run("nvtx_ranges", "in_graph")) == {("attention",): 3000, ("mlp",): 30000}


def test_a_thousand_names_are_all_kept(sim):
    assert ranges(sim.run("nvtx_ranges", "model_nodes")) == {(f"node {i}",): 2 * (1000 + i) for i in range(1000)}


def test_a_million_request_numbers_do_not_fill_the_table(sim):
    run = sim.run("nvtx_ranges", "requests")
    counts = ranges(run, "count")
    assert counts["request 4095",] == 1
    assert counts["request #",] == 1_000_000 - 4096
    assert counts["request #", "layer7"] == 10000 - 41
    assert len(counts) == 4096 + 41 + 3
    assert run.summary["coverage"]["folded"] == 0


def test_another_tool_keeps_nvtx(sim):
    run = sim.run("nvtx_ranges", "nested", env={"NVTX_INJECTION64_PATH": PROGRAMS / "libnvtx_tool.so"})
    assert run.stdout.count("tool saw layer") == 3
    assert not run.summary["ranges"]
    assert any("NVTX" in warning and "libnvtx_tool.so" in warning for warning in run.summary["warnings"])
    assert run.summary["coverage"]["executions"] == 7


def test_nvtx_in_an_early_constructor(sim):
    run = sim.run("nvtx_ranges", "nested", env={"LD_PRELOAD": PROGRAMS / "libnvtx_early.so"})
    assert ranges(run)["from a constructor",] == run.ledger.kernel_total_ns


def test_nothing_changes_without_cuda(sim):
    run = sim.run("nvtx_ranges", "without_cuda")
    *seen, leaked = run.stdout.splitlines()
    assert seen == sim.run("nvtx_ranges", "without_cuda", khook=False).stdout.splitlines()[:-1] == ["-2", "-2"]
    assert int(leaked) < 10000
    assert not run.stderr
    assert not run.out.exists()
