"""The steps that vLLM's own labels tell of, read here apart from khook's reader of them."""

import re
from typing import NamedTuple

LABEL = re.compile(r"execute_context_(\d+)\((\d+)\)_generation_(\d+)\((\d+)\)")
PHASES = {(True, False): "prefill", (False, True): "decode", (True, True): "mixed"}


class Step(NamedTuple):
    phase: str
    requests: int
    prefill_tokens: int
    decode_tokens: int


def steps_in(output: str) -> list[Step]:
    """Empty steps are left out."""
    return [
        Step(PHASES[prefill > 0, decode > 0], prompts + decoding, prefill, decode)
        for prompts, prefill, decoding, decode in (map(int, label) for label in LABEL.findall(output))
        if prefill or decode
    ]
