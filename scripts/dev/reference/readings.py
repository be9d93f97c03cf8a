"""Writes tests/fixtures/tokens/readings.jsonl: what AutoTokenizer makes of the small tokenizers under each class."""

import json
import tempfile
from pathlib import Path

from transformers import AutoTokenizer

FOLDER = Path(__file__).resolve().parents[3] / "tests/fixtures/tokens"
TEXTS = [
    "the tide", " the  boats\n\n120 1999", "<s>the tide</s> the<s>\nboats</s>", "She'S late, they're e\u0301 é 你好 😀",
    "a <left> b <only> the <extra> <listed>c <mask> <unk> <pad>", "n\u0303a the\u0301 (tide)\r\n\r\n  ", "",
]
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": False}
ENDS = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}


def case(name, base, config, model=None, joined=False, **others):
    """`joined` has vocab.json and merges.txt in place of tokenizer.json. `others` are further JSON files."""
    files = {"tokenizer_config.json": config, **{f"{file}.json": value for file, value in others.items()}}
    if model:
        files["config.json"] = model
    return {"name": name, "base": base, "joined": joined, "files": files}


def of(tokenizer_class, **settings):
    return {"tokenizer_class": tokenizer_class, **settings}


LISTED = {"added_tokens_decoder": {
    "2": {"content": "</s>", **FLAGS, "rstrip": True, "special": True},
    "900": {"content": "<listed>", **FLAGS},
    "800": {"content": "<left>", **FLAGS, "lstrip": True},
}}
CASES = [
    case("Llama 2", "sentencepiece", of("LlamaTokenizer", legacy=False), {"model_type": "llama"}),
    case("Llama 2, legacy", "sentencepiece", of("LlamaTokenizerFast", legacy=True, add_eos_token=True)),
    case("Llama 2, no prefix", "sentencepiece", of("LlamaTokenizer", add_prefix_space=False)),
    case("Llama 2, listed tokens", "sentencepiece", of("LlamaTokenizer", **LISTED)),
    case("Llama 3", "bytelevel", of("PreTrainedTokenizerFast", **ENDS), {"model_type": "llama"}),
    case("Mistral", "sentencepiece", of("LlamaTokenizer", **ENDS), {"model_type": "mistral"}),
    case("Phi-3", "sentencepiece", of("LlamaTokenizer", **LISTED, padding_side="left"), {"model_type": "phi3"}),
    case("Phi-2", "bytelevel", {}, {"model_type": "phi"}),
    case("Gemma", "sentencepiece", of("GemmaTokenizer"), {"model_type": "gemma3_text"}),
    case("Qwen", "bytelevel", of("Qwen2Tokenizer", **LISTED, **ENDS), {"model_type": "qwen3"}),
    case("Qwen3.5", "bytelevel", of("Qwen2Tokenizer"), {"model_type": "qwen3_5"}),
    case("DeepSeek V3", "bytelevel", of("LlamaTokenizerFast"), {"model_type": "deepseek_v3"}),
    case("DeepSeek R1 on Qwen", "bytelevel", of("LlamaTokenizerFast"), {"model_type": "qwen2"}),
    case("gpt-oss", "bytelevel", of("PreTrainedTokenizerFast"), {"model_type": "gpt_oss"}),
    case("GLM", "bytelevel", of("PreTrainedTokenizer", padding_side="left"), {"model_type": "glm4"}),
    case("SmolLM", "bytelevel", of("GPT2Tokenizer", add_prefix_space=True), {"model_type": "llama"}),
    case("Granite", "bytelevel", of("GPT2Tokenizer"), {"model_type": "granite"}),
    case("Cohere", "bytelevel", of("CohereTokenizerFast"), {"model_type": "cohere2"}),
    case("OLMo", "bytelevel", of("GPTNeoXTokenizer", add_bos_token=True), {"model_type": "olmo"}),
    case("OLMo 2", "bytelevel", of("GPT2Tokenizer"), {"model_type": "olmo2"}),
    case("no class", "sentencepiece", {}, {"model_type": "llama"}),
    case("class in config.json", "sentencepiece", {}, {"model_type": "llama", "tokenizer_class": "LlamaTokenizer"}),
    case("older files", "bytelevel", of("GPT2Tokenizer", additional_special_tokens=["<extra>"]),
         added_tokens={"<only>": 600}, special_tokens_map={"pad_token": {"content": "<left>", **FLAGS, "lstrip": True}}),
    case("vocab.json, GPT-2", "bytelevel", of("GPT2Tokenizer", **ENDS, add_bos_token=True), joined=True,
         added_tokens={"<only>": 600}),
    case("vocab.json, Qwen", "bytelevel", of("Qwen2Tokenizer", **LISTED), {"model_type": "qwen2"}, joined=True),
]


def write(folder, base, joined, files):
    definition = json.loads((FOLDER / base / "tokenizer.json").read_text(encoding="utf-8"))
    if joined:
        merges = "".join(f"{left} {right}\n" for left, right in definition["model"]["merges"])
        (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", encoding="utf-8")
    own = {"vocab.json": definition["model"]["vocab"]} if joined else {"tokenizer.json": definition}
    for name, value in {**own, **files}.items():
        (folder / name).write_text(json.dumps(value), encoding="utf-8")


with open(FOLDER / "readings.jsonl", "w", encoding="utf-8") as out:
    out.write(json.dumps(TEXTS) + "\n")
    for entry in CASES:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), entry["base"], entry["joined"], entry["files"])
            tokenizer = AutoTokenizer.from_pretrained(folder)
        ids = tokenizer(TEXTS)["input_ids"]
        expected = {
            "ids": ids,
            "decoded": tokenizer.decode(ids, skip_special_tokens=True),
            "padding_side": tokenizer.padding_side,
            "special_tokens": tokenizer.special_tokens_map,
        }
        out.write(json.dumps({**entry, "expected": expected}, ensure_ascii=False, separators=(",", ":")) + "\n")
