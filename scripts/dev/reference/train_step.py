"""Loads an audit's export with datasets, and takes one Trainer step on a tiny random model. Prints JSON."""

import json
import sys
import tempfile

from datasets import load_dataset
from transformers import AutoTokenizer, DataCollatorForSeq2Seq, LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

export, model_folder = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch:
    rows = load_dataset("json", data_files=export, split="train", cache_dir=scratch)
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))
    before = model.lm_head.weight.clone()
    arguments = TrainingArguments(scratch, max_steps=1, per_device_train_batch_size=4, save_strategy="no", use_cpu=True)
    trainer = Trainer(model, arguments, train_dataset=rows, data_collator=DataCollatorForSeq2Seq(tokenizer))
    loss = trainer.train().training_loss
    moved = not model.lm_head.weight.equal(before)
    print(json.dumps({"rows": len(rows), "columns": rows.column_names, "loss": loss, "moved": moved}))
