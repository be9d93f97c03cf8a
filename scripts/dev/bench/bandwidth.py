"""The fastest that this machine reads a block of memory, in bytes a second, for generation.ts."""

import json
import sys
import timeit

import torch

job = json.loads(sys.argv[-1])
block = torch.ones(job["bytes"] // 4)
seconds = []
for threads in job["threadCounts"]:
    torch.set_num_threads(threads)
    seconds += timeit.repeat(block.sum, number=1, repeat=20) + timeit.repeat(block.max, number=1, repeat=20)
print(job["bytes"] / min(seconds))
