"""Models for the engines: a configuration and a tokenizer, with no weights. Engines load them with a dummy format.

Simulated kernels touch no memory, so a real model's sizes cost none. As a command, it prints a model's folder:

    python3 -m tests.engines.models llama-8b
"""

import argparse
import json
from pathlib import Path

from tests.support.harness import setup_variable

WORDS = 1024

TINY_DENSE = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "dtype": "bfloat16",
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "vocab_size": WORDS,
    "max_position_embeddings": 2048,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
TINY_MOE = TINY_DENSE | {
    "architectures": ["Qwen3MoeForCausalLM"],
    "model_type": "qwen3_moe",
    "num_experts": 8,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 128,
    "norm_topk_prob": True,
}
LLAMA_8B = TINY_DENSE | {
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
}
QWEN3_30B = TINY_MOE | {
    "num_hidden_layers": 48,
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "vocab_size": 151936,
    "max_position_embeddings": 8192,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 768,
}
MODELS = {
    "tiny-dense": TINY_DENSE,
    "tiny-moe": TINY_MOE,
    "llama-8b": LLAMA_8B,
    "qwen3-30b": QWEN3_30B,
    "llama-80-layers": LLAMA_8B | {"num_hidden_layers": 80},
}

# Token N is the word "wN".
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "model": {"type": "WordLevel", "unk_token": "w0", "vocab": {f"w{token}": token for token in range(WORDS)}},
}
TOKENIZER_CONFIG = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "w1", "eos_token": "w2"}


def folder_of(name: str) -> Path:
    """Write the model into the cache. Its path stays the same, since an engine's compile cache is keyed by it."""
    folder = Path(setup_variable("CACHE")) / "models" / name
    folder.mkdir(parents=True, exist_ok=True)
    files = {"config.json": MODELS[name], "tokenizer.json": TOKENIZER, "tokenizer_config.json": TOKENIZER_CONFIG}
    for file, contents in files.items():
        path, text = folder / file, json.dumps(contents)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes a model that has no weights, and prints its folder.")
    parser.add_argument("name", choices=MODELS)
    print(folder_of(parser.parse_args().name))


if __name__ == "__main__":
    main()
