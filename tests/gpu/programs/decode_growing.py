"""Trace eager decode steps whose context grows, and print the count and time of each kernel in each step."""

import argparse
import json

import decoder
import probing

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--simulated", action="store_true")
options = parser.parse_args()
count = 60 if options.simulated else 1000

step = decoder.stepper(decoder.build_for_timing(options.simulated), 8)
step()
probing.act("buffers+records")
numbers: dict[str, int] = {}
steps = []
for index in range(count):
    step(32 + (decoder.CONTEXT - 32) * index // count)
    totals: dict[int, list[int]] = {}
    for kernel in probing.take_kernels():
        total = totals.setdefault(numbers.setdefault(kernel.name, len(numbers)), [0, 0])
        total[0] += 1
        total[1] += kernel.ns
    steps.append(totals)
print(json.dumps({"names": list(numbers), "steps": steps}))
