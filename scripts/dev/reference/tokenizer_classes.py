"""Writes data/tokenizer-classes.json: the tables by which AutoTokenizer chooses a class. Run it without mistral-common."""

import json
from pathlib import Path

from transformers.models.auto import tokenization_auto as auto

model_types = {}
for model_type, name in auto.TOKENIZER_MAPPING_NAMES.items():
    # None stands for a class that needs sentencepiece.
    name = (name or "SentencePieceBackend").removesuffix("Fast").replace("TokenizersBackend", "PreTrainedTokenizerFast")
    model_types.setdefault(name, []).append(model_type)

tables = {
    "model_types": model_types,
    "overruling_types": sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS),
    "plain_models": [pattern.removesuffix("*") for pattern in auto.MODEL_IDS_TO_TOKENIZERS_BACKEND],
}
path = Path(__file__).resolve().parents[3] / "data/tokenizer-classes.json"
path.write_text(json.dumps(tables) + "\n", encoding="utf-8")
