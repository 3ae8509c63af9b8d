"""Generates with SGLang's Engine: sglang_offline.py MODEL LENGTHS OPTIONS

LENGTHS is a JSON list with the prompt and output tokens of each request, and OPTIONS a JSON object of further arguments
for the engine. It prints the lengths that the replies count. It also prints the label that SGLang gives each step.
Before generating and before shutting down, it waits for a line on stdin.
"""

import json
import sys

import sglang
from sglang.srt.utils import profile_utils


def build_and_print(*arguments, build=profile_utils.build_step_span_name, **options):
    label = build(*arguments, **options)
    print("label:", label, flush=True)
    return label


# The scheduler imports this file too.
profile_utils.build_step_span_name = build_and_print


def main():
    lengths, options = map(json.loads, sys.argv[2:])
    engine = sglang.Engine(
        model_path=sys.argv[1],
        load_format="dummy",
        attention_backend="triton",
        sampling_backend="pytorch",
        context_length=1024,
        max_running_requests=8,
        chunked_prefill_size=256,
        max_total_tokens=16384,
        **options,
    )
    prompts = [[3 + number] * length for number, (length, _) in enumerate(lengths)]
    sampling = [{"max_new_tokens": count, "ignore_eos": True} for _, count in lengths]
    print("ready", flush=True)
    sys.stdin.readline()
    replies = [reply["meta_info"] for reply in engine.generate(input_ids=prompts, sampling_params=sampling)]
    counts = [(reply["prompt_tokens"], reply["completion_tokens"]) for reply in replies]
    print("tokens:", json.dumps(counts), flush=True)
    sys.stdin.readline()
    engine.shutdown()


if __name__ == "__main__":
    main()
