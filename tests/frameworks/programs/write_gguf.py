"""write_gguf.py PATH: a random Llama of four layers with no tokenizer, which is enough for llama-bench."""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS, KEY_HEADS, LAYERS, VOCABULARY = 1024, 3584, 8, 2, 4, 8192
HEAD = WIDTH // HEADS
Q4, Q8 = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0
LAYER = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (HEAD * KEY_HEADS, WIDTH),
    "attn_v": (HEAD * KEY_HEADS, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(4096)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN)
writer.add_block_count(LAYERS)
writer.add_head_count(HEADS)
writer.add_head_count_kv(KEY_HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(VOCABULARY)
writer.add_rope_dimension_count(HEAD)
writer.add_tokenizer_model("none")

matrices = {"token_embd": ((VOCABULARY, WIDTH), Q4), "output": ((VOCABULARY, WIDTH), Q8)}
norms = ["output_norm"]
for layer in range(LAYERS):
    matrices |= {f"blk.{layer}.{name}": (shape, Q4) for name, shape in LAYER.items()}
    norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]

random = np.random.default_rng(0)
for name, (shape, kind) in matrices.items():
    weights = 0.02 * random.standard_normal(shape, np.float32)
    writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
for name in norms:
    writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
