"""One run of PyTorch for contenders.ts."""

import json
import resource
import sys
import time

import torch
from transformers import AutoModelForCausalLM

job = json.loads(sys.argv[-1])
torch.set_num_threads(job["threads"])
model = AutoModelForCausalLM.from_pretrained(job["folder"], dtype=torch.float32, attn_implementation="eager")


class Clock:
    """A streamer that notes when the prompt, and then each new token, arrives."""

    def __init__(self):
        self.times = []

    def put(self, _):
        self.times.append(time.time() * 1000)

    def end(self):
        pass


def timed(input_ids, new_tokens):
    clock, ids = Clock(), torch.tensor(input_ids)
    with torch.inference_mode():
        output = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=new_tokens,
            do_sample=False,
            eos_token_id=None,
            streamer=clock,
        )
    return {"ids": output[-1, ids.shape[1] :].tolist(), "times": clock.times}


timings = [timed(**task) for task in job["tasks"]]
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
peak_bytes = peak if sys.platform == "darwin" else peak * 1024
print(json.dumps({"launched": job["launched"], "timings": timings, "peak_bytes": peak_bytes}))
