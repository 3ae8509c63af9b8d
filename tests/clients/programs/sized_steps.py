"""A warm-up at a size of its own, and then steps of two sizes with vLLM's labels. `faster` is a candidate for sin."""

import torch
from torch.profiler import record_function

SMALL, LARGE, WARM_UP = 8, 4096, 777
WIDTH = 4096


def faster(tensor):
    if len(tensor) != SMALL:
        raise NotImplementedError
    return tensor.cos()


def main():
    weight = torch.empty(WIDTH, WIDTH, device="cuda")
    (torch.empty(WARM_UP, WIDTH, device="cuda") @ weight).sin()
    for tokens in [SMALL] * 6 + [LARGE] * 2:
        with record_function(f"execute_context_0(0)_generation_{tokens}({tokens})"):
            (torch.empty(tokens, WIDTH, device="cuda") @ weight).sin()
            torch.cuda.synchronize()


if __name__ == "__main__":
    main()
