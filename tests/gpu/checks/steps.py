"""Steps and modules of a transformers model."""

import json
from collections.abc import Iterator

from rig import TIMERS, Rig, Row, check, equal, verdict

LAYERS, STEPS = 3, 20


@check()
def steps(rig: Rig) -> Iterator[Row]:
    for timer in TIMERS[:1] if rig.simulated else TIMERS:
        run = rig.python(f"steps-{timer}", "llama_steps.py", khook={"timer": timer})
        rows = {row["phase"]: row for row in run.summary["steps"]}
        found = {phase: (row["count"], row["tokens"]) for phase, row in rows.items()}
        yield equal(f"{timer}, steps and tokens", found, {"prefill": (1, 128), "decode": (STEPS, 4 * STEPS)})
        ratio = rows["decode"]["wall_ns"] / 1e6 / run.result["decode_ms"]
        yield verdict(f"{timer}, their time is the program's own", 0.95 < ratio < 1.05, f"{ratio:.3f} x")
        yield equal(f"{timer}, the graph's name", [row["label"] for row in run.summary["graphs"]], ["decode, 4 tokens"])

        flags = "--phase", "decode", "--filter", "aten::mm", "--format", "json"
        products = json.loads(rig.run(f"modules-{timer}", rig.khook, "report", run.out, *flags).stdout)["modules"]
        counts = {row["name"]: row["count"] for row in products}
        in_layers = {name.split(".")[-1] for name, count in counts.items() if count >= LAYERS * STEPS}
        projections = {f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")}
        yield equal(f"{timer}, each projection is a module", in_layers, projections)
        yield verdict(f"{timer}, and so is the head", counts.get("lm_head", 0) >= STEPS)
