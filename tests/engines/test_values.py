"""vLLM with KHOOK_VALUES=on: its samples, the reproducers of its heaviest families, and its export."""

import json
import struct
import subprocess

import pytest

from tests.engines.jobs import ENGINE, PROGRAMS, Server
from tests.engines.models import MODELS
from tests.engines.traffic import DEADLINE_S, Tokens, prompt_of
from tests.support.harness import Simulator, run_khook

# One at a time, so that the length of every call is known. A prompt is a call outside graphs, and the rest are replays.
REQUESTS = [Tokens(150, 4), Tokens(33, 3), Tokens(201, 5)]
SMALL = "--max-num-seqs 8 --max-num-batched-tokens 256"
TRITON = "--attention-backend TRITON_ATTN"
JOBS = {
    name: Server("vllm", model, requests=REQUESTS, flags=f"{SMALL} {flags}", clients=1, settings={"KHOOK_VALUES": "on"})
    for name, model, flags in [("dense", "tiny-dense", ""), ("moe", "tiny-moe", ""), ("triton", "tiny-dense", TRITON)]
}
EXPERTS = "fused_moe_kernel"

pytestmark = [
    pytest.mark.timeout(2 * DEADLINE_S),
    pytest.mark.parametrize("outcome", JOBS.values(), ids=JOBS, indirect=True),
]


def attention_of(job):
    """Its name, and those of its queries' offsets and its keys' lengths."""
    if TRITON in job.flags:
        return "kernel_unified_attention", "query_start_len_ptr", "seq_lens_ptr"
    return "_vllm_fa3_C::fwd", "cu_seqlens_q", "seqused_k"


def test_sampled_lengths_are_those_of_the_requests(outcome):
    """The simulated GPU runs no kernel, so only what the engine copies from the host is right: the lengths."""
    attention, offsets, lengths = attention_of(outcome.job)
    operators = outcome.since_warm("export", "shapes")["operators"]
    samples = [sample for row in operators if row["name"] == attention for sample in row.get("samples", [])]
    model = MODELS[outcome.job.model]
    found = set()
    for sample in samples:
        queries, keys = sample["values"][offsets][1], sample["values"][lengths][0]
        found.add((queries, keys, sample["in_graph"]))
        pairs = queries * keys - queries * (queries - 1) // 2
        assert sample["flops"] == 4 * model["num_attention_heads"] * model["head_dim"] * pairs
    prefills = {(request.prompt, request.prompt, False) for request in REQUESTS}
    decodes = {(1, request.prompt + step, True) for request in REQUESTS for step in range(1, request.output)}
    assert found == prefills | decodes


def spellings_of(tokens):
    """As integers of both widths, and as JSON with its spaces taken out."""
    packed = [struct.pack(f"<{len(tokens)}{width}", *tokens) for width in "iq"]
    return [*packed, ",".join(map(str, tokens)).encode()]


def files_with(folder, tokens):
    def holds_them(contents):
        forms = contents, b"".join(contents.split())
        return any(spelling in form for spelling in spellings_of(tokens) for form in forms)

    return {path.suffix for path in folder.rglob("*") if path.is_file() and holds_them(path.read_bytes())}


def test_no_file_has_a_piece_of_a_prompt(outcome):
    """The vocabulary is small, so a single id could be any length. The same search does find what was sampled."""
    folder = outcome.run.folder
    for number, request in enumerate(REQUESTS):
        prompt = prompt_of(number, request.prompt)
        for start in range(0, len(prompt) - 4, 16):
            assert files_with(folder, prompt[start : start + 4]) == set()
    assert files_with(folder, [0, REQUESTS[2].prompt]) >= {".values", ".json"}


def test_the_heaviest_families_run_or_are_refused_with_a_reason(outcome, tmp_path):
    folder = outcome.run.folder
    families = json.loads(run_khook("report", folder, "--phase=steps", "--by=family", "--format=json").stdout)["rows"]
    heaviest = [row["id"] for row in families if row["id"]][:20]
    attention, *_ = attention_of(outcome.job)
    own = {row["id"] for row in families if row["name"] == attention}
    command = "khook", "bench", *heaviest, *own, "--from", folder, "--repeat=1", "--format=json"
    run = Simulator(tmp_path).start(ENGINE, "vllm", *command, khook=False)
    run.finish()
    results = json.loads(run.stdout)
    rows = results["rows"]
    for row in rows:
        if row["status"] == "ok":
            assert row["fidelity"].startswith("same"), row
        else:
            assert row["status"] == "no reproducer" and "addresses" in row["message"], row
    ran = {row["name"]: row["contents"] for row in rows if row["status"] == "ok"}
    assert ran[attention] == "sampled"
    assert (EXPERTS in ran) == ("moe" in outcome.job.model)
    covered = {row["phase"]: row["covered_share"] for row in results["families"] if row["id"] in own}
    assert covered == {"prefill": 1, "decode": 1}


def test_flashinfer_bench_loads_the_export(outcome, tmp_path):
    run_khook("export", "flashinfer-bench", outcome.run.folder, "-o", tmp_path)
    command = [ENGINE, "vllm", "python", PROGRAMS / "flashinfer_bench_load.py", tmp_path]
    loaded = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    assert {"gemm", "gqa_paged"} <= {definition["kind"] for definition in loaded}
    assert all("contents:sampled" in definition["tags"] for definition in loaded if definition["kind"] == "gqa_paged")
