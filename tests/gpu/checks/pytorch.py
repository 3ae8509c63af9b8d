"""PyTorch and the libraries below it, compared with torch.profiler in another process."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from rig import TIMERS, Rig, Row, Run, Skip, check, equal, figure, verdict

PARTS = ["gemm", "cat", "eager", "graphs", "direct_triton", "backward"]


def compare_counts(name: str, run: Run, peer: Run) -> Row:
    ours = {row["name"]: row["count"] for row in run.summary["kernels"]}
    ours["copies"] = sum(row["count"] for row in run.summary["copies"])
    theirs = {kernel: len(times) for kernel, times in peer.result["kernels"].items()}
    wrong = [
        f"{key[:50]} {ours.get(key)}/{theirs.get(key)}" for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)
    ]
    return verdict(
        name, not wrong, "; ".join(wrong[:4]) or f"{sum(ours.values())} executions of {len(ours) - 1} kernels"
    )


def run_three(rig: Rig, name: str, parts: list[str]) -> tuple[Run, dict[str, Run]]:
    with ThreadPoolExecutor(3) as pool:
        peer = pool.submit(rig.python, f"{name}-peer", "adapters.py", *parts, "--profile")
        runs = {t: pool.submit(rig.python, f"{name}-{t}", "adapters.py", *parts, khook={"timer": t}) for t in TIMERS}
    return peer.result(), {timer: run.result() for timer, run in runs.items()}


def agreement(rig: Rig, peer: Run, runs: dict[str, Run]) -> Iterator[Row]:
    for timer, run in runs.items():
        yield compare_counts(f"{timer}, counts equal torch.profiler's", run, peer)
        if not rig.simulated:
            yield verdict(f"{timer}, results unchanged", run.result["checksums"] == peer.result["checksums"])
    coverage = runs["cupti"].summary["coverage"]
    yield equal(
        "every record joins a hooked launch", (coverage["timed"], coverage["unhooked"]), (coverage["executions"], 0)
    )
    yield verdict("kernel time with shapes", coverage["shape_share"] >= 0.99, f"{coverage['shape_share']:.1%}")


def library_names(run: Run, operator: str) -> set[str]:
    return {call["name"] for row in run.operators if operator in row["name"] for call in row["library"] or []}


@check()
def pytorch(rig: Rig) -> Iterator[Row]:
    peer, runs = run_three(rig, "torch", PARTS)
    yield from agreement(rig, peer, runs)
    run = runs["cupti"]
    cats = [([t["shape"] for t in row["args"]["tensors"]], row["args"]["dim"]) for row in run.named("aten::cat")]
    yield verdict("torch.cat's arguments", ([[4, 8, 512], [4, 8, 64]], 2) in cats)
    yield equal("graphs at three batch sizes", [row["launches"] for row in run.summary["graphs"]], [10, 10, 10])
    in_graphs = {row["args"]["self"]["shape"][0] for row in run.named("aten::mm") if row["kernels"][0]["in_graph"]}
    yield equal("shapes inside them", sorted(in_graphs), [1, 4, 16])
    calls = library_names(run, "aten::mm") | library_names(run, "aten::addmm") | library_names(run, "aten::bmm")
    yield verdict(
        "cuBLAS below them", {"cublasGemmEx", "cublasLtMatmul", "cublasGemmStridedBatchedEx"} <= calls, sorted(calls)
    )
    (scale,) = run.named("scale_kernel")
    yield equal(
        "Triton", (scale["calls"], scale["args"]["source"]["shape"], scale["args"]["BLOCK"]), (5, [512, 2048], 1024)
    )
    yield verdict("backward", any("MmBackward0" in " ".join(row["within"]) for row in run.named("aten::mm")))
    yield equal(
        "NVTX", [row["count"] for row in run.summary["ranges"] if row["path"] == ["step"] and row["total_ns"]], [10]
    )
    stacks = rig.run("stacks", rig.khook, "show", "--top", 0, scale["id"], run.out).stdout
    yield verdict("Python and native stacks", "adapters.py" in stacks and "_PyEval_EvalFrameDefault" in stacks)


@check()
def torch_compile(rig: Rig) -> Iterator[Row]:
    peer, runs = run_three(rig, "compile", ["compiled"])
    yield from agreement(rig, peer, runs)
    # Autotuning runs it with several block sizes.
    fused = [row for row in runs["cupti"].operators if row["source"] == "triton"]
    yield equal("Inductor's kernel", {tuple(row["args"]["in_ptr0"]["shape"]) for row in fused}, {(256, 1024)})


@check()
def cudnn_nccl(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("NVIDIA's cuDNN and NCCL")
    peer, runs = run_three(rig, "libraries", ["convolution", "collective"])
    yield from agreement(rig, peer, runs)
    cudnn = [call for row in runs["cupti"].operators if "conv" in row["name"] for call in row["library"] or []]
    yield verdict("cuDNN's tensors", "[128, 64, 3, 3]" in str(cudnn), sorted({call["name"] for call in cudnn}))
    nccl = {
        name
        for name in library_names(runs["cupti"], "") | {row["name"] for row in runs["cupti"].operators}
        if name.startswith("nccl")
    }
    yield verdict("NCCL, with one rank", "ncclAllGather" in nccl, sorted(nccl))


def negations(run: Run) -> tuple[int, int]:
    (row,) = (row for row in run.summary["kernels"] if "neg_kernel" in row["name"])
    return row["count"], row["timed"]


@check()
def hand_over(rig: Rig) -> Iterator[Row]:
    for graphs, timed in (("nodes", 201), ("whole", 101)):
        run = rig.python(f"hand-over-{graphs}", "server.py", "profiler", khook={"graphs": graphs})
        yield equal(f"{graphs}, torch.profiler started after khook sees its kernels", run.result["profiled"], 20)
        yield equal(f"{graphs}, khook keeps its times and goes on counting", negations(run), (221, timed))


@check()
def killed(rig: Rig) -> Iterator[Row]:
    program = ["run", "--", *rig.python_command("server.py", "kill")]
    run = rig.run("killed", rig.khook, *program, status=-9)
    yield equal(
        "SIGKILL under khook run", (*negations(run), run.summary["processes"][0]["ended"]), (201, 201, "killed")
    )


@check(alone=True)
def never_idle(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("a kernel that reads the GPU's clock")
    for index, settings in enumerate((["--graphs", "nodes"], ["--graphs", "whole"], ["--timer", "events"])):
        program = ["run", *settings, "--", *rig.python_command("never_idle.py")]
        run = rig.run(f"never-idle-{index}", rig.khook, *program, status=-9)
        (graph,) = run.summary["graphs"]
        missing_s = run.result["busy_s"] - (graph["total_ns"] or 0) / 1e9
        yield verdict(f"{settings[1]}, a kill loses under a second of times", missing_s < 1, f"{missing_s:.2f} s")


@check(alone=True)
def times(rig: Rig) -> Iterator[Row]:
    parts = ["gemm", "eager", "graphs"]
    theirs = rig.python("times-peer", "adapters.py", *parts, "--profile").result["kernels"]
    for timer in TIMERS:
        rows = rig.python(f"times-{timer}", "adapters.py", *parts, khook={"timer": timer}).summary["kernels"]
        pairs = [(row["p50_ns"], statistics.median(theirs[row["name"]])) for row in rows if row["timed"] >= 10]
        if not pairs:
            raise Skip("no kernel ran often enough to compare")
        ratio = statistics.median(ours / peer for ours, peer in pairs)
        extra = statistics.median(ours - peer for ours, peer in pairs) / 1000
        ours, peer = max(pairs, key=lambda pair: pair[1])
        detail = f"{ratio:.2f} x torch.profiler ({extra:+.1f} us), median of {len(pairs)} kernels"
        yield verdict("cupti", 0.9 < ratio < 1.1, detail) if timer == "cupti" else figure("events", detail)
        if not rig.simulated:
            yield verdict(
                f"{timer}, longest kernel", 0.9 < ours / peer < 1.1, f"{ours / 1000:.0f} us against {peer / 1000:.0f}"
            )
