"""What recording costs the program."""

import os
import statistics
import time
from collections.abc import Iterator
from functools import partial

from scripts.bench.tools import BUILD, KHOOK, LIBRARY, ROOT, Program, Row, interleave, preloaded

GLIMPSE_SHARE = 0.02
LAUNCHES = BUILD / "bench/launches"
# With CUPTI held by another, khook only counts, and so makes no call that needs a launch to have happened.
FREE_GRAPHS = {"LD_PRELOAD": f"{LIBRARY} {BUILD}/bench/libfree_graphs.so", "SIMGPU_CUPTI": "held"}


def launch_difference(one: dict[str, str], other: dict[str, str]) -> tuple[float, float]:
    """What a launch takes more in the environment `one`, and a clock reading.

    The difference is far smaller than the machine's changes of speed, so it is taken within each round. Neither
    the order of asking nor one process's luck may decide it, so the turns are mirrored, in several pairs."""
    rounds = []
    for _ in range(8):
        first, second = Program(LAUNCHES, env=one), Program(LAUNCHES, env=other)
        for _ in range(7):
            ns = [program.ask("launch 1") for program in (first, second, second, first)]
            rounds.append(((ns[0] + ns[3] - ns[1] - ns[2]) / 2, first.ask("clock")))
        first.close()
        second.close()
    added, clock = map(statistics.median, zip(*rounds, strict=True))
    return added, clock


def launches() -> Iterator[Row]:
    programs = {
        "bare": Program(LAUNCHES, "stopped"),
        "cupti floor": Program(LAUNCHES, "cupti"),
        "events floor": Program(LAUNCHES, "events"),
        "cupti": Program(LAUNCHES, env=preloaded()),
        "events": Program(LAUNCHES, env=preloaded(timer="events")),
        "stopped": Program(LAUNCHES, env=preloaded(start="manual")),
        "light": Program(LAUNCHES, env=preloaded(detail="light", sample="0.01%")),
        "light floor": Program(LAUNCHES, "light"),
        "stacks": Program(LAUNCHES, env=preloaded(stacks="all")),
        "graphs": Program(LAUNCHES, env={**preloaded(), **FREE_GRAPHS}),
    }
    questions = [(name, "launch 1") for name in programs if name not in ("stacks", "graphs")]
    questions += [
        ("bare", "clock"),
        ("bare", "unwind"),
        ("stacks", "deep"),
        ("cupti floor", "deep"),
        ("cupti", "records"),
    ]
    questions += [(name, f"launch {count}") for name in ("cupti", "cupti floor") for count in (2, 8)]
    questions += [("graphs", "graph 10"), ("graphs", "graph 1000")]
    # These are small differences of larger times, which whatever else runs on the core would drown.
    ns = interleave({f"{name}: {text}": partial(programs[name].ask, text) for name, text in questions}, 15, best=True)
    for program in programs.values():
        program.close()

    def added(name: str, floor: str, question: str = "launch 1") -> float:
        return ns[f"{name}: {question}"] - ns[f"{floor}: {question}"]

    clock, one = ns["bare: clock"], added("cupti", "cupti floor")
    yield Row("added per launch, known site, CUPTI timer", "clock", one, clock, "ns", 4)
    yield Row("the same, event timer", "clock", added("events", "events floor"), clock, "ns", 6)
    yield Row("the same, KHOOK_DETAIL=light, outside a glimpse", "clock", added("light", "light floor"), clock, "ns", 2)
    yield Row("the same, stopped", "clock", added("stopped", "bare"), clock, "ns", 2)
    deep = added("stacks", "cupti floor", "deep")
    yield Row("the same, KHOOK_STACKS=all, 30 frames", "unw_backtrace", deep, ns["bare: unwind"], "ns", 2)
    for count in (2, 8):
        many = added("cupti", "cupti floor", f"launch {count}")
        yield Row(f"the same, from {count} threads", "one thread", many, one, "ns", 1.3)
    large, small = ns["graphs: graph 1000"], ns["graphs: graph 10"]
    yield Row("added per launch of a graph of 1,000 nodes", "10 nodes", large, small, "ns", 1.2)
    yield Row("khook's thread, per activity record", "clock", ns["cupti: records"], clock, "ns", 4)


def pytorch() -> Iterator[Row]:
    decode = [os.environ["TORCH_PYTHON"], ROOT / "scripts/bench/decode.py"]
    programs = {name: Program(*decode, name) for name in ("none", "shapes", "cuda-only", "proton")}
    programs["khook"] = Program(*decode, "none", env=preloaded())
    programs["khook, no shapes"] = Program(*decode, "none", env=preloaded(shapes="off"))
    programs["light"] = Program(*decode, "none", env=preloaded(detail="light", sample="0.01%"))
    programs["glimpse"] = Program(*decode, "none", env=preloaded(timer="events"))
    ns = interleave({name: partial(program.ask, "step") for name, program in programs.items()}, 25)
    for program in programs.values():
        program.close()
    us = {name: (value - ns["none"]) / 1000 for name, value in ns.items()}
    peer = "torch.profiler, shapes"
    yield Row("added per PyTorch decode step, eager", peer, us["khook"], us["shapes"], "us", 0.2)
    # The quickest of several steps is in no glimpse. In one, a step costs what it does under the event timer.
    light = (1 - GLIMPSE_SHARE) * us["light"] + GLIMPSE_SHARE * us["glimpse"]
    yield Row("the same, KHOOK_DETAIL=light, with its glimpses", peer, light, us["shapes"], "us", 0.05)
    yield Row("the same, KHOOK_SHAPES=off", peer, us["khook, no shapes"], us["shapes"], "us", None)
    yield Row("the same for torch.profiler, CUDA only", peer, us["cuda-only"], us["shapes"], "us", None)
    yield Row("the same for Proton", peer, us["proton"], us["shapes"], "us", None)

    theirs = Program(*decode, "shapes")
    their_end, their_growth, their_summary = theirs.ask_all("finish")
    theirs.close()
    ours = Program(KHOOK, "run", "--quiet", "--", *decode, "none")
    our_end, our_growth, _ = ours.ask_all("finish")
    ours.close()
    seconds = time.time() - our_end
    peer = "torch.profiler, key_averages()"
    yield Row("from 100,000 launches to the summary", peer, seconds, their_summary - their_end, "s", 0.01)
    yield Row("growth in memory meanwhile", peer, our_growth / 1024, their_growth / 1024, "MB", 0.05)


def start_up() -> Iterator[Row]:
    def spawn(library: object) -> float:
        start = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/true", ["true"], {"LD_PRELOAD": str(library)}), 0)
        return (time.perf_counter() - start) * 1e6

    us = interleave({"khook": partial(spawn, LIBRARY), "empty": partial(spawn, BUILD / "bench/libempty.so")}, 1000)
    yield Row("start-up of /bin/true", "an empty library", us["khook"], us["empty"], "us", 1.1)


def endurance() -> Iterator[Row]:
    program = Program(LAUNCHES, env=preloaded(run="endurance"))
    bare = Program(LAUNCHES, "cupti")
    early, late, floor = program.ask("flood 10000000 0"), program.ask("flood 90000000 0"), bare.ask("flood 1000000 0")
    program.close()
    bare.close()
    size = sum(entry.stat().st_size for entry in os.scandir("khook-out/endurance") if entry.name.endswith(".khook"))
    yield Row("memory after 100 million launches, no two alike", "10 million", late / 1024, early / 1024, "MB", 1.05)
    yield Row("khook's part of it", "the promised bound", (late - floor) / 1024, 64, "MB", 1)
    yield Row("its recording", "the promised bound", size / 1e6, 160, "MB", 1)
