"""Writes a Llama-shaped model with SmolLM2's kind of tokenizer as a GGUF, for llama.cpp and Ollama to run.

python scripts/dev/reference/gguf_model.py FOLDER OUT.gguf [--type F16|Q8_0]
"""

import argparse
import json
from pathlib import Path

import gguf
import numpy

FILE_TYPES = {"F16": gguf.LlamaFileType.MOSTLY_F16, "Q8_0": gguf.LlamaFileType.MOSTLY_Q8_0}
Key = gguf.Keys

# GGUF's key for each number in config.json.
SIZES = {
    "vocab_size": Key.LLM.VOCAB_SIZE,
    "max_position_embeddings": Key.LLM.CONTEXT_LENGTH,
    "hidden_size": Key.LLM.EMBEDDING_LENGTH,
    "intermediate_size": Key.LLM.FEED_FORWARD_LENGTH,
    "num_hidden_layers": Key.LLM.BLOCK_COUNT,
    "num_attention_heads": Key.Attention.HEAD_COUNT,
    "num_key_value_heads": Key.Attention.HEAD_COUNT_KV,
    "head_dim": Key.Rope.DIMENSION_COUNT,
}
FACTORS = {"rope_theta": Key.Rope.FREQ_BASE, "rms_norm_eps": Key.Attention.LAYERNORM_RMS_EPS}


def describe_network(writer, config):
    for name, key in SIZES.items():
        writer.add_uint32(key.format(arch="llama"), config[name])
    for name, key in FACTORS.items():
        writer.add_float32(key.format(arch="llama"), config[name])


def describe_tokenizer(writer, folder):
    definition = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = definition["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in definition["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)
    # The merges, the IDs of the special tokens, and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def read_tensors(path):
    """Each bf16 tensor as float32. numpy has no bf16, and importing torch takes longer than all the rest."""
    data = numpy.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(bytes(data[8:start]))
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} has type {entry['dtype']}. Use weights in BF16.")
        first, last = entry["data_offsets"]
        upper_halves = data[start + first : start + last].view(numpy.uint16)
        yield name, (upper_halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def pair_neighbours(matrix, head_size):
    """transformers rotates a head's number i with number i + size / 2, and llama.cpp with number i + 1."""
    halves = matrix.reshape(-1, 2, head_size // 2, matrix.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(matrix.shape)


def add_weights(writer, folder, config, matrix_type):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in read_tensors(folder / "model.safetensors"):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            values = pair_neighbours(values, config["head_dim"])
        kind = matrix_type if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output")
    parser.add_argument("--type", choices=FILE_TYPES, default="F16")
    arguments = parser.parse_args()
    config = json.loads((arguments.folder / "config.json").read_bytes())
    config.setdefault("head_dim", config["hidden_size"] // config["num_attention_heads"])

    writer = gguf.GGUFWriter(arguments.output, "llama")
    writer.add_file_type(FILE_TYPES[arguments.type])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    describe_network(writer, config)
    describe_tokenizer(writer, arguments.folder)
    add_weights(writer, arguments.folder, config, gguf.GGMLQuantizationType[arguments.type])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
