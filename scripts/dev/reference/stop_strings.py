"""Stores where Python's stop_strings end a text, and what SmolLM2 generates with them and with a processor of ours.

Run from the project's root: python scripts/dev/reference/stop_strings.py
"""

import json
from pathlib import Path

import torch
import transformers

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "The tide, the tides. 潮🚣 é\n\nStop: the end"
STRINGS = ["tide", "he t", " the", "e", "潮", "🚣 é", "\n\nS", "des. ", "absent"]


def endings(folder):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(f"tests/fixtures/tokens/{folder}")
    ids = tokenizer(TEXT, add_special_tokens=False)["input_ids"]
    found = {}
    for string in STRINGS:
        stops = transformers.StopStringCriteria(tokenizer, string)
        found[string] = [end for end in range(1, len(ids) + 1) if stops(torch.tensor([ids[:end]]), None)[0]]
    return {"ids": ids, "endings": found}


def forbid_last(input_ids, scores):
    """No token of the last four may come again."""
    return scores.scatter(1, input_ids[:, -4:], -torch.inf)


tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2, padding_side="left")
model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
inputs = tokenizer(["One, two, three,", "1, 2, 3, 4, 5,"], padding=True, return_tensors="pt")
run = lambda **options: model.generate(**inputs, max_new_tokens=9, tokenizer=tokenizer, **options).tolist()
stored = {
    "tokenizers": {folder: endings(folder) for folder in ["bytelevel", "sentencepiece"]},
    "inputs": {name: rows.tolist() for name, rows in inputs.items()},
    "stopped": run(stop_strings=["six", "7"]),
    "stopped_without_eos": run(stop_strings=["six", "7"], eos_token_id=None),
    "processed": run(logits_processor=[forbid_last]),
}
Path("tests/fixtures/model/stop_strings.json").write_text(json.dumps(stored, ensure_ascii=False) + "\n")
