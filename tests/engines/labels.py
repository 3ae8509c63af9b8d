"""The steps that vLLM's own labels tell of, read here apart from khook's reader of them."""

import re
from collections import Counter
from typing import NamedTuple

LABEL = re.compile(r"execute_context_(\d+)\((\d+)\)_generation_(\d+)\((\d+)\)")
PHASES = {(True, False): "prefill", (False, True): "decode", (True, True): "mixed"}


class Step(NamedTuple):
    phase: str
    requests: int
    prefill_tokens: int
    decode_tokens: int


def steps_in(ranges: list[dict]) -> list[Step]:
    """Empty steps are left out."""
    steps: Counter[Step] = Counter()
    for row in ranges:
        if label := LABEL.fullmatch(row["path"]):
            prompts, prefill, decoding, decode = map(int, label.groups())
            if prefill or decode:
                steps[Step(PHASES[prefill > 0, decode > 0], prompts + decoding, prefill, decode)] += row["count"]
    return list(steps.elements())
