"""Prints the new IDs that PyTorch gives a folder's model for the messages in a job."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

job = json.loads(sys.argv[-1])
tokenizer = AutoTokenizer.from_pretrained(job["folder"])
model = AutoModelForCausalLM.from_pretrained(job["folder"], dtype=torch.float32, attn_implementation="eager")
inputs = tokenizer.apply_chat_template(
    job["messages"], add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
)
with torch.inference_mode():
    output = model.generate(**inputs, max_new_tokens=24, do_sample=False, eos_token_id=tokenizer.eos_token_id)
print(json.dumps(output[0, inputs["input_ids"].shape[1] :].tolist()))
