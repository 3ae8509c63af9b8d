"""What each adapter adds to a call that khook has seen before, beyond what it adds to any launch."""

from collections.abc import Iterator
from functools import partial

from scripts.bench.recording import launch_difference
from scripts.bench.tools import BUILD, Program, Row, interleave, preloaded

# The call, the one that it is compared with, and how many it stands for.
CALLS = {
    "added per product of ggml": ("ggml", "plain", 1),
    "added per call of tvm-ffi with three tensors": ("ffi", "plain", 1),
    "added per fusion of XLA, besides its range": ("xla", "range", 1),
    "added per transform of cuFFT": ("fft", "fft_past", 1),
    "added per tensor map that is encoded and passed": ("maps", "plain", 4),
}


def unused() -> Row:
    without = {**preloaded(), "LD_PRELOAD": str(BUILD / "libno_adapters.so")}
    added, clock = launch_difference(preloaded(), without)
    return Row("added per launch by these five, where none is used", "clock", added, clock, "ns", 0.5)


def adapters() -> Iterator[Row]:
    programs = {"khook": Program(BUILD / "bench/adapters", env=preloaded()), "bare": Program(BUILD / "bench/adapters")}
    calls = sorted({"read_clock", *(call for row in CALLS.values() for call in row[:2])})
    questions = {f"{name} {call}": partial(program.ask, call) for call in calls for name, program in programs.items()}
    ns = interleave(questions, 9, best=True)
    for program in programs.values():
        program.close()
    added = {call: ns[f"khook {call}"] - ns[f"bare {call}"] for call in calls}
    for what, (call, floor, count) in CALLS.items():
        yield Row(what, "clock", (added[call] - added[floor]) / count, ns["bare read_clock"], "ns", 10)
    yield unused()
