"""Stores what PyTorch makes of the tiny checkpoints in tests/core/model/tiny.ts, and of the sampling filters.

Run from the project's root, with deno on PATH: python scripts/dev/reference/models.py
"""

import itertools
import json
import subprocess
import tempfile
from pathlib import Path

import torch
import transformers

FIXTURES = Path("tests/fixtures/model")


def rounded(tensor, digits=5):
    """JSON has no -Infinity, so a removed token's score is null."""
    if tensor.dim():
        return [rounded(part, digits) for part in tensor]
    return round(tensor.item(), digits) if tensor.isfinite() else None


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )


def generation(folder, case):
    inputs = {name: torch.tensor(rows) for name, rows in case["inputs"].items()}
    options = {
        name: float(value) if name == "temperature" else value for name, value in case["options"].items()
    }
    output = load(folder / case["model"]).generate(
        **inputs, **options, return_dict_in_generate=True, output_scores=True
    )
    return {
        "new_ids": output.sequences[:, inputs["input_ids"].shape[1] :].tolist(),
        "last_scores": rounded(output.scores[-1]),
    }


def loss(folder, case):
    logits = load(folder / case["model"])(torch.tensor([case["prompt"] + case["reply"]])).logits[0]
    scoring = logits[len(case["prompt"]) - 1 : -1]
    return rounded(torch.nn.functional.cross_entropy(scoring, torch.tensor(case["reply"]), reduction="none"))


def one_pass(folder, case):
    inputs = {name: torch.tensor(rows) for name, rows in case["inputs"].items()}
    output = load(folder / case["model"])(**inputs, output_attentions=True)
    return {"logits": rounded(output.logits), "attentions": rounded(torch.stack(output.attentions))}


def filters():
    rows = [rounded(torch.randn(16) * 3, 2), [2, 0, 2, -1, 1, 1, 1, -1], [0, 0, 0, 0]]
    for scores, temperature, top_k, top_p in itertools.product(
        rows, [0.3, 1.0, 2.5], [0, 1, 3, 99], [0.0, 0.5, 0.9, 1.0]
    ):
        steps = transformers.LogitsProcessorList([transformers.TemperatureLogitsWarper(temperature)])
        if top_k:
            steps.append(transformers.TopKLogitsWarper(top_k))
        if top_p < 1:
            steps.append(transformers.TopPLogitsWarper(top_p))
        shares = steps(None, torch.tensor([scores], dtype=torch.float32))[0].softmax(0)
        options = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
        yield {"scores": scores, "options": options, "probabilities": [float(f"{p:.6g}") for p in shares]}


def store(name, value):
    """One entry a line, so that a change shows as a small diff."""
    compact = lambda item: json.dumps(item, separators=(",", ":"))
    if isinstance(value, dict):
        text = "{\n" + ",\n".join(f"{compact(key)}:{compact(item)}" for key, item in value.items()) + "\n}\n"
    else:
        text = "[\n" + ",\n".join(map(compact, value)) + "\n]\n"
    (FIXTURES / f"{name}.json").write_text(text)


torch.manual_seed(0)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
with tempfile.TemporaryDirectory() as temporary, torch.inference_mode():
    folder = Path(temporary)
    asked = json.loads(subprocess.check_output(["deno", "run", "-A", "tests/core/model/tiny.ts", folder]))
    store("filters", list(filters()))
    store("generation", {name: generation(folder, case) for name, case in asked["cases"].items()})
    store("forward", {name: one_pass(folder, case) for name, case in asked["passes"].items()})
    store("loss", {"losses": loss(folder, asked["loss"])})
