"""The steps that the engines' own labels tell of, read here apart from khook's reader of them."""

import re
from typing import NamedTuple

VLLM_LABEL = re.compile(r"execute_context_(\d+)\((\d+)\)_generation_(\d+)\((\d+)\)")
SGLANG_LABEL = re.compile(r"step\[(?:DECODE bs=(\d+)|EXTEND bs=(\d+) toks=(\d+))\]")
PHASES = {(True, False): "prefill", (False, True): "decode", (True, True): "mixed"}


class Step(NamedTuple):
    phase: str
    requests: int
    prefill_tokens: int
    decode_tokens: int


def vllm_steps(output: str) -> list[Step]:
    """Empty steps are left out."""
    return [
        Step(PHASES[prefill > 0, decode > 0], prompts + decoding, prefill, decode)
        for prompts, prefill, decoding, decode in (map(int, label) for label in VLLM_LABEL.findall(output))
        if prefill or decode
    ]


def sglang_steps(output: str) -> list[Step]:
    return [
        Step("decode", int(decoding), 0, int(decoding)) if decoding else Step("prefill", int(prompts), int(tokens), 0)
        for decoding, prompts, tokens in SGLANG_LABEL.findall(output)
    ]


STEPS_OF = {"vllm": vllm_steps, "sglang": sglang_steps}
