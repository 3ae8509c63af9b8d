"""torch.cat beside a Triton kernel that does the same, and Triton's rarer kinds of argument."""

import enum

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Mode = enum.IntEnum("Mode", {"FAST": 2, "SHIFTED": 3})
OFFSET = tl.constexpr(Mode.SHIFTED)
HALF = torch.finfo(torch.float16)


@triton.jit
def copy_row(source, target, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    tl.store(target + columns, tl.load(source + columns))


@triton.jit
def cat_kernel(left, right, out, rows, LEFT: tl.constexpr, RIGHT: tl.constexpr):
    row = tl.program_id(0)
    if row < rows:
        copy_row(left + row * LEFT, out + row * (LEFT + RIGHT), LEFT)
        copy_row(right + row * RIGHT, out + row * (LEFT + RIGHT) + LEFT, RIGHT)


@triton.jit
def double(x, MOST: tl.constexpr = HALF.max):
    return tl.minimum(x * 2 + OFFSET, MOST)


@triton.jit
def odd_kernel(pair, bias, stride, scale, flag, DTYPE: tl.constexpr, ACTIVATION: tl.constexpr, MODE: tl.constexpr,
               MEMBER: tl.constexpr = 0):  # fmt: skip
    offsets = tl.arange(0, 16) * stride
    tl.store(pair[1] + offsets, ACTIVATION(tl.load(pair[0] + offsets) * scale).to(DTYPE), mask=flag)


@triton.jit
def descriptor_kernel(tile):
    tile.store([0, 0], tile.load([0, 0]) + 1)


@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 128}, num_warps=4)],
    key=[],
    do_bench=lambda launch, quantiles: launch() and None or [1.0] * 3,
)
@triton.jit
def tuned_kernel(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), 0.0)


def main():
    left, right = (torch.empty(4, 8, width, dtype=torch.bfloat16, device="cuda") for width in (512, 64))
    out = torch.cat([left, right], dim=2)
    cat_kernel[(32,)](left, right, out, 32, LEFT=512, RIGHT=64, num_warps=2, num_stages=1)

    x = torch.empty(64, 64, device="cuda")
    odd_kernel[(1,)]((x.t(), x[1:]), None, 1, 0.5, True, tl.float16, double, "fast", Mode.FAST)
    descriptor_kernel[(1,)](TensorDescriptor.from_tensor(x, [16, 32]))
    tuned_kernel[(1,)](x)
    x.neg()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
