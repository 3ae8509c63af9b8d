"""A Llama-style decoder with random weights, in plain PyTorch."""

import time
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

HEAD = 128
CONTEXT = 512


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(width) for _ in range(2))
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.gate_up = nn.Linear(width, 7 * width, bias=False)
        self.down = nn.Linear(7 * width // 2, width, bias=False)

    def forward(self, x: torch.Tensor, cache: torch.Tensor, turn: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norms[0](x)).view(len(x), 3, -1, 1, HEAD).unbind(1)
        q, k = (t * turn[0] + torch.cat((-t[..., HEAD // 2 :], t[..., : HEAD // 2]), -1) * turn[1] for t in (q, k))
        cache[0, :, :, -1:].copy_(k)
        cache[1, :, :, -1:].copy_(v)
        x = x + self.out(functional.scaled_dot_product_attention(q, cache[0], cache[1]).reshape(len(x), -1))
        gate, up = self.gate_up(self.norms[1](x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


def build(width: int, layers: int) -> nn.ModuleList:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.bfloat16)
    with torch.device("cuda"):
        model = nn.ModuleList(Layer(width) for _ in range(layers))
    torch.set_default_dtype(torch.float32)
    return model.requires_grad_(False)


def build_for_timing(simulated: bool) -> nn.ModuleList:
    """32 layers with one set of weights, so that many processes fit on a GPU. One layer is ten times its L2 cache."""
    torch.backends.cuda.enable_cudnn_sdp(False)
    width, layers = (256, 2) if simulated else (4096, 32)
    return nn.ModuleList([*build(width, 1)] * layers)


def stepper(model: nn.ModuleList, batch: int) -> Callable[..., torch.Tensor]:
    """One decode step, over a cache of CONTEXT tokens or the first `context` of them."""
    width = model[0].out.in_features
    x = torch.randn(batch, width, device="cuda", dtype=torch.bfloat16)
    caches = torch.randn(len(model), 2, batch, width // HEAD, CONTEXT, HEAD, device="cuda", dtype=torch.bfloat16)
    turn = torch.rand(2, HEAD, device="cuda", dtype=torch.bfloat16)

    def step(context: int = CONTEXT) -> torch.Tensor:
        y = x
        for layer, cache in zip(model, caches[..., :context, :], strict=True):
            y = layer(y, cache, turn)
        return y

    return step


def captured(step: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = step()

    def replay(_inputs: object = step) -> torch.Tensor:
        graph.replay()
        return output

    return replay


def time_steps(step: Callable[[], object], count: int, ahead: int = 0) -> list[float]:
    """The milliseconds of each of `count` steps. After each, the host waits for the one that is `ahead` steps older."""
    events = [torch.cuda.Event() for _ in range(ahead + 1)]
    ends = [time.perf_counter()]
    for index in range(count + ahead):
        step()
        events[index % len(events)].record()
        events[(index + 1) % len(events)].synchronize()
        ends.append(time.perf_counter())
    torch.cuda.synchronize()
    return [(end - start) * 1000 for start, end in zip(ends[ahead:], ends[ahead + 1 :], strict=False)]
