"""Runs the Python blocks of the lessons, and compares their claims with data/expected/.

    python scripts/dev/reference/lessons.py smollm2 [NUMBER...] [--write]
    python scripts/dev/reference/lessons.py qwen3 --folder FOLDER --skip-generation

A block is a text cell with the tag `python`. The blocks of a lesson share their variables, and run in an empty folder
that has a link to data/. The cell's metadata has `claims`: for each ID, an expression that gives the list of its
values, in the order in which the TypeScript cell names them. An exception stands for an expected error. An expression
may also use `not_run(reason)`, and `hub_requests`, the addresses that the hub's client has asked for.
"""

import argparse
import contextlib
import io
import json
import pathlib
import re
import sys
import tempfile

import huggingface_hub

ROOT = pathlib.Path(__file__).resolve().parents[3]
MODELS = json.loads((ROOT / "data/models.json").read_text("utf-8"))


def plain(value):
    if isinstance(value, Exception):
        return {"error": True}
    return value.tolist() if hasattr(value, "tolist") else dict(value)


def run_lesson(path, replacements, skip_generation, hub_requests):
    """Yields the ID and the values of each claim."""
    variables = {"not_run": lambda reason: {"not_run": reason}, "hub_requests": hub_requests}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        tags = cell["metadata"].get("tags", [])
        if "python" not in tags or (skip_generation and "weights" in tags):
            continue
        code = re.search(r"^```python\n(.*)^```", "".join(cell["source"]), re.S | re.M)[1]
        for written, chosen in replacements.items():
            code = code.replace(json.dumps(written), json.dumps(chosen))
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(code, f"{path.name}, cell {cell['id']}", "exec"), variables)
        for claim, expression in cell["metadata"].get("claims", {}).items():
            yield claim, json.loads(json.dumps(eval(expression, variables), default=plain))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("lessons", nargs="*", type=int, help="default: all")
    parser.add_argument("--folder", type=pathlib.Path, help="the model's files (default: the hub's)")
    parser.add_argument("--skip-generation", action="store_true", help="skip blocks with the tag `weights`")
    parser.add_argument("--write", action="store_true", help="store the values that differ")
    args = parser.parse_args()

    # The blocks name the article's model. The chosen one takes its place.
    article, chosen = MODELS["qwen3"], MODELS[args.model]
    source = str(args.folder.resolve()) if args.folder else chosen["id"]
    replacements = {article["id"]: source, article["revision"]: chosen["revision"]}
    hub_requests = []
    huggingface_hub.get_session().event_hooks["request"].append(lambda request: hub_requests.append(str(request.url)))

    values = {}
    for path in sorted((ROOT / "notebooks").glob("[0-9]*.ipynb")):
        if args.lessons and int(path.name.split("-")[0]) not in args.lessons:
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            pathlib.Path("data").symlink_to(ROOT / "data")
            values.update(run_lesson(path, replacements, args.skip_generation, hub_requests))

    stored = ROOT / f"data/expected/{args.model}.json"
    expected = json.loads(stored.read_text("utf-8"))
    # As text, because Python holds True equal to 1.
    text = lambda value: json.dumps(value, ensure_ascii=False, sort_keys=True)
    differing = [claim for claim in values if text(values[claim]) != text(expected.get(claim))]
    for claim in differing:
        print(f"{claim}\n  stored: {text(expected.get(claim))}\n  Python: {text(values[claim])}")
    print(f"{len(values)} claims, of which {len(differing)} differ.")
    if args.write and differing:
        lines = [f"  {text(claim)}: {text(value)}" for claim, value in (expected | values).items()]
        stored.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
        print(f"Wrote {stored}. Run deno fmt on it.")
    elif differing:
        sys.exit(1)


if __name__ == "__main__":
    main()
