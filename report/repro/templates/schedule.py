"""Plans a call of FlashAttention 3 ahead, as the application did."""

from __future__ import annotations

from typing import Any

import torch


def schedule(name: str, arguments: dict[str, Any]) -> Any:
    """The plan follows from the lengths, and its layout is the library's own, so the library must make it."""
    q, k, v, new_keys = (arguments[key] for key in ("q", "k", "v", "k_new"))
    offsets, lengths, table = (arguments[key] for key in ("cu_seqlens_q", "seqused_k", "page_table"))
    room = k.shape[1] * (1 if table is None else table.shape[1])
    known = {
        **arguments,
        "batch_size": q.shape[0] if offsets is None else len(offsets) - 1,
        "max_seqlen_q": arguments["max_seqlen_q"] or q.shape[1],
        "max_seqlen_k": arguments["max_seqlen_k"] or room,
        "max_seqlen_k_new": 0 if new_keys is None else new_keys.shape[1],
        "num_heads": q.shape[-2],
        "num_heads_k": k.shape[-2],
        "headdim": q.shape[-1],
        "headdim_v": v.shape[-1],
        "qkv_dtype": q.dtype,
        "seqused_k": arguments["cu_seqlens_k"].diff() if lengths is None else lengths,
        "page_size": None if table is None else k.shape[1],
        "has_softcap": arguments["softcap"] > 0,
    }
    planner = getattr(torch.ops, name.partition("::")[0]).get_scheduler_metadata.default
    return planner(*(known.get(parameter.name, parameter.default_value) for parameter in planner._schema.arguments))
