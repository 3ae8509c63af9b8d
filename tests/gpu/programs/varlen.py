"""Variable-length attention, eagerly and from a graph. It prints its lengths and a digest of its results."""

import hashlib
import itertools
import json
import random
import sys
import time

import torch

SIMULATED = "--simulated" in sys.argv
TOKENS, HEADS = (512, 2) if SIMULATED else (32768, 16)
SEQUENCES, CALLS = 12, 8
# About half a second.
SPIN_CYCLES = 1_000_000_000


def random_offsets(chance: random.Random) -> list[int]:
    return [0, *sorted(chance.sample(range(1, TOKENS), SEQUENCES - 1)), TOKENS]


def main() -> None:
    torch.manual_seed(0)
    chance = random.Random(0)
    sent = {way: [random_offsets(chance) for _ in range(CALLS)] for way in ("eager", "graph")}
    longest = max(b - a for each in sent["eager"] + sent["graph"] for a, b in itertools.pairwise(each))
    q, k, v = (torch.randn(TOKENS, HEADS, 128, dtype=torch.bfloat16, device="cuda") for _ in range(3))
    offsets = torch.tensor(sent["graph"][0], dtype=torch.int32).cuda()
    sources = {way: torch.tensor(lists, dtype=torch.int32).cuda() for way, lists in sent.items()}

    def attend() -> torch.Tensor:
        result: torch.Tensor = torch.ops.aten._flash_attention_forward(
            q, k, v, offsets, offsets, longest, longest, 0.0, True, False
        )[0]
        return result

    # The capture loads the kernel, which could otherwise wait for the GPU below.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = attend()
    results = [torch.empty_like(q) for _ in range(2 * CALLS)]
    spare = [torch.empty_like(q) for _ in range(2)]
    del spare
    torch.cuda.synchronize()

    # Everything is launched while the GPU spins, so each copy of the offsets must keep its place in the stream.
    torch.cuda._sleep(SPIN_CYCLES)
    start = time.perf_counter()
    for index in range(CALLS):
        offsets.copy_(sources["eager"][index])
        results[index].copy_(attend())
    for index in range(CALLS):
        offsets.copy_(sources["graph"][index])
        graph.replay()
        results[CALLS + index].copy_(replayed)
    launching = time.perf_counter() - start
    torch.cuda.synchronize()
    running = time.perf_counter() - start

    digest = hashlib.sha256()
    for result in results:
        digest.update(result.view(torch.int16).cpu().numpy().tobytes())
    print(json.dumps({**sent, "digest": digest.hexdigest(), "launching_s": launching, "running_s": running}))


if __name__ == "__main__":
    main()
