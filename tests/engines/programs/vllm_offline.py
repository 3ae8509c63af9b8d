"""Generates with vLLM's LLM class: vllm_offline.py MODEL LENGTHS OPTIONS

LENGTHS is a JSON list with the prompt and output tokens of each request, and OPTIONS a JSON object of further arguments
for the engine. It prints the lengths that the replies count. It also prints the NVTX label that vLLM gives each step.
Before generating and before shutting down, it waits for a line on stdin.
"""

import json
import sys

import torch
from vllm import LLM, SamplingParams


def print_and_push(label, push=torch.cuda.nvtx.range_push):
    print("label:", label, flush=True)
    return push(label)


# The worker imports this file too.
torch.cuda.nvtx.range_push = print_and_push


def main():
    lengths, options = map(json.loads, sys.argv[2:])
    llm = LLM(
        sys.argv[1],
        load_format="dummy",
        max_model_len=1024,
        max_num_seqs=8,
        max_num_batched_tokens=256,
        kv_cache_memory_bytes=64 << 20,
        profiler_config={"profiler": "cuda"},
        **options,
    )
    prompts = [{"prompt_token_ids": [3 + number] * length} for number, (length, _) in enumerate(lengths)]
    sampling = [SamplingParams(max_tokens=count, ignore_eos=True) for _, count in lengths]
    print("ready", flush=True)
    sys.stdin.readline()
    llm.start_profile()
    replies = llm.generate(prompts, sampling, use_tqdm=False)
    counts = [(len(reply.prompt_token_ids), len(reply.outputs[0].token_ids)) for reply in replies]
    print("tokens:", json.dumps(counts), flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    main()
