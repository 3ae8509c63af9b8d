"""JAX, cuFFT, tensor maps, and graphs that change."""

from collections.abc import Iterator
from importlib.util import find_spec

from checks.closed_binary import all_timed, tags
from rig import Rig, Row, Skip, check, equal, verdict

CHANGES = {
    "updated from a new capture": (10, 19, 20, 29),
    "look-alikes in child graphs": (30, 35, 39),
    "set in a moved child": (40, 49),
    "in a conditional body": (50,),
}
MOST_OVERHEAD_NS = 4000


def needs_module(rig: Rig, module: str) -> None:
    rig.needs_hardware(module)
    if not find_spec(module):
        raise Skip(f"this Python has no {module}")


@check()
def jax(rig: Rig) -> Iterator[Row]:
    needs_module(rig, "jax")
    for name, flags in (("default", ""), ("cublas", "--xla_gpu_enable_triton_gemm=false")):
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": flags}
        run = rig.python(f"jax-{name}", "jax_steps.py", khook={"start": "profiler"}, env=env)
        share = run.summary["coverage"]["shape_share"]
        yield verdict(f"{name}, shapes", share >= 0.99, f"{share:.1%} of kernel time")
        yield equal(f"{name}, FLOPs", sum(row["total_flops"] or 0 for row in run.operators), run.result["flops"])
        yield equal(f"{name}, modules", [row["name"] for row in run.summary["modules"]], ["layer_*"])
        yield all_timed(f"{name}, timed", run)


@check()
def cufft(rig: Rig) -> Iterator[Row]:
    needs_module(rig, "cupy")
    run = rig.python("cufft", "transforms.py", khook={})
    rows = [row for row in run.operators if row["source"] == "cufft"]
    found = sorted(
        (row["args"]["n"], row["args"]["batch"], row["args"]["input"]["dtype"], row["calls"]) for row in rows
    )
    yield equal("sizes, batch and type", found, [([64, 256], 1, "float32", 5), ([1024], 16, "complex64", 5)])
    yield all_timed("timed", run)


@check(alone=True)
def closed_kernels(rig: Rig) -> Iterator[Row]:
    run = rig.run("changing", rig.nvcc("changing"), khook={})
    yield equal("cases that the driver refused", run.result["refused"], 0)
    calls = tags(run)
    means = {row["args"]["0"]: row["total_ns"] / row["calls"] for row in run.operators if "tagged" in row["name"]}
    for name, wanted in CHANGES.items():
        yield equal(f"{name}, calls", {tag: calls.get(tag) for tag in wanted}, {tag: tag // 10 for tag in wanted})
        if not rig.simulated:
            extra = {tag: round(means.get(tag, 0) - 1000 * tag) for tag in wanted}
            is_own = all(-1100 < ns < MOST_OVERHEAD_NS for ns in extra.values())
            yield verdict(f"{name}, each has its own time", is_own, f"ns over its wait: {extra}")
    if run.result["has_tensor_maps"]:
        rows = [row for row in run.operators if "mapped" in row["name"]]
        maps = [[row["args"]["0"], *row["args"]["1"]] for row in rows]
        shapes = [[value["shape"] for value in values if "shape" in value] for values in maps]
        yield equal("tensor maps", (shapes, [row["calls"] for row in rows]), ([[[100, 64], [4096, 64]]], [6]))
