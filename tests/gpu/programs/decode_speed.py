"""Time decode steps on request, so that several processes can take turns on one GPU.

Each line of input is a mode and a number of steps, and is answered by their milliseconds.
"""

import argparse
import contextlib
import ctypes
import json
import random
import sys
import time
from collections.abc import Callable

import decoder
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--profile", choices=["shapes", "cuda"], help="run the steps under torch.profiler")
parser.add_argument("--windows", type=float, help="call cudaProfilerStart and Stop around this share of the steps")
parser.add_argument("--claim-cupti", action="store_true", help="make khook leave CUPTI alone, and only count")
parser.add_argument("--simulated", action="store_true")
options = parser.parse_args()
chance = random.Random(0)


def in_windows(step: Callable[[], object]) -> Callable[[], object]:
    def sampled() -> object:
        if chance.random() >= options.windows:
            return step()
        with torch.cuda.profiler.profile():
            return step()

    return sampled


def profiler() -> contextlib.AbstractContextManager[object]:
    if options.profile == "cuda":
        return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    if options.profile == "shapes":
        return torch.profiler.profile(record_shapes=True)
    return contextlib.nullcontext()


if options.claim_cupti:
    # CUPTI refuses the call, and does not attach.
    ctypes.CDLL("libcupti.so.13").cuptiActivityRegisterCallbacks(None, None)
eager = decoder.stepper(decoder.build_for_timing(options.simulated), 8)
graph = decoder.captured(eager)
modes = {"eager": (eager, 0), "graph": (graph, 0), "graph ahead": (graph, 2)}
print("[]", flush=True)

for line in sys.stdin:
    mode, count = json.loads(line)
    step, ahead = modes[mode]
    with profiler():
        # The turn of another process has cooled the caches.
        decoder.time_steps(step, 1)
        times = decoder.time_steps(in_windows(step) if options.windows else step, count, ahead)
    time.sleep(0.005)
    print(json.dumps(times), flush=True)
