"""Scaled products at each width that this GPU has, and a backward pass in a range. Prints what they should cost."""

import json

import torch

SIDE = 4096
device = torch.cuda.get_device_properties(0)
products = {}


def multiply(precision: str, dtype: torch.dtype, columns: int, scale: torch.Tensor) -> None:
    a = torch.zeros(SIDE, columns, device="cuda", dtype=torch.uint8).view(dtype)
    for _ in range(5):
        torch._scaled_mm(a, a.t(), scale, scale, out_dtype=torch.bfloat16)
    products[precision] = 2 * SIDE**3


if (device.major, device.minor) >= (8, 9):
    multiply("fp8", torch.float8_e4m3fn, SIDE, torch.ones((), device="cuda"))
if device.major >= 10:
    block_scales = torch.ones(SIDE * SIDE // 16, device="cuda").to(torch.float8_e4m3fn)
    multiply("fp4", torch.float4_e2m1fn_x2, SIDE // 2, block_scales)

loss = torch.ones(1024, device="cuda", requires_grad=True).neg().sum()
with torch.cuda.nvtx.range("backward"):
    loss.backward()
torch.cuda.synchronize()
gbps = 2 * device.memory_clock_rate * 1000 * device.memory_bus_width / 8 / 1e9
print(json.dumps({"products": products, "gbps": gbps}))
