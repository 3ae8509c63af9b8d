"""Print khook's own costs, each as a ratio to a peer or a floor measured in the same run. Arguments choose parts."""

import os
import sys
import tempfile

from scripts.bench import adapters, day, engines, ranks, reading, recording, steps, triage, values
from scripts.bench.tools import Row

PARTS = (
    recording.launches,
    steps.steps,
    adapters.adapters,
    recording.pytorch,
    values.values,
    engines.vllm,
    recording.start_up,
    recording.endurance,
    day.day,
    reading.reports,
    ranks.ranks,
    triage.triage,
    reading.traces,
)


def show(row: Row) -> None:
    ratio = row.ours / row.theirs
    target = "" if row.target is None else f"{row.target:g}" + ("" if ratio <= row.target else ", **missed**")
    figures = " | ".join(f"{value:.{0 if value >= 100 else 2 if value < 10 else 1}f} {row.unit}" for value in row[2:4])
    print(
        f"| {row.what} | {row.beside} | {figures} | {ratio:{'.2g' if abs(ratio) < 0.1 else '.2f'}} | {target} |",
        flush=True,
    )


def main() -> None:
    unknown = set(sys.argv[1:]) - {part.__name__ for part in PARTS}
    if unknown:
        sys.exit(f"bench: no part {min(unknown)}; there are {', '.join(part.__name__ for part in PARTS)}")
    print("khook's own CPU cost, on the simulated GPU. `clock` is one clock_gettime call.\n")
    print("| what | beside | measured | beside it | ratio | at most |\n|---|---|--:|--:|--:|---|", flush=True)
    for part in PARTS:
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            with tempfile.TemporaryDirectory(prefix="khook-bench-") as folder:
                os.chdir(folder)
                for row in part():
                    show(row)


if __name__ == "__main__":
    main()
