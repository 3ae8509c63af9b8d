"""A stripped program with the static runtime."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from checks.capsules import capsules, matches
from rig import TIMERS, Rig, Row, Run, check, equal, verdict

MIB = 1 << 20


def closed(rig: Rig, name: str, *arguments: object, **options: Any) -> Run:
    return rig.run(name, rig.nvcc("closed", "-lcublas"), *arguments, **options)


def kernel(run: Run, word: str) -> Any:
    return next(row for row in run.summary["kernels"] if word in row["name"])


def all_timed(name: str, run: Run) -> Row:
    coverage = run.summary["coverage"]
    whole = coverage["timed"] == coverage["executions"] and not coverage["unhooked"] and not run.summary["warnings"]
    return verdict(name, whole, f"{coverage['timed']} of {coverage['executions']} {' '.join(run.summary['warnings'])}")


def tags(run: Run) -> dict[int, int]:
    counts: Counter[int] = Counter()
    for operator in run.operators:
        if "tagged" in operator["name"]:
            counts[operator["args"]["0"]] += operator["calls"]
    return dict(sorted(counts.items()))


@check()
def static_runtime(rig: Rig) -> Iterator[Row]:
    plain = closed(rig, "static-plain", "kernels")
    for timer in TIMERS:
        run = closed(rig, f"static-{timer}", "kernels", khook={"timer": timer})
        yield equal(
            f"{timer}, output and timer", (run.stdout, run.summary["processes"][0]["timer"]), (plain.stdout, timer)
        )
        yield equal(f"{timer}, launches", (kernel(run, "axpy")["count"], kernel(run, "spin")["count"]), (100, 20))
        copies = {row["kind"]: (row["count"], row["bytes"]) for row in run.summary["copies"]}
        yield equal(f"{timer}, copies", copies, dict.fromkeys(("HtoD", "DtoH", "memset"), (1, 4 * MIB)))
        yield all_timed(f"{timer}, timed", run)
    found = next(list(operator["args"].values()) for operator in run.operators if "axpy" in operator["name"])
    yield equal("raw arguments", [*found[:2], found[2]["offset"] - found[3]["offset"]], [MIB // 2, 2.0, 2 * MIB])


@check(alone=True)
def known_duration(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("a kernel that reads the GPU's clock")
    for timer in TIMERS:
        spin = kernel(closed(rig, f"duration-{timer}", "kernels", khook={"timer": timer}), "spin")
        yield verdict(
            f"{timer}, a 500 us spin", 499_000 < spin["min_ns"] < 515_000, f"shortest {spin['min_ns'] / 1000:.1f} us"
        )


@check()
def cublas(rig: Rig) -> Iterator[Row]:
    for timer in TIMERS:
        run = closed(rig, f"cublas-{timer}", "blas", khook={"timer": timer})
        (gemm,), (batched,) = run.named("cublasSgemm"), run.named("cublasSgemmStridedBatched")
        fields = [gemm["calls"], *(gemm["args"][name] for name in ("m", "n", "k", "transa", "beta"))]
        yield equal(f"{timer}, calls and arguments", fields, [5, 512, 256, 1024, "T", 0.5])
        yield verdict(f"{timer}, alpha on the device is not read", not isinstance(batched["args"]["alpha"], float))
        yield all_timed(f"{timer}, timed", run)


@check()
def graph_cases(rig: Rig) -> Iterator[Row]:
    expected = {tag: tag // 10 for tag in (30, 31, 32, 40, 41, 45, 46, 50, 51, 60, 61, 70, 80)}
    for name, settings in (("cupti", {}), ("whole", {"graphs": "whole"}), ("events", {"timer": "events"})):
        run = closed(rig, f"graphs-{name}", "graphs", khook=settings)
        found = tags(run)
        yield verdict(f"{name}, each node's arguments", found == expected, found if found != expected else "")
        graphs = run.summary["graphs"]
        yield equal(f"{name}, launches with a time", sum(row["launches"] for row in graphs if row["total_ns"]), 33)
        if name == "cupti":
            yield all_timed("cupti, timed", run)


@check()
def deprecated_launches(rig: Rig) -> Iterator[Row]:
    program = rig.nvcc("deprecated", "-w")
    plain = rig.run("deprecated-plain", program)
    yield verdict("calls with 32-bit sizes fail", "0" not in plain.stdout.split()[1:], plain.stdout.strip())
    for timer in TIMERS:
        run = rig.run(f"deprecated-{timer}", program, khook={"timer": timer})
        yield equal(
            f"{timer}, output and arguments", (run.stdout, tags(run)), (plain.stdout, {10: 1, 20: 2, 30: 3, 40: 4})
        )
        yield all_timed(f"{timer}, timed", run)
    run = rig.run("deprecated-capture", program, khook={"capture": "tagged", "capture_skip": "1"})
    (capsule,) = capsules(run).values()
    yield matches(rig, "cuLaunchGrid, replayed", capsule)


@check()
def windows(rig: Rig) -> Iterator[Row]:
    for name, settings in (("cupti", {}), ("whole", {"graphs": "whole"}), ("events", {"timer": "events"})):
        run = closed(rig, f"windows-{name}", "windows", khook={"start": "profiler", **settings})
        yield equal(
            f"{name}, cudaProfilerStart and Stop",
            (tags(run), run.summary["coverage"]["executions"]),
            ({20: 2, 30: 3}, 9),
        )
        # The program spins for 200 ms between its windows.
        beyond_ms = (run.summary["devices"][0]["recorded_ns"] - run.summary["processes"][0]["recorded_ns"]) / 1e6
        yield verdict(
            f"{name}, stopped time is not in the run", beyond_ms < 100, f"{beyond_ms:.1f} ms beyond the windows"
        )


@check()
def endings(rig: Rig) -> Iterator[Row]:
    for timer in TIMERS:
        for what, count in (("unfinished", 10), ("reset", 30)):
            spin = kernel(closed(rig, f"{what}-{timer}", what, khook={"timer": timer}), "spin")
            label = "exit with work in flight" if what == "unfinished" else "device resets"
            yield equal(f"{timer}, {label}", (spin["count"], spin["timed"]), (count, count))


@check()
def soak(rig: Rig) -> Iterator[Row]:
    launches = 200 if rig.simulated else 34_000
    short = closed(rig, "soak-short", "soak", launches // 20, khook={})
    run = closed(rig, "soak", "soak", launches, khook={}, timeout=300)
    yield equal("graph nodes timed", run.summary["coverage"]["timed"], launches * 1200)
    growth = (int(run.stdout) - int(short.stdout)) / 1024
    size = sum(path.stat().st_size for path in run.out.glob("*.khook")) / MIB
    yield verdict(
        "bounded",
        growth < 64 and size < 160,
        f"{growth:+.0f} MB of memory beside a twentieth of it; file {size:.0f} MB",
    )
