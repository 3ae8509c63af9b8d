"""Keep the GPU busy for three seconds with a graph of about 10 ms, launched one step ahead, and end by SIGKILL."""

import json
import os
import signal
import subprocess
import time

import decoder
import torch

graph = decoder.captured(lambda: torch.cuda._sleep(20_000_000))
step_ms = decoder.time_steps(graph, 2)[-1]
done = [torch.cuda.Event(), torch.cuda.Event()]
start = time.perf_counter()
for index in range(round(3000 / step_ms)):
    graph()
    done[index % 2].record()
    done[(index + 1) % 2].synchronize()
print(json.dumps({"busy_s": time.perf_counter() - start}), flush=True)
graph()
subprocess.run(["sh", "-c", f"kill -{signal.SIGKILL.value} {os.getpid()}"])
