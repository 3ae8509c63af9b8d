"""KHOOK_VALUES must read what the program sent, change nothing, and give a reproducer that takes as long."""

from collections.abc import Iterator

from checks.reproducers import bench
from rig import Rig, Row, check, equal, figure, verdict

FLASH = "aten::_flash_attention_forward"
SETTINGS = {
    "CUPTI": ({}, {}),
    "events, expandable segments": ({"timer": "events"}, {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}),
}


@check(alone=True)
def values(rig: Rig) -> Iterator[Row]:
    bare = rig.python("values-bare", "varlen.py").result
    runs = {}
    for number, (name, (settings, env)) in enumerate(SETTINGS.items()):
        run = runs[name] = rig.python(f"values-{number}", "varlen.py", khook={"values": "on", **settings}, env=env)
        samples = [sample for call in run.named(FLASH) for sample in call.get("samples", [])]
        for way, in_graph in (("eager", False), ("graph", True)):
            found = [sample["values"]["cum_seq_q"] for sample in samples if sample["in_graph"] == in_graph]
            yield verdict(f"{name}, {way}, samples are what was sent", found == bare[way], f"{len(found)} samples")
        yield equal(f"{name}, same results as without khook", run.result["digest"][:16], bare["digest"][:16])
        if not rig.simulated:
            launching, running = run.result["launching_s"], run.result["running_s"]
            detail = f"launched in {launching * 1e3:.1f} ms, {bare['launching_s'] * 1e3:.1f} ms without khook"
            yield verdict(f"{name}, the host does not wait", launching < running / 4, detail)

    run = runs["CUPTI"]
    (call,) = run.named(FLASH)
    yield equal("the samples' times add up", sum(sample["ns"] or 0 for sample in call["samples"]), call["total_ns"])
    yield equal("khook's copies are not counted", run.summary["coverage"]["unhooked"], 0)
    yield figure("efficiency", f"{call['efficiency']['tflops']:.0f} TFLOP/s by {len(call['samples'])} samples")
    (row,) = bench(rig, "values-bench", run, call["id"])
    yield equal("reproducer", (row["status"], row["fidelity"], row["contents"]), ("ok", "same", "sampled"))
    ratio = row["warm_p50_ns"] / row["application_ns"]
    yield verdict("reproducer's time, within 15% of its sample's", 0.85 <= ratio <= 1.15, f"{ratio:.2f} x")
