"""Each family of driver calls reaches the summary, by each route and under each timer."""

import json
from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, assert_counts_agree, column, copy_column, counts
from tests.support.harness import PROGRAMS
from tests.support.puppet import run_lines


@pytest.fixture(params=["hooked_calls", "hooked_calls_per_thread"])
def program(request):
    return request.param


@pytest.mark.parametrize("scenario", ["launches", "copies", "waits", "mixed"])
def test_counts_and_times_equal_the_ledger(sim, program, scenario, timer):
    run = sim.run(program, scenario, env={"KHOOK_TIMER": timer})
    assert_agrees(run, timer)
    assert any(name.endswith("_ptsz") for name in run.ledger.calls) == program.endswith("per_thread")
    assert run.summary["coverage"]["unhooked"] == 0
    assert run.summary["warnings"] == []


@pytest.mark.parametrize("route", ["dlsym", "table", "deep"])
def test_stripped_program_that_opens_the_driver_itself(sim, route, timer):
    binary = (PROGRAMS / "closed_source").read_bytes()
    assert b".symtab" not in binary and binary.count(b"libcuda.so") == 1
    run = sim.run("closed_source", route, env={"KHOOK_TIMER": timer, "SIMGPU_RUNTIME": 0, "SIMGPU_CUPTI_PRELOAD": 0})
    assert_agrees(run, timer)
    assert [(op["name"], op["calls"]) for op in run.shapes["operators"]] == [("secret", 25)]


@pytest.mark.parametrize("lenient", [0, 1])
def test_geometry_of_each_form_of_launch(sim, timer, lenient):
    run = sim.run("hooked_calls", "launches", env={"KHOOK_TIMER": timer, "SIMGPU_KERNEL_AS_FUNCTION": lenient})
    kernels = {op["name"]: op["kernels"][0] for op in run.shapes["operators"]}
    fields = ["grid", "block", "cluster", "dynamic_shared", "static_shared", "registers"]
    assert [kernels["classic"][field] for field in fields] == [[3, 4, 5], [8, 4, 2], None, 128, 256, 24]
    assert [kernels["clustered"][field] for field in fields] == [[8, 2, 1], [64, 2, 1], [2, 1, 1], 512, 256, 24]
    assert counts(run.summary) == {"classic": 1, "clustered": 1, "cooperative": 1, "of_library": 2}


def test_each_copy_has_its_direction_size_and_kind_of_memory(sim, khook, program, timer):
    run = sim.run(program, "copies", env={"KHOOK_TIMER": timer})
    events = json.loads(khook("export", "trace", run.folder).stdout)["traceEvents"]
    seen = [event for event in events if event.get("cat") in ("gpu_memcpy", "gpu_memset")]

    def host_memory(words):
        return next((kind for kind in ("pageable", "pinned") if kind in words), None)

    assert Counter(
        (
            event["name"].split()[1] if event["cat"] == "gpu_memcpy" else "memset",
            event["args"]["bytes"],
            None if "HtoH" in event["name"] else host_memory(event["name"].lower()),
        )
        for event in seen
    ) == Counter(
        (each.name, each.bytes, None if each.name == "HtoH" else host_memory([each.source, each.target]))
        for each in run.ledger.executions
    )


@pytest.mark.parametrize("merged", [0, 1])
def test_a_batch_counts_each_of_its_copies(sim, program, timer, merged):
    run = sim.run(program, "batches", env={"KHOOK_TIMER": timer, "SIMGPU_MERGE_BATCHES": merged})
    copies = run.summary["copies"]
    assert column(copies, "count", "kind") == {"HtoD": 3, "DtoD": 1, "DtoH": 1}
    assert column(copies, "bytes", "kind") == copy_column(run.ledger, "bytes")
    if timer == "cupti":
        assert column(copies, "total_ns", "kind") == copy_column(run.ledger, "total_ns")
        assert run.summary["coverage"]["timed"] == 5


def test_calls_have_their_host_time_and_khooks_own_are_left_out(sim, program, timer):
    calls = sim.run(program, "waits", env={"KHOOK_TIMER": timer}).summary["calls"]
    once = """cuModuleLoadData cuStreamCreate cuMemAlloc cuEventRecord cuStreamWaitEvent cuEventRecordWithFlags
        cuMemcpyDtoHAsync cuEventSynchronize cuEventQuery cuEventElapsedTime cuStreamQuery cuStreamSynchronize
        cuMemAllocAsync cuMemFreeAsync cuCtxSynchronize cuEventDestroy cuStreamDestroy cuMemFree cuModuleUnload"""
    assert column(calls, "count") == {**dict.fromkeys(once.split(), 1), "cuModuleGetFunction": 2, "cuEventCreate": 2}
    assert calls[0]["name"] == "cuMemcpyDtoHAsync", "a copy to pageable memory is where the host waits"
    assert calls[0]["host_ns"] > 100_000_000


def test_kernel_without_a_library_above_it_has_raw_arguments(sim, timer):
    """Triton and FlashInfer kernels pass no dispatcher, and still need a problem size: two sizes give two rows."""
    operators = sim.run("hooked_calls", "arguments", env={"KHOOK_TIMER": timer}).shapes["operators"]
    assert {op["source"] for op in operators} == {"kernel"}
    small, large = sorted((op for op in operators if "scale" in op["name"]), key=lambda op: op["args"]["1"])
    assert (small["calls"], small["args"]["1"], small["args"]["2"]) == (2, 100, 0.5)
    assert (large["calls"], large["args"]["1"], large["kernels"][0]["grid"]) == (1, 900, [8, 1, 1])
    assert (small["args"]["0"]["allocation"], small["args"]["0"]["offset"]) == (4096, 256)


def test_argument_that_never_repeats_varies(sim):
    operators = sim.run("hooked_calls", "arguments").shapes["operators"]
    [step] = [op for op in operators if "step" in op["name"]]
    assert step["calls"] == 1000
    assert step["args"] == {"0": {"varies": True, "first": 5, "min": 5, "max": 1004}, "1": 64}


@pytest.mark.parametrize("env", [{"SIMGPU_PARAM_INFO": 0}, {"KHOOK_SHAPES": "off"}, {"KHOOK_STACKS": "all"}], ids=str)
def test_totals_do_not_depend_on_arguments_or_stacks(sim, env):
    run = sim.run("hooked_calls", "arguments", env=env)
    assert_agrees(run)
    assert (run.shapes["operators"] == []) == ("KHOOK_SHAPES" in env)


@pytest.mark.parametrize("driver", [12020, 13000])
@pytest.mark.parametrize("reuse", [0, 1])
def test_unloaded_modules_and_destroyed_contexts_leave_no_stale_name(sim, timer, reuse, driver):
    env = {"KHOOK_TIMER": timer, "SIMGPU_REUSE_HANDLES": reuse, "SIMGPU_DRIVER_VERSION": driver}
    lines = """
use()
for i in range(4):
    module = create("cuModuleLoadData", b"any")
    call("cuLaunchKernel", create("cuModuleGetFunction", module, b"k%d" % i), 1, 1, 1, 1, 1, 1, 0, None, None, None)
    call("cuModuleUnload", module)
"""
    assert_agrees(run_lines(sim, lines, env=env), timer)
    if driver == 13000:
        assert_agrees(sim.run("hooked_calls", "reused_handles", env=env), timer)


@pytest.mark.parametrize("symbols", [0, 1])
def test_driver_that_cannot_name_a_kernel(sim, timer, symbols):
    env = {"KHOOK_TIMER": timer, "SIMGPU_DRIVER_VERSION": 12020, "SIMGPU_CUPTI_SYMBOLS": symbols}
    assert_agrees(sim.run("hooked_calls", "launches", env=env), timer)
    assert_agrees(run_lines(sim, "use(); work('a', 3); replay(capture('b', [1, 2]), 5)", env=env), timer)


def test_launches_that_pass_every_hook_are_kept_and_marked(sim):
    run = sim.run("hooked_calls", "unhooked")
    assert_agrees(run)
    assert run.summary["coverage"]["unhooked"] == 3


def test_a_device_that_only_records_name_is_described(sim):
    [device] = sim.run("hooked_calls", "only_records").summary["devices"]
    assert device["name"] == "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize("route", ["callback", "record", "no-id"])
def test_kernels_that_the_driver_launches_by_itself(sim, route):
    run = sim.run("hooked_calls", "mixed", env={"SIMGPU_BYPASS_EVERY": 7, "SIMGPU_BYPASS_ROUTE": route})
    assert_agrees(run)
    assert run.summary["coverage"]["unhooked"] == run.ledger.kernels["simgpu_internal_kernel"].count


def test_hooks_leave_errno_dlerror_and_the_context_alone(sim, timer):
    sim.run("hooked_calls", "untouched", khook=False)
    run = sim.run("hooked_calls", "untouched", env={"KHOOK_TIMER": timer})
    assert_counts_agree(run.summary, run.ledger)


def test_the_graph_calls_of_newer_drivers(sim, timer):
    env = {"KHOOK_TIMER": timer, "LD_PRELOAD": PROGRAMS / "libnewer_driver.so", "SIMGPU_RUNTIME": 0}
    summary = sim.run("newer_graph_calls", env=env).summary
    assert (counts(summary), column(summary["copies"], "bytes", "kind")) == ({"captured": 1}, {"memset": 64})
    assert summary["warnings"] == []
