"""KHOOK_VALUES under real PyTorch and Triton. tests/clients/programs/sampled_calls.py has the cases."""

import json
import struct
import subprocess
from collections import Counter

import pytest

from tests.support.agreement import assert_times_agree, column, kernel_column
from tests.support.harness import run_khook
from tests.support.samples import cases_in

TOKEN_ID = 0x51F0A7
MAPPED_MEMORY = {"PYTORCH_ALLOC_CONF": "expandable_segments:True"}


@pytest.fixture(scope="module")
def sampled(module_sim):
    return module_sim.run("sampled_calls.py", "--every-case", env={"KHOOK_VALUES": "on"})


@pytest.fixture(scope="module")
def everything_by_events(module_sim):
    return module_sim.run("sampled_calls.py", env={"KHOOK_VALUES": "all", "KHOOK_TIMER": "events", **MAPPED_MEMORY})


def calls_with(run, heads):
    def queries(row):
        return row["args"].get("query") or row["args"].get("query_ptr") or {"shape": [0, 0]}

    found = [row for row in run.shapes["operators"] if queries(row)["shape"][1] == heads]
    assert found
    return found


def samples_of(run, heads):
    return [sample for row in calls_with(run, heads) for sample in row.get("samples", [])]


def causal_flops(heads, lengths):
    return sum(4 * heads * 64 * length * (length + 1) // 2 for length in lengths)


def files_with_token_ids(run):
    spellings = struct.pack("<i", TOKEN_ID), str(TOKEN_ID).encode()
    files = [path for path in run.folder.rglob("*") if path.is_file()]
    return {path.suffix for path in files if any(spelling in path.read_bytes() for spelling in spellings)}


def test_eager_samples_are_what_was_sent(sampled):
    (call,) = calls_with(sampled, 1)
    samples = call["samples"]
    assert [sample["values"] for sample in samples] == [
        {"cum_seq_q": [0, first, 57], "cum_seq_k": [0, first, 57]} for first in (17, 20, 56)
    ]
    assert [sample["flops"] for sample in samples] == [causal_flops(1, (first, 57 - first)) for first in (17, 20, 56)]
    assert sum(sample["ns"] for sample in samples) == call["total_ns"]
    assert call["efficiency"]["samples"] == 3


def test_a_replay_is_sampled_with_the_time_of_one_layer(sampled):
    (call,) = calls_with(sampled, 5)
    assert [(sample["values"]["cum_seq_q"], sample["flops"], sample["in_graph"]) for sample in call["samples"]] == [
        ([0, first, 57], causal_flops(5, (first, 57 - first)), True) for first in (17, 30)
    ]
    assert [sample["ns"] for sample in call["samples"]] == [call["total_ns"] // 6] * 2


def test_tables_hold_only_what_the_operator_reads(sampled):
    (paged,) = samples_of(sampled, 2)
    assert paged["values"]["block_tables_ptr"] == [[7, 8, 9], [11, 0, 0]]
    (experts,) = next(row["samples"] for row in sampled.shapes["operators"] if row["name"] == "fused_moe_kernel")
    assert list(experts["values"].values()) == [[0, 3, 4, 4, 1, 2, 4, 4], [5, 6], [8]]
    assert experts["flops"] == 2 * 4 * 32 * 64


def test_a_large_table_is_left_out_with_a_note(sampled):
    (sample,) = samples_of(sampled, 3)
    assert (sample["left_out"], sample["values"]["seq_lens_ptr"]) == ({"block_tables_ptr": "it is over 1 MiB"}, [40, 5])
    page = run_khook("show", calls_with(sampled, 3)[0]["id"], sampled.folder).stdout
    assert "block_tables_ptr is left out: it is over 1 MiB" in page


def test_a_few_samples_are_spread_over_all_the_calls(sampled):
    quarters = Counter((sample["values"]["seq_lens_ptr"][0] - 1) // 8 for sample in samples_of(sampled, 4))
    assert quarters.total() == 16
    assert len(quarters) >= 3 and max(quarters.values()) <= 10


@pytest.mark.parametrize("heads", range(6, 10), ids=["by a kernel", "by a copy", "afterwards", "made inside"])
def test_lengths_that_a_graph_writes_give_no_sample(sampled, heads):
    assert samples_of(sampled, heads) == []


def test_a_table_that_a_graph_writes_is_left_out_alone(sampled):
    (sample,) = samples_of(sampled, 10)
    assert (list(sample["left_out"]), sample["values"]["seq_lens_ptr"]) == (["block_tables_ptr"], [40, 5])


def test_memory_that_was_freed_or_unmapped_gives_no_sample(sampled, everything_by_events):
    assert sampled.ledger.calls["cuMemFree_v2"] and everything_by_events.ledger.calls["cuMemUnmap"]
    for run in (sampled, everything_by_events):
        assert calls_with(run, 11)[0]["calls"] == 3
        assert [sample["values"]["seq_lens_ptr"] for sample in samples_of(run, 11)] == [[40, 5]]
    assert sampled.summary["warnings"] == []


def test_all_samples_together_stay_under_their_bound(sampled):
    (path,) = sampled.folder.glob("*.values")
    assert 3 << 20 < path.stat().st_size < 16 << 20


def test_no_token_id_is_in_any_file_unless_all_is_asked_for(sampled, everything_by_events):
    assert files_with_token_ids(sampled) == set()
    assert files_with_token_ids(everything_by_events) == {".values", ".json"}


def test_the_copies_go_to_pinned_memory_and_are_no_part_of_the_profile(sampled):
    own = [work for work in sampled.ledger.executions if work.kind == "copy" and work.name == "DtoH"]
    assert own and {(work.target, work.in_graph) for work in own} == {("pinned", False)}
    assert column(sampled.summary["kernels"], "total_ns") == kernel_column(sampled.ledger, "total_ns")
    others = {kind: total.count for kind, total in sampled.ledger.copies.items() if kind != "DtoH"}
    assert column(sampled.summary["copies"], "count", "kind") == others
    coverage = sampled.summary["coverage"]
    assert (coverage["pending"], coverage["timed"]) == (0, coverage["executions"])


def test_khook_copies_nothing_and_waits_no_more_without_it(module_sim, everything_by_events):
    plain = module_sim.run("sampled_calls.py", env=MAPPED_MEMORY)
    assert "DtoH" not in plain.ledger.copies and not plain.ledger.calls["cuMemHostRegister_v2"]
    assert list(plain.folder.glob("*.values")) == []
    assert_times_agree(plain.summary, plain.ledger)

    def waits(run):
        return {name: count for name, count in run.ledger.calls.items() if "Synchronize" in name}

    assert waits(everything_by_events) == waits(plain) != {}


def test_memory_is_pinned_once_and_not_only_when_a_sample_is_due(sim, sampled):
    no_attention = sim.run("documented_server", stdin=subprocess.DEVNULL, env={"KHOOK_VALUES": "on"})
    assert [run.ledger.calls["cuMemHostRegister_v2"] for run in (no_attention, sampled)] == [1, 1]


def test_sampling_needs_no_cupti(everything_by_events):
    """Events time an eager call, and only the whole of a replay."""
    eager, replayed = samples_of(everything_by_events, 1), samples_of(everything_by_events, 5)
    assert [(sample["values"]["cum_seq_q"][1], bool(sample["ns"])) for sample in eager + replayed] == [
        *((first, True) for first in (17, 20, 56)),
        *((first, False) for first in (17, 30)),
    ]


@pytest.mark.parametrize("detail", ["sampled", "light"])
def test_the_cheaper_levels_of_detail_have_samples_too(sim, detail):
    """Under `light` no node of a graph has a time."""
    run = sim.run("sampled_calls.py", "--on-and-on", env={"KHOOK_VALUES": "on", "KHOOK_DETAIL": detail})
    eager, replayed = samples_of(run, 14), samples_of(run, 15)
    assert {tuple(sample["values"]["cum_seq_q"]) for sample in eager + replayed} == {(0, 17, 57)}
    assert any(sample["ns"] for sample in eager)
    assert {sample["in_graph"] for sample in replayed} == {True}
    assert any(sample["ns"] for sample in replayed) == (detail == "sampled")


def test_under_light_a_replays_sample_has_a_time_during_khook_detail(sim):
    env = {"KHOOK_VALUES": "on", "KHOOK_DETAIL": "light"}
    run = sim.start("sampled_calls.py", "--on-and-on", env=env, stdin=subprocess.PIPE)
    run.wait_for_output("captured\n")
    run_khook("detail", "5s", run.out)
    run.process.stdin.close()
    run.finish()
    replayed = samples_of(run, 15)
    assert {tuple(sample["values"]["cum_seq_q"]) for sample in replayed} == {(0, 17, 57)}
    (call,) = calls_with(run, 15)
    assert {sample["ns"] for sample in replayed} - {None} == {round(call["estimate_ns"] / call["calls"])}


def test_a_reproducer_hands_the_sample_to_the_operator(sim, sampled):
    """Seen by sampling the reproducer in turn."""
    ids = [calls_with(sampled, heads)[0]["id"] for heads in (2, 5)]
    program = sim.folder / "test_sweep.py"
    run_khook("repro", *ids, "--from", sampled.folder, "-o", program)
    again = sim.run(program, "-p", "no:cacheprovider", env={"KHOOK_VALUES": "on"})
    assert samples_of(again, 2)[0]["values"] == samples_of(sampled, 2)[0]["values"]
    assert samples_of(again, 5)[0]["values"] == samples_of(sampled, 5)[1]["values"]


def test_a_familys_sampled_shapes_count_in_its_sum(sim, sampled):
    (call,) = calls_with(sampled, 1)
    results = json.loads(sim.khook("bench", call["family"], sampled.folder, "--repeat=1", "--format=json").stdout)
    assert "sampled" in {row["contents"] for row in results["rows"]}
    assert [family["covered_share"] for family in results["families"]] == [1]


def test_any_operator_runs_with_its_sample_under_all(everything_by_events):
    rows = json.loads(run_khook("export", "shapes", everything_by_events.folder, "--filter", "embedding").stdout)
    (lookup,) = (row for row in rows["operators"] if "index" in row["args"])
    (case,) = cases_in(run_khook("repro", lookup["id"], everything_by_events.folder).stdout)
    assert case["arguments"]["index"].data == [[TOKEN_ID]] * 2048
