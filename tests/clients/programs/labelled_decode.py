"""Steps of a tiny Llama under an engine's label, with a backward pass, and forks between them."""

import os

import torch
from tiny_llama import build_model, random_tokens

model, token = build_model(2), random_tokens(1, 1)
for step in range(60):
    with torch.profiler.record_function("execute_context_0(0)_generation_1(1)"), torch.cuda.nvtx.range("work"):
        model(token).logits.sum().backward()
        model.zero_grad()
    if step % 20 == 0:
        child = os.fork()
        if not child:
            os._exit(int(torch.ones(2).sum()) - 2)
        assert os.waitpid(child, 0)[1] == 0
torch.cuda.synchronize()
