"""Writes data/tokenizer-classes.json: the tables by which AutoTokenizer chooses a class. Run it without mistral-common."""

import json
from pathlib import Path

import transformers
from transformers.convert_slow_tokenizer import SLOW_TO_FAST_CONVERTERS
from transformers.models.auto import tokenization_auto as auto

model_types = {}
for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items()):
    # None stands for a class that needs a package which is not installed.
    name = (name or "SentencePieceBackend").removesuffix("Fast").replace("TokenizersBackend", "PreTrainedTokenizerFast")
    model_types.setdefault(name, []).append(model_type)

classes = {}
for name in sorted({*dir(transformers), *SLOW_TO_FAST_CONVERTERS, *model_types} - {"AutoTokenizer", "PreTrainedTokenizer"}):
    found = name.endswith("Tokenizer") and auto.tokenizer_class_from_name(name)
    if found and found is not transformers.TokenizersBackend:
        classes[name] = found.__name__

tables = {
    "model_types": model_types,
    "overruling_types": sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS),
    "plain_models": [pattern.removesuffix("*") for pattern in auto.MODEL_IDS_TO_TOKENIZERS_BACKEND],
    "classes": classes,
}
path = Path(__file__).resolve().parents[3] / "data/tokenizer-classes.json"
path.write_text(json.dumps(tables) + "\n", encoding="utf-8")
