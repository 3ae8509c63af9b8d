"""Loads exports with FlashInfer-Bench's own classes, and runs every workload's reference on the CPU: FOLDER...

Paged attention is also set against PyTorch's. It prints each definition's kind, tags and number of workloads.
"""

import json
import sys

import torch
from flashinfer_bench import TraceSet
from flashinfer_bench.bench.utils import gen_inputs, load_safetensors


def check_attention(output, q, k_cache, v_cache, qo_indptr, kv_indptr, kv_indices, kv_last_page_len, sm_scale):
    """The last query of a causal sequence sees all its keys."""
    for sequence, last in enumerate(qo_indptr[1:] - 1):
        pages = kv_indices[kv_indptr[sequence] : kv_indptr[sequence + 1]]
        length = (len(pages) - 1) * k_cache.shape[1] + kv_last_page_len[sequence]
        k, v = (torch.cat(list(cache[pages]))[:length].transpose(0, 1).float() for cache in (k_cache, v_cache))
        expected = torch.nn.functional.scaled_dot_product_attention(
            q[last, :, None].float(), k, v, scale=sm_scale, enable_gqa=True
        )
        torch.testing.assert_close(output[last].float(), expected[:, 0], atol=0.02, rtol=0.02)


def run_workload(traces, definition, workload):
    inputs = gen_inputs(definition, workload, "cpu", load_safetensors(definition, workload, traces.root))
    assert definition.get_axes_values_from_inputs(inputs) == workload.axes
    reference = {}
    exec(definition.reference, reference)
    outputs = reference["run"](*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    assert [list(output.shape) for output in outputs] == definition.get_output_shapes(workload.axes), definition.name
    assert [output.dtype for output in outputs] == definition.torch_output_dtypes, definition.name
    if definition.op_type == "gqa_paged":
        check_attention(*outputs, *inputs)


def main():
    found = []
    for traces in map(TraceSet.from_path, sys.argv[1:]):
        for name, definition in traces.definitions.items():
            for trace in traces.workloads[name]:
                run_workload(traces, definition, trace.workload)
            found.append({"kind": definition.op_type, "tags": definition.tags, "count": len(traces.workloads[name])})
    print(json.dumps(found))


if __name__ == "__main__":
    main()
