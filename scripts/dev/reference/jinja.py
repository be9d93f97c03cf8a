"""What Python renders, for the template engine's tests.

    python scripts/dev/reference/jinja.py            rebuilds tests/fixtures/template/probes.json from probes.txt
    python scripts/dev/reference/jinja.py --stdin    renders {"templates": [...], "variables": [...]}, each with each
"""

import copy
import datetime
import json
import pathlib
import sys
import warnings

from transformers.utils import chat_template_utils

FIXTURES = pathlib.Path(__file__).parents[3] / "tests/fixtures/template"


class Frozen(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2026, 1, 15, 12, 0)


def outcome(template, variables):
    variables = copy.deepcopy(variables)  # Jinja's `indent` appends to a list before it fails on it.
    try:
        return {"text": chat_template_utils._compile_jinja_template(template).render(**variables)}
    except Exception as error:
        return {"error": str(error), "type": type(error).__name__}


def read_probes():
    """One probe a line. Without a tag it is an expression. ⏎ and ␍ stand for line feed and carriage return."""
    for line in (FIXTURES / "probes.txt").read_text("utf-8").split("\n"):
        if line and not line.startswith("# "):
            is_template = any(tag in line for tag in ("{{", "{%", "{#"))
            yield (line if is_template else "{{ " + line + " }}").replace("⏎", "\n").replace("␍", "\r")


chat_template_utils.datetime = Frozen
warnings.simplefilter("ignore")
if "--stdin" in sys.argv:
    job = json.load(sys.stdin.buffer)
    json.dump([[outcome(t, v) for v in job["variables"]] for t in job["templates"]], sys.stdout)
else:
    variables = json.loads((FIXTURES / "variables.json").read_text("utf-8"))
    rows = [json.dumps({"template": t, **outcome(t, variables)}, ensure_ascii=False) for t in read_probes()]
    (FIXTURES / "probes.json").write_text("[\n" + ",\n".join(rows) + "\n]\n", "utf-8")
