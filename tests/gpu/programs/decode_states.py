"""Print the median time of a decode step after each of a list of changes to CUPTI's state."""

import argparse
import json
import statistics
import time

import decoder
import probing

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("actions", nargs="+")
parser.add_argument("--simulated", action="store_true")
options = parser.parse_args()
steps = 2 if options.simulated else 40

eager = decoder.stepper(decoder.build_for_timing(options.simulated), 8)
graph = decoder.captured(eager)
expected = graph().clone()
decoder.time_steps(graph, steps)
results = []
for actions in options.actions:
    start = time.perf_counter()
    probing.act(actions)
    result = {"change_ms": (time.perf_counter() - start) * 1000}
    result["graph"] = statistics.median(decoder.time_steps(graph, steps))
    result["eager"] = statistics.median(decoder.time_steps(eager, steps))
    result["same"] = options.simulated or graph().equal(expected)
    results.append(result)
print(json.dumps(results))
