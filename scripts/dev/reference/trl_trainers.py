"""Gives files to TRL's own trainers, on a tiny random model. Prints one line of JSON, with a result for each job.

A job is `KIND FILE MODEL_FOLDER`. `dpo` and `sft` give the rows that the trainer prepares, and `step` trains once.
In place of KIND, a JSON object of settings for SFTConfig gives the rows that are prepared with just those.
"""

import json
import sys
import tempfile

from datasets import load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer


def tiny_model(tokenizer):
    sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))


def run(kind, file, tokenizer, scratch):
    rows = load_dataset("json", data_files=file, split="train", cache_dir=scratch)
    model = tiny_model(tokenizer)
    given = dict(train_dataset=rows, processing_class=tokenizer)
    settings = dict(max_steps=1, per_device_train_batch_size=1, save_strategy="no", use_cpu=True, bf16=False)
    if kind.startswith("{"):
        trainer = SFTTrainer(model, SFTConfig(scratch, **json.loads(kind), **settings), **given)
        return trainer.train_dataset.select_columns(["input_ids", "labels"]).to_list()
    if kind == "dpo":
        trainer = DPOTrainer(model, tiny_model(tokenizer), DPOConfig(scratch, max_length=None, **settings), **given)
        return trainer.train_dataset.select_columns(["prompt_ids", "chosen_ids", "rejected_ids"]).to_list()
    trainer = SFTTrainer(model, SFTConfig(scratch, max_length=256 if kind == "step" else None, **settings), **given)
    if kind == "sft":
        return trainer.train_dataset.select_columns(["input_ids", "labels"]).to_list()
    before = model.lm_head.weight.clone()
    loss = trainer.train().training_loss
    return {"loss": loss, "moved": not model.lm_head.weight.equal(before)}


results = []
tokenizers = {}
with tempfile.TemporaryDirectory() as scratch:
    for kind, file, folder in zip(*[iter(sys.argv[1:])] * 3):
        if folder not in tokenizers:
            tokenizers[folder] = AutoTokenizer.from_pretrained(folder)
        try:
            results.append(run(kind, file, tokenizers[folder], scratch))
        except Exception as error:
            results.append({"error": repr(error)})
print(json.dumps(results))
