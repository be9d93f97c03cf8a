"""Makes ONNX exports for the tests, laid out as onnx-community publishes them, and PyTorch's answers.

    EXPORTER  onnx_exports.py export FOLDER    needs .ci/requirements-onnx.txt
    REFERENCE onnx_exports.py build FOLDER     adds one from onnxruntime-genai's model builder
    REFERENCE onnx_exports.py answer FOLDER    writes FOLDER/answers.json
"""
import json
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM

TINY = dict(
    vocab_size=96, hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4,
    num_key_value_heads=2, max_position_embeddings=512, initializer_range=0.3,
    pad_token_id=0, bos_token_id=1, eos_token_id=2,
    tie_word_embeddings=False,  # Tied and random, a model only repeats its last token.
)
FAMILIES = {
    # The window is shorter than the long prompt, so it has to slide.
    "gemma3_text": dict(head_dim=16, sliding_window=24, layer_types=["sliding_attention", "full_attention"]),
    "phi3": dict(original_max_position_embeddings=512),
    "llama": {},
}
LONG = [3 + (index * index + 7 * index) % 90 for index in range(150)]
INPUTS = {
    "one row": dict(input_ids=[[1, 17, 40, 5, 88]], attention_mask=[[1] * 5]),
    "left padding": dict(
        input_ids=[[0, 0, 0, 0, 1, 9], [1, 30, 31, 7, 64, 12], [0, 0, 1, 55, 4, 70]],
        attention_mask=[[0, 0, 0, 0, 1, 1], [1] * 6, [0, 0, 1, 1, 1, 1]],
    ),
    "a hole in the mask": dict(input_ids=[[1, 17, 0, 0, 40, 5]], attention_mask=[[1, 1, 0, 0, 1, 1]]),
    "a prompt of two passes": dict(input_ids=[LONG], attention_mask=[[1] * len(LONG)]),
}


def source_of(root, name):
    return "distilbert/distilgpt2" if name == "distilgpt2" else str(root / "safetensors" / name)


def export(root):
    import onnx
    from onnx import TensorProto, helper
    from onnxruntime.quantization import quantize_dynamic
    from optimum.exporters.onnx import main_export

    def convert(name, folder, task="text-generation-with-past"):
        main_export(source_of(root, name), root / folder, task=task, do_validation=False)
        (root / folder / "onnx").mkdir()
        (root / folder / "model.onnx").rename(root / folder / "onnx/model.onnx")

    def variant(folder, edit, name="model.onnx", **saving):
        shutil.copytree(root / "phi3", root / folder, ignore=shutil.ignore_patterns("*.onnx"), dirs_exist_ok=True)
        model = onnx.load(root / "phi3/onnx/model.onnx")
        edit(model.graph)
        onnx.save(model, root / folder / "onnx" / name, **saving)

    def constant(graph, name, values):
        graph.initializer.append(helper.make_tensor(name, TensorProto.INT64, [len(values)], values))
        return name

    def after_logits(graph, operator, *inputs, **attributes):
        for node in graph.node:
            node.output[:] = ["all_logits" if name == "logits" else name for name in node.output]
        graph.node.append(helper.make_node(operator, ["all_logits", *inputs], ["logits"], **attributes))
        graph.output[0].type.tensor_type.ClearField("shape")

    def last_logits(graph):
        bounds = {"start": [-1], "end": [2**31], "axis": [1]}
        after_logits(graph, "Slice", *(constant(graph, name, value) for name, value in bounds.items()))

    def half_logits(graph):
        after_logits(graph, "Cast", to=TensorProto.FLOAT16)
        graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT16

    def half_cache(graph):
        for value in [*graph.input, *graph.output]:
            if not value.name.startswith(("past", "present")):
                continue
            wide = f"{value.name}.wide"
            for node in graph.node:
                node.input[:] = [wide if name == value.name else name for name in node.input]
                node.output[:] = [wide if name == value.name else name for name in node.output]
            if value.name.startswith("past"):
                graph.node.insert(0, helper.make_node("Cast", [value.name], [wide], to=TensorProto.FLOAT))
            else:
                graph.node.append(helper.make_node("Cast", [wide], [value.name], to=TensorProto.FLOAT16))
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
        half_logits(graph)

    def kept_logits(graph):
        graph.input.append(helper.make_tensor_value_info("num_logits_to_keep", TensorProto.INT64, []))
        graph.node.append(helper.make_node("Mul", ["num_logits_to_keep", constant(graph, "back", [-1])], ["start"]))
        after_logits(graph, "Slice", "start", constant(graph, "end", [2**31]), constant(graph, "axis", [1]))

    def count_positions(graph):
        """Numbers the tokens from the start of the row, padding and all, as an export with no position_ids does."""
        graph.input.remove(next(value for value in graph.input if value.name == "position_ids"))
        graph.initializer.append(helper.make_tensor("all_positions", TensorProto.INT64, [1, 512], range(512)))
        nodes = [
            helper.make_node("Shape", ["attention_mask"], ["mask_shape"]),
            helper.make_node("Shape", ["input_ids"], ["ids_shape"]),
            helper.make_node("Gather", ["mask_shape", constant(graph, "one", [1])], ["total"]),
            helper.make_node("Gather", ["ids_shape", "one"], ["fresh"]),
            helper.make_node("Sub", ["total", "fresh"], ["held"]),
            helper.make_node("Slice", ["all_positions", "held", "total", "one"], ["position_ids"]),
        ]
        for node in reversed(nodes):
            graph.node.insert(0, node)

    for name, settings in FAMILIES.items():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(name, **TINY, **settings))
        model.save_pretrained(source_of(root, name))
    for name in [*FAMILIES, "distilgpt2"]:
        convert(name, name)
    convert("phi3", "no-cache", "text-generation")
    variant("external", lambda graph: None, save_as_external_data=True, location="model.onnx_data")
    variant("last-logits", last_logits)
    variant("kept-logits", kept_logits)
    variant("no-positions", count_positions)
    variant("other-dtypes", half_cache, "model_fp16.onnx")
    quantize_dynamic(root / "phi3/onnx/model.onnx", root / "other-dtypes/onnx/model_quantized.onnx")


def build(root):
    """The builder fuses attention and rotation into GroupQueryAttention, and leaves the head size unstated."""
    source = source_of(root, "mistral")
    torch.manual_seed(0)
    config = AutoConfig.for_model("mistral", **TINY, head_dim=16, sliding_window=None)
    AutoModelForCausalLM.from_config(config).save_pretrained(source)
    # It wants some tokenizer beside the weights.
    shutil.copytree(Path(__file__).parents[3] / "data/samples/tiny-bert", source, dirs_exist_ok=True)
    flags = ["-i", source, "-o", root / "mistral", "-c", root / "builder-cache", "-p", "fp32", "-e", "cpu"]
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    subprocess.run([*builder, *flags, "--extra_options", "hf_token=false"], check=True)
    for name in ["config.json", "generation_config.json"]:
        shutil.copy(Path(source) / name, root / "mistral")


@torch.no_grad()
def answer(root):
    answers = {}
    for name in [*FAMILIES, "distilgpt2", "mistral"]:
        model = AutoModelForCausalLM.from_pretrained(source_of(root, name), dtype=torch.float32)
        cases = {}
        for case, inputs in INPUTS.items():
            tensors = {key: torch.tensor(value) for key, value in inputs.items()}
            sequences = model.generate(**tensors, max_new_tokens=8, do_sample=False)
            cases[case] = dict(inputs=inputs, sequences=sequences.tolist())
        ids = torch.tensor(LONG)
        losses = torch.nn.functional.cross_entropy(model(ids[None]).logits[0, 119:-1], ids[120:], reduction="none")
        answers[name] = dict(cases=cases, prompt=LONG[:120], reply=LONG[120:], losses=losses.tolist())
    (root / "answers.json").write_text(json.dumps(answers))


{"export": export, "build": build, "answer": answer}[sys.argv[1]](Path(sys.argv[2]))
