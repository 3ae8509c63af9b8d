"""Time the decode graph's nodes with events in a copy of it, and then with CUPTI in the graph itself."""

import argparse
import ctypes
import json
import statistics
import time

import decoder
import probing
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--simulated", action="store_true")
options = parser.parse_args()
replays = 3 if options.simulated else 30
driver = ctypes.CDLL("libcuda.so.1")

step = decoder.stepper(decoder.build_for_timing(options.simulated), 8)
step()
graph = torch.cuda.CUDAGraph(keep_graph=True)
with torch.cuda.graph(graph):
    output = step()
graph.replay()
expected = output.clone()


def measure_copy(every: int) -> dict[str, object]:
    executable, kernels_before = ctypes.c_void_p(), (ctypes.c_int * probing.KEPT)()
    source = ctypes.c_void_p(graph.raw_cuda_graph())
    free, start = torch.cuda.mem_get_info()[0], time.perf_counter()
    spans = probing.library.probe_mark_clone(source, every, ctypes.byref(executable), kernels_before)
    build_ms = (time.perf_counter() - start) * 1000
    output.zero_()
    times, readings = [], []
    for _ in range(replays):
        times += decoder.time_steps(lambda: driver.cuGraphLaunch(executable, None), 1)
        readings.append((ctypes.c_float * spans)())
        probing.library.probe_read_marks(readings[-1])
    return {
        "build_ms": build_ms,
        "device_mb": (free - torch.cuda.mem_get_info()[0]) / 2**20,
        "step_ms": statistics.median(times),
        "same": options.simulated or output.equal(expected),
        "kernels_before": kernels_before[:spans],
        "span_ns": [statistics.median(span) * 1e6 for span in zip(*readings, strict=True)],
    }


plain_ms = statistics.median(decoder.time_steps(graph.replay, replays))
copies = {"every node": measure_copy(1), "every 16th": measure_copy(16), "one pair": measure_copy(probing.KEPT)}
probing.act("buffers+records")
traces = []
for _ in range(replays):
    graph.replay()
    traces.append([kernel.ns for kernel in probing.take_kernels()])
kernel_ns = [statistics.median(times) for times in zip(*traces, strict=True)]
print(json.dumps({"plain_ms": plain_ms, "copies": copies, "kernel_ns": kernel_ns}))
