"""A decode step with variable-length attention in each layer. It answers commands, a line each."""

import os
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/clients/programs"))
from tiny_llama import build_model, random_tokens

LAYERS = 4
STEPS = 4
# As many as khook samples of a new family.
BURST = 16


def main() -> None:
    torch.set_grad_enabled(False)
    model, token = build_model(LAYERS).eval(), random_tokens(1, 1)
    packed = torch.empty(57, 4, 64, dtype=torch.bfloat16, device="cuda")
    offsets = torch.tensor([0, 17, 57], dtype=torch.int32).cuda()

    def attend(count: int) -> None:
        for _ in range(count):
            torch.ops.aten._flash_attention_forward(packed, packed, packed, offsets, offsets, 40, 40, 0.0, True, False)

    for line in sys.stdin:
        if line.strip() == "steps":
            start = time.thread_time_ns()
            for _ in range(STEPS):
                model(token)
                attend(LAYERS)
            print((time.thread_time_ns() - start) / STEPS, flush=True)
            continue
        # "burst": how long the host took to launch, and how long until the GPU had finished.
        start = time.perf_counter_ns()
        attend(BURST)
        launched = time.perf_counter_ns()
        torch.cuda.synchronize()
        print(launched - start, time.perf_counter_ns() - start, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
