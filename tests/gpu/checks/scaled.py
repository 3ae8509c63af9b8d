"""Narrow products and their peaks, and a range around work on autograd's thread."""

from collections.abc import Iterator

from rig import Rig, Row, check, equal, verdict


@check()
def scaled_products(rig: Rig) -> Iterator[Row]:
    run = rig.python("scaled", "scaled.py", khook={})
    rows = run.named("aten::_scaled_mm")
    yield equal("FLOPs", {row["efficiency"]["precision"]: row["flops"] for row in rows}, run.result["products"])
    for row in rows:
        precision, peak = row["efficiency"]["precision"], row["efficiency"]["peak_gbps"]
        types = [call["args"]["A"]["dtype"] for call in row["library"]]
        yield verdict(f"{precision}, cuBLASLt's operand has a type", types and "unknown" not in types, types)
        agrees = abs(peak / run.result["gbps"] - 1) < 0.05
        yield verdict(f"{precision}, memory peak is the driver's", agrees, f"{peak} and {run.result['gbps']:.0f} GB/s")
    in_range = sum(row["total_ns"] for row in run.summary["ranges"] if row["path"] == ["backward"])
    in_nodes = sum(row["total_ns"] for row in run.operators if "Backward" in " ".join(row["within"]))
    yield verdict("a range covers the backward pass", in_range >= in_nodes > 0, f"{in_range} ns and {in_nodes} ns")
