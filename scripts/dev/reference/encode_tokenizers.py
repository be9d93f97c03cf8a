"""Trains the small tokenizers in tests/fixtures/tokens/, one of each kind, on the text below."""

import json
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

FOLDER = Path(__file__).resolve().parents[3] / "tests/fixtures/tokens"
TEXT = """The harbour master reads the tide table at six, and the boats leave at seven.
"Don't wait for the ferry," she says. "It's late, they're slow, and we've no time. I'm sure you'll see."
A bowline holds, a reef knot slips; the sailor ties one, then the other, then the first again.
In 1999 there were 12 boats, in 2024 there were 120, and the fee rose by 3.5% to 1,250.
Le café du port ouvre tôt. Die Straße zum Hafen ist naß. Привет, море! Η θάλασσα είναι ήσυχη.
你好，世界！海上的船，港口的灯。こんにちは、海。
def tide(port):
    if port == "Oban":
        return {"high": 6, "low": 12}  # hours
    return None
<b>one</b> <b>two</b> <i>three</i>    four     five ... six!!! seven???
""".splitlines() * 2


def sentencepiece():
    """Llama 2's kind: BPE over characters, with a token for each byte to fall back on."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    special = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    trainer = trainers.BpeTrainer(vocab_size=640, special_tokens=special, max_token_length=8, show_progress=False)
    tokenizer.train_from_iterator(TEXT, trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return tokenizer, {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>",
                       "unk_token": "<unk>", "pad_token": "</s>", "padding_side": "left"}


def bytelevel():
    """RoBERTa's kind: BPE over bytes, with trimmed offsets."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=600, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
                                  initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(TEXT, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer, {"tokenizer_class": "RobertaTokenizer", "model_max_length": 24}


def wordpiece():
    """BERT's kind."""
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator(
        TEXT, trainers.WordPieceTrainer(vocab_size=350, special_tokens=special, show_progress=False)
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 2), ("[SEP]", 3)]
    )
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer, {"tokenizer_class": "BertTokenizer", "model_max_length": 24}


for make in (sentencepiece, bytelevel, wordpiece):
    tokenizer, config = make()
    definition = json.loads(tokenizer.to_str())
    # The trainer can only reserve the byte tokens as special ones. In a real file they are ordinary.
    definition["added_tokens"] = [t for t in definition["added_tokens"] if not t["content"].startswith("<0x")]
    folder = FOLDER / make.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in (("tokenizer.json", definition), ("tokenizer_config.json", config)):
        (folder / name).write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")
