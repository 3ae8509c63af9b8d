"""The summary of more than eight ranks is made from pooled sites, and says what it would say without them.

Two figures may differ, as docs/guide/servers.md says: an efficiency, and the share of a finding that comes from totals.
"""

import json

import pytest

from tests.support import consistency
from tests.support.recordings import model, tensor

RANKS = 10
LATE_RANK = 6


def rank_of_a_job(rank):
    """Ranks differ in their times, in the folder of their generated code, and in some of their work."""
    made = model(rank=rank, pid=100 + rank, gpu=1 + rank, timer=2 if rank == 8 else 1, ended=rank != 3)
    stack = made.stack((f"/cache/rank_{rank}/{'c' * 52}.py", "call", 9), ("/app/model.py", "forward", 90))
    reduce = made.operator("ncclAllReduce", {"nranks": RANKS, "rank": rank}, "nccl")
    made.kernel("ncclDevKernel_AllReduce", 4, 1_000 if rank == LATE_RANK else 70_000, op=reduce, python_stack=stack)
    made.clock += 3_000_000
    made.kernel("norm", 6, 2_000 + rank, op=made.operator("my::norm", {"x": tensor(8 + rank % 2)}), python_stack=stack)
    made.kernel("slow_first", 1, 900_000)
    made.clock += 2_000_000
    made.kernel("slow_first", 4, 1_000)
    made.varies(1, 1, 5, 0, 50 + rank)
    made.kernel("counts", 2, 1_000, op=made.operator("my::count", {"n": 5}, place=1))
    made.kernel("makes", 2, 1_000, op=made.operator("my::make", {"n": 5}, outputs=[tensor(5)] if rank == 7 else None))
    if rank % 3 == 0:
        graph = made.graph(2)
        made.kernel("only_some", 2, 5_000, graph=graph)
        made.kernel("tile_main", 2, 5_000, graph=graph)
        made.site("graph", launched=2, amount=20_000, graph=graph)
    if rank == 4:
        made.kernel("unfinished", 3, 1_000, timed=2)
        made.state["pending"] = 1
    return made


def write_job(folder, apart):
    """A process that names a second GPU is not pooled, though it never uses it."""
    for rank in range(RANKS):
        made = rank_of_a_job(rank)
        made.kernel("never", 0, device=int(rank in apart))
        made.write(folder / f"{rank}.khook")
    return folder


@pytest.mark.parametrize("apart", [[], [0, 5]], ids=["all pooled", "some pooled"])
def test_pooling_changes_no_count_or_time_in_the_summary(khook, tmp_path, apart):
    def summaries(name, ranks):
        folder = write_job(tmp_path / name, ranks)
        text, data = (khook("report", ".", "--format", form, cwd=folder).stdout for form in ("text", "json"))
        summary = json.loads(data)
        return text, summary, [finding.pop("share") for finding in summary["findings"]]

    text, summary, shares = summaries("pooled", apart)
    expected_text, expected_summary, expected_shares = summaries("apart", range(RANKS))
    assert (text, summary) == (expected_text, expected_summary)
    assert shares == pytest.approx(expected_shares, rel=0.01)
    assert f"The others wait for rank {LATE_RANK}" in text
    assert {"first_call", "idle_host_busy"} <= {finding["kind"] for finding in summary["findings"]}
    assert any("rank 4 ended" in warning and "unfinished" in warning for warning in summary["warnings"])
    assert sorted(graph["launches"] for graph in summary["graphs"]) == [8, 50]


def test_the_tables_and_exports_of_each_rank_agree_with_the_pooled_summary(tmp_path):
    outputs = consistency.Outputs(tmp_path, write_job(tmp_path / "run", []))
    for check in consistency.CHECKS:
        check(outputs)


def test_the_saved_shapes_have_what_only_a_later_rank_saw(khook, tmp_path):
    khook("finish", write_job(tmp_path / "run", []))
    operators = {each["name"]: each for each in json.loads((tmp_path / "run/shapes.json").read_text())["operators"]}
    assert operators["my::count"]["args"]["n"]["max"] == 50 + RANKS - 1
    assert [output["shape"] for output in operators["my::make"]["outputs"]] == [[5]]
    assert operators["ncclAllReduce"]["args"]["rank"]["max"] == RANKS - 1
