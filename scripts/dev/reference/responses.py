"""What Python's parse_response makes of replies. It writes no file: tests/e2e/python/responses.test.ts asks it directly.

    python scripts/dev/reference/responses.py FOLDER < cases.json

Each case has a text, a prefix, tools and perhaps a response_template. Without one, the folder's own is used.
"""

import json
import sys

from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])


def parse(case):
    try:
        schema = case.get("response_template")
        return {"message": tokenizer.parse_response(case["text"], schema, prefix=case["prefix"], tools=case["tools"])}
    except (ValueError, KeyError) as error:
        return {"error": str(error)}


json.dump([parse(case) for case in json.load(sys.stdin.buffer)], sys.stdout)
