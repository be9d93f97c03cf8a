"""Saves the tokens that real trainers make of a dataset, as users would, for `audit --against`.

python scripts/dev/reference/trl_tokens.py DATA.jsonl MODEL_FOLDER OUT_FOLDER
"""

import sys
from pathlib import Path

from datasets import Dataset, load_dataset
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

data, folder, out = sys.argv[1], sys.argv[2], Path(sys.argv[3])
tokenizer = AutoTokenizer.from_pretrained(folder)
rows = load_dataset("json", data_files=data, split="train", cache_dir=out / "cache")
sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))


def prepared(**settings):
    config = SFTConfig(str(out), use_cpu=True, bf16=False, **settings)
    return SFTTrainer(model, config, train_dataset=rows, processing_class=tokenizer).train_dataset


default = prepared()
default.to_json(out / "default.jsonl")
prepared(assistant_only_loss=True).to_parquet(out / "assistant.parquet")

# The usual mend for a model with no pad token. This collator then masks every stop token as padding.
tokenizer.pad_token = tokenizer.eos_token
batch = DataCollatorForLanguageModeling(tokenizer, mlm=False)([{"input_ids": ids} for ids in default["input_ids"]])
Dataset.from_dict({name: column.tolist() for name, column in batch.items()}).to_json(out / "collated.jsonl")
