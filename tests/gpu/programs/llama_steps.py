"""A transformers Llama with random weights: a prefill and decode steps under vLLM's labels, eager and from a graph.

Prints the milliseconds that the decode steps took together.
"""

import json
import sys
import time

import decoder
import torch
from transformers import LlamaConfig, LlamaForCausalLM

LAYERS, BATCH, PROMPT, STEPS = 3, 4, 32, 20

torch.backends.cudnn.enabled = "--simulated" not in sys.argv
torch.backends.cuda.enable_cudnn_sdp(False)
config = LlamaConfig(vocab_size=1024, hidden_size=512, intermediate_size=2048, num_hidden_layers=LAYERS)
model = LlamaForCausalLM(config).to("cuda", torch.bfloat16).requires_grad_(False)
tokens = torch.randint(1024, (BATCH, PROMPT), device="cuda")
hidden = torch.randn(BATCH, 512, device="cuda", dtype=torch.bfloat16)
model(tokens)
replay = decoder.captured(lambda: model.model.layers[0].mlp(hidden))
torch.cuda.synchronize()

with torch.cuda.nvtx.range(f"execute_context_{BATCH}({BATCH * PROMPT})_generation_0(0)"):
    cache = model(tokens, use_cache=True).past_key_values
    torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(STEPS):
    with torch.cuda.nvtx.range(f"execute_context_0(0)_generation_{BATCH}({BATCH})"):
        model(tokens[:, :1], past_key_values=cache)
        replay()
        torch.cuda.synchronize()
print(json.dumps({"decode_ms": (time.perf_counter() - start) * 1000}))
