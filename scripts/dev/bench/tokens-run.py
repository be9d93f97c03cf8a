"""One run of Python transformers, without torch, for tokens.ts."""

import json
import os
import resource
import sys
import time

job = json.loads(sys.argv[-1])
os.environ["TOKENIZERS_PARALLELISM"] = str(job.get("parallel", False)).lower()
sys.modules["torch"] = None  # As if it were not installed.

from transformers import AutoTokenizer

if job.get("fastokens"):
    import fastokens

    fastokens.patch_transformers()

tokenizer = AutoTokenizer.from_pretrained(job["folder"])
BATCH = 1000


def encode(messages, tools):
    return tokenizer.apply_chat_template(messages, tools=tools)["input_ids"]


def one_by_one(rows):
    return (encode(row["messages"], row.get("tools")) for row in rows)


def batches(rows):
    """One call takes one list of tools, so the rows that share theirs go together."""
    groups = {}
    for row in rows:
        groups.setdefault(json.dumps(row.get("tools")), []).append(row)
    return [group[at : at + BATCH] for group in groups.values() for at in range(0, len(group), BATCH)]


def batched(batches):
    for batch in batches:
        yield from encode([row["messages"] for row in batch], batch[0].get("tools"))


with open(job["file"], encoding="utf-8") as lines:
    rows = [json.loads(line) for line in lines]
results = batched(batches(rows)) if job["way"] == "batched" else one_by_one(rows)

cpu, wall = time.process_time(), time.time()
tokens = checksum = 0
for ids in results:
    tokens += len(ids)
    checksum += sum(ids)
report = {
    "cpu_ms": 1000 * (time.process_time() - cpu),
    "wall_ms": 1000 * (time.time() - wall),
    "total_ms": 1000 * time.time() - job["launched"],
    "tokens": tokens,
    "checksum": checksum,
    "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
}
print(json.dumps(report))
