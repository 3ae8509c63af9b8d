"""Answers each line, `decode` or `mixed`, with the CPU nanoseconds of one such step of an empty vLLM worker."""

import importlib
import sys
import time
from types import SimpleNamespace

REQUESTS, STEPS = 128, 200

worker_class = importlib.import_module("vllm.v1.worker.gpu_worker").Worker
# khook wraps the class at the next import.
ctypes = importlib.import_module("ctypes")
ctypes.CDLL("libcuda.so.1").cuInit(0)


def scheduled(prompt_tokens: int) -> SimpleNamespace:
    running = [f"cmpl-{number:032x}" for number in range(REQUESTS)]
    tokens = dict.fromkeys(running, 1) | ({"new": prompt_tokens} if prompt_tokens else {})
    return SimpleNamespace(
        total_num_scheduled_tokens=sum(tokens.values()),
        num_scheduled_tokens=tokens,
        scheduled_cached_reqs=SimpleNamespace(req_ids=running, num_output_tokens=[5] * REQUESTS),
        scheduled_spec_decode_tokens={},
    )


worker = worker_class()
for line in sys.stdin:
    step = scheduled(500 if line.strip() == "mixed" else 0)
    start = time.thread_time_ns()
    for _ in range(STEPS):
        worker.execute_model(step)
    print((time.thread_time_ns() - start) / STEPS, flush=True)
