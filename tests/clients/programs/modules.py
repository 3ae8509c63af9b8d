"""Runs small models in several ways, each in an NVTX range of its own."""

import copy
import gc

import torch
from torch import nn
from torch.cuda.nvtx import range as label


class Block(nn.Module):
    makes_modules = False

    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(64, 64, bias=False), nn.Linear(64, 64, bias=False)

    def forward(self, x):
        return self.down(nn.ReLU()(self.up(x)) if self.makes_modules else self.up(x).relu())


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(copy.deepcopy(Block()) for _ in range(3))
        self.head = nn.Sequential(nn.Linear(64, 64, bias=False), nn.Linear(64, 64, bias=False))
        self.output = nn.Linear(64, 8, bias=False)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return nn.functional.linear(self.head(x), self.output.weight)


def new_model():
    gc.collect()
    return Model().cuda()


x = torch.randn(16, 64, device="cuda")
with torch.no_grad():
    with label("eager"):
        new_model()(x)

    model, graph = new_model(), torch.cuda.CUDAGraph()
    model(x)
    with torch.cuda.graph(graph), label("graph"):
        model(x)
    graph.replay()

    # As an engine does, which tries a model out and then puts in layers of its own.
    model = new_model()
    model(x)
    for layer in model.layers:
        layer.up = nn.Linear(64, 64, bias=False).cuda()
    model.head = copy.deepcopy(model.head)
    Block.makes_modules = True
    with label("changed"):
        model(x)
    Block.makes_modules = False

    compiled, hidden = torch.compile(new_model()), new_model()
    for name, run in ("compiled", compiled), ("function", torch.compile(lambda x: hidden(x))):
        run(x)
        with label(name):
            run(x)

model = new_model()
optimizer = torch.optim.SGD(model.parameters(), foreach=False)
for _ in range(4):
    loss = model(x).sum()
    with label("backward"):
        loss.backward()
    with label("optimizer"):
        optimizer.step()
    optimizer.zero_grad()

torch.cuda.synchronize()
