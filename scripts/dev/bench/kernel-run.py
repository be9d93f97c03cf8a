"""Starts one kernel with Jupyter's own client, and times it until it is ready and until each cell has run."""
import json
import os
import sys
import time

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

job = json.loads(sys.argv[-1])
manager = KernelManager()
manager._kernel_spec = KernelSpec(argv=job["argv"])
started = time.perf_counter()
manager.start_kernel(env={**os.environ, **job["env"]})
client = manager.client()
try:
    client.start_channels()
    client.wait_for_ready(timeout=120)
    seconds = [time.perf_counter() - started]
    for code in job["cells"]:
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda message: None)["content"]
        if reply["status"] != "ok":
            sys.exit(f"{code} failed: {reply['evalue']}")
        seconds.append(time.perf_counter() - started)
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
print(json.dumps(seconds))
