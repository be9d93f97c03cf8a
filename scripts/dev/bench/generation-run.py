"""One run of PyTorch for generation.ts."""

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


def timed(prompt, count):
    clock, ids = Clock(), torch.tensor([prompt])
    with torch.inference_mode():
        output = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=count,
            do_sample=False,
            eos_token_id=None,
            streamer=clock,
        )
    return output[0, len(prompt) :].tolist(), clock.times


ids, times = timed(job["short"], job["new_tokens"])
_, (before_long, after_long) = timed(job["long"], 1)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
report = {
    "first_token_ms": times[1] - job["launched"],
    "step_ms": [later - earlier for earlier, later in zip(times[1:], times[2:])],
    "ids": ids,
    "prefill_ms": after_long - before_long,
    "peak_bytes": peak if sys.platform == "darwin" else peak * 1024,
}
print(json.dumps(report))
