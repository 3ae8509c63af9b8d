"""`khook export flashinfer-bench`. tests/engines/test_values.py gives the files to FlashInfer-Bench itself."""

import ast
import json
import struct
import subprocess

import pytest

from tests.support.samples import Sampled, batch, dense, experts, paged_attention, routing
from tests.support.traces import HOSTILE_NAMES


def read_tensor(folder, source):
    contents = (folder / source["path"]).read_bytes()
    (length,) = struct.unpack_from("<Q", contents)
    first, end = json.loads(contents[8 : 8 + length])[source["tensor_key"]]["data_offsets"]
    return [number for (number,) in struct.iter_unpack("<i", contents[8 + length :][first:end])]


@pytest.fixture
def export(khook, tmp_path):
    """Gives the one definition, and of each workload the axes and the tensors that have contents."""

    def run(recording):
        folder = tmp_path / "traces"
        khook("export", "flashinfer-bench", recording.write(tmp_path / "a.khook"), "-o", folder)
        (path,) = folder.glob("definitions/*/*.json")
        definition = json.loads(path.read_text())
        ast.parse(definition["reference"])
        workloads = []
        for line in (folder / "workloads" / path.parent.name / f"{path.stem}.jsonl").read_text().splitlines():
            workload = json.loads(line)["workload"]
            stored = {name: source for name, source in workload["inputs"].items() if source["type"] == "safetensors"}
            workloads.append(workload["axes"] | {name: read_tensor(folder, source) for name, source in stored.items()})
        return definition, workloads

    return run


def test_each_sample_of_attention_is_a_workload(export):
    recording = Sampled()
    samples = (1000, batch([1, 9], [17, 40])), (2000, batch([5, 5], [5, 32]))
    recording.call("_vllm_fa3_C::fwd", paged_attention(10, 2), *samples)
    definition, (first, second) = export(recording)
    assert definition["op_type"] == "gqa_paged" and "contents:sampled" in definition["tags"]
    assert (first["qo_indptr"], first["kv_indptr"], first["kv_last_page_len"]) == ([0, 1, 10], [0, 2, 5], [1, 8])
    assert (second["qo_indptr"], second["kv_indptr"], second["kv_last_page_len"]) == ([0, 5, 10], [0, 1, 3], [5, 16])
    assert len(set(first["kv_indices"])) == 5 and max(first["kv_indices"]) < first["num_pages"]


def test_without_samples_the_contents_are_made_up_and_say_so(export):
    recording = Sampled()
    recording.call("_vllm_fa3_C::fwd", paged_attention(10, 2))
    definition, (workload,) = export(recording)
    assert "contents:made-up" in definition["tags"] and workload["qo_indptr"][-1] == 10


def test_routing_becomes_an_expert_for_each_row(export):
    recording = Sampled()
    chosen = [0, 3, 3, 7, 0, 3]
    recording.call("fused_moe_kernel", experts(3), (1000, routing(chosen)), source="triton")
    definition, (workload,) = export(recording)
    assert (definition["op_type"], workload["expert_ids"]) == ("grouped_gemm", chosen)


def test_the_size_that_moves_is_the_variable_axis(export):
    recording = Sampled()
    for rows in (8, 300):
        recording.call("aten::mm", {"self": dense(rows, 64), "mat2": dense(64, 128)}, outputs=[dense(rows, 128)])
    definition, workloads = export(recording)
    assert [axis for axis, kind in definition["axes"].items() if kind["type"] == "var"] == ["M"]
    assert sorted(workload["M"] for workload in workloads) == [8, 300]


def test_a_product_of_cublas_keeps_its_layout_and_its_factors(sim, khook, tmp_path):
    server = sim.run("documented_server", stdin=subprocess.DEVNULL)
    khook("export", "flashinfer-bench", server.folder, "-o", tmp_path / "traces")
    (path,) = tmp_path.glob("traces/definitions/gemm/*.json")
    definition = json.loads(path.read_text())
    shapes = {name: operand["shape"] for name, operand in definition["inputs"].items()}
    assert shapes == {"A": ["K", "M"], "B": ["N", "K"], "C": ["N", "M"], "alpha": None, "beta": None}
    assert definition["outputs"]["D"] == {"shape": ["M", "N"], "dtype": "float32"}


def test_what_the_format_cannot_hold_is_named_and_writes_nothing(khook, tmp_path):
    recording = Sampled()
    for name in HOSTILE_NAMES[:10]:
        recording.call(f"aten::{name}".encode(errors="surrogateescape"), {"self": dense(8)}, outputs=[dense(8)])
    path = recording.write(tmp_path / "a.khook")
    result = khook("export", "flashinfer-bench", path, "-o", tmp_path / "traces", status=1)
    assert "left out: " in result.stdout and "nothing was written" in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_it_needs_a_folder(khook):
    assert "-o FOLDER" in khook("export", "flashinfer-bench", status=2).stderr
