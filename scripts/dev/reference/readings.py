"""Writes tests/fixtures/tokens/readings.jsonl: what AutoTokenizer makes of the small tokenizers under each class.

It also writes the three small .model files beside it.
"""

import base64
import io
import json
import shutil
import tempfile
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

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
    case("Phi-2 as published", "bytelevel", of("CodeGenTokenizer"), {"model_type": "phi"}),
    case("Code Llama", "sentencepiece", of("CodeLlamaTokenizer", add_eos_token=True), {"model_type": "llama"}),
    case("BART", "bytelevel", of("BartTokenizer", add_prefix_space=True)),
    case("BERT", "wordpiece", of("BertTokenizer", do_lower_case=False)),
    case("DistilBERT", "wordpiece", {}, {"model_type": "distilbert"}),
    case("a class that Python lacks", "bytelevel", of("HarbourTokenizer", **ENDS)),
    case("InternLM2's own code", "sentencepiece", of("InternLM2Tokenizer", auto_map={"AutoTokenizer": ["a.B", None]}),
         {"model_type": "internlm2"}),
    case("tokenizer.model, Llama", "bpe.model", of("LlamaTokenizer", add_bos_token=True)),
    case("tokenizer.model, listed extras", "bpe.model", of("LlamaTokenizer", additional_special_tokens=["<extra>"])),
    case("tokenizer.model, older files", "bpe.model", of("LlamaTokenizer", legacy=True), added_tokens={"<listed>": 900},
         special_tokens_map={"pad_token": "<pad>"}),
    case("tokenizer.model, Code Llama", "bpe.model", of("CodeLlamaTokenizer")),
    case("tokenizer.model, Gemma", "bpe.model", of("GemmaTokenizer", add_bos_token=True)),
    case("tokenizer.model, Mistral", "bpe.model", of("LlamaTokenizer", add_bos_token=True, added_tokens_decoder={
        "3": {"content": "<extra>", **FLAGS, "special": True}}), {"model_type": "mistral"}),
    case("tokenizer.model, Unigram", "unigram.model", of("PreTrainedTokenizerFast")),
    case("tokenizer.model, T5", "unigram.model", of("T5Tokenizer", extra_ids=3)),
    case("tokenizer.model, XLM-R", "unigram.model", of("XLMRobertaTokenizer")),
    case("tiktoken", "tiktoken.model", of("PreTrainedTokenizerFast", **ENDS, add_bos_token=True, added_tokens_decoder={
        "700": {"content": "<s>", **FLAGS, "special": True}, "702": {"content": "<left>", **FLAGS, "lstrip": True}})),
    case("tiktoken, with a class", "tiktoken.model", of("Qwen2Tokenizer", additional_special_tokens=["<extra>"])),
]
SENTENCES = [
    "the tide is low and the boats lie in the harbour", "She's late, they're early: 120 boats sailed in 1999.",
    "the  ferry leaves when the tide turns (tide tables are posted)", "你好 café, naïve fishermen mend their nets",
]


def write_vocabularies():
    """Small files in the other formats. The Unigram has a normalizer of its own, since the usual one is large."""
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        rules.write("65 301\tE9\nA\t20\n")
        rules.flush()
        for name, settings in {
            "bpe": {"vocab_size": 380, "byte_fallback": True, "normalization_rule_name": "identity"},
            "unigram": {"vocab_size": 70, "normalization_rule_tsv": rules.name},
        }.items():
            model = io.BytesIO()
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(SENTENCES), model_writer=model, model_type=name, hard_vocab_limit=False,
                control_symbols=["<left>"], user_defined_symbols=["<only>"], minloglevel=2, **settings,
            )
            proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
            proto.normalizer_spec.ClearField("normalization_rule_tsv")
            (FOLDER / f"{name}.model").write_bytes(proto.SerializeToString())
    byte_of = {char: byte for byte, char in bytes_to_unicode().items()}
    merges = json.loads((FOLDER / "bytelevel/tokenizer.json").read_text(encoding="utf-8"))["model"]["merges"]
    tokens = dict.fromkeys([*byte_of, *map("".join, merges)])
    lines = (f"{base64.b64encode(bytes(map(byte_of.get, token))).decode()} {rank}\n" for rank, token in enumerate(tokens))
    (FOLDER / "tiktoken.model").write_text("".join(lines))


def write(folder, base, joined, files):
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value), encoding="utf-8")
    if base.endswith(".model"):
        shutil.copy(FOLDER / base, folder / "tokenizer.model")
        return
    definition = json.loads((FOLDER / base / "tokenizer.json").read_text(encoding="utf-8"))
    if joined:
        merges = "".join(f"{left} {right}\n" for left, right in definition["model"]["merges"])
        (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", encoding="utf-8")
    own = {"vocab.json": definition["model"]["vocab"]} if joined else {"tokenizer.json": definition}
    for name, value in own.items():
        (folder / name).write_text(json.dumps(value), encoding="utf-8")


write_vocabularies()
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
