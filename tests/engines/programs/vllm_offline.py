"""Generates with vLLM's LLM class, and prints each prompt's tokens: vllm_offline.py MODEL [JSON of LLM's arguments]"""

import json
import sys

from vllm import LLM, SamplingParams

# The fourth prompt is longer than a step, so it is read in two.
PROMPT_AND_OUTPUT_TOKENS = [(17, 8), (40, 16), (100, 24), (300, 32), (64, 40)]


def main():
    options = json.loads(sys.argv[2]) if len(sys.argv) > 2 else {}
    llm = LLM(
        sys.argv[1],
        load_format="dummy",
        max_model_len=1024,
        max_num_seqs=8,
        max_num_batched_tokens=256,
        kv_cache_memory_bytes=64 << 20,
        **options,
    )
    prompts = [{"prompt_token_ids": [3 + length] * length} for length, _ in PROMPT_AND_OUTPUT_TOKENS]
    sampling = [SamplingParams(max_tokens=count, ignore_eos=True) for _, count in PROMPT_AND_OUTPUT_TOKENS]
    replies = llm.generate(prompts, sampling, use_tqdm=False)
    print("tokens:", [(len(reply.prompt_token_ids), len(reply.outputs[0].token_ids)) for reply in replies], flush=True)


if __name__ == "__main__":
    main()
