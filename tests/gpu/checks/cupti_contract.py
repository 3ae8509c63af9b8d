"""What khook assumes of the driver and CUPTI, asked without khook."""

from collections.abc import Iterator

from probes import numbers, probe
from rig import Rig, Row, check, equal, figure, verdict


@check()
def cupti_records(rig: Rig) -> Iterator[Row]:
    join = probe(rig, "join")
    records = " ".join(join[key] for key in ("kernel", "pageable_to_device", "unified", "copy_2d", "memset_32"))
    yield verdict("callback ids match record ids", len(records.split()) == 5 and "!" not in records)
    yield equal("an empty copy has no record", join["empty_copy"], "")
    yield equal("a buffer is asked for during the first launch", join["buffers_requested_by_launch"], "1 after 0")
    yield equal("tracing can be switched off and on", (join["kinds_off"], join["kinds_on_again"]), ("", "spin/3/0:0"))
    handles = probe(rig, "handles")
    found = [handles[key] for key in ("cuFuncGetAttribute_of_kernel", "cuFuncGetParamInfo_past_the_end")]
    yield equal("queries tell handles apart and count parameters", found, ["400", "1"])
    yield equal(
        "the driver outlives khook's exit handler",
        probe(rig, "exit")["atexit_after_cupti_set_up"],
        "driver 0 flush 0 records 10",
    )


@check(alone=True)
def cupti_flush(rig: Rig) -> Iterator[Row]:
    flush = probe(rig, "flush")
    during = flush["10_finished_during_a_global_capture"]
    yield verdict(
        "from another thread during a capture", "records 10" in during and flush["capture_after_flush"] == "0", during
    )
    saturated = [int(flush[key].split()[3]) for key in ("3000_saturating", "their_rest")]
    yield verdict(
        "under a saturated stream", sum(saturated) == 3000, f"{saturated[0]} records at once, {saturated[1]} later"
    )


@check()
def cupti_graphs(rig: Rig) -> Iterator[Row]:
    graphs = probe(rig, "graphs")
    first = numbers(graphs["first"])
    yield equal("nodes are numbered in order of creation", sorted(first.values()), [0, 1, 2, 3, 4])
    same = all(numbers(graphs[key]) == first for key in ("first_again", "second", "instantiated_with_kinds_off"))
    yield verdict("every instantiation keeps the numbers", same)
    nested = numbers(graphs["with_child"])
    yield verdict("a child's nodes get numbers of their own", len(set(nested.values())) == 6, nested)
    yield figure("a conditional body ('!': not the launch's id)", graphs["conditional"])


@check()
def cupti_pool(rig: Rig) -> Iterator[Row]:
    nodes = 24_000 if rig.simulated else 1_500_000
    with_copies, without = (probe(rig, "soak", nodes, kinds, 8) for kinds in ("copies", "kernels"))
    yield equal(
        "8 buffers, copies traced", (with_copies["records"], with_copies["untimed"]), (with_copies["launched"], "0")
    )
    yield figure("8 buffers, kernels only", f"{without['records']} records of {without['launched']}")


@check(alone=True)
def cupti_cost(rig: Rig) -> Iterator[Row]:
    for mode in ("none", "callbacks", "activity", "both", "whole", "events"):
        found = probe(rig, "overhead", mode)
        costs = ", ".join(
            f"{kind} {found[f'{kind}_ns_per_kernel'].split()[1]}" for kind in ("eager", "dependent", "graph")
        )
        yield figure(mode, f"host ns per empty kernel: {costs}")


@check(alone=True)
def record_lateness(rig: Rig) -> Iterator[Row]:
    """On a GPU that is never idle."""
    seconds = 1 if rig.simulated else 3
    plain = probe(rig, "lateness", "whole", seconds, "nothing")
    yield figure("whole graphs, with flushes alone", f"{plain['latest_ms']} ms in a run of {seconds} s")
    for mode in ("whole", "nodes", "eager"):
        found = probe(rig, "lateness", mode, seconds, "no-per-thread", "fill")
        on_time = found["timed"] == found["launched"] and (rig.simulated or int(found["latest_ms"]) < 1000)
        detail = f"{found['latest_ms']} ms, {found['timed']} of {found['launched']} timed; a fill is {found['fill']}"
        yield verdict(f"{mode}, with the open buffer filled", on_time, detail)
