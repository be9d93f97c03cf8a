"""What Python's parsers make of replies. It writes no file: tests/e2e/python/responses.test.ts asks it directly.

    python scripts/dev/reference/responses.py FOLDER < cases.json

Each case has a text, a prefix, tools and perhaps a response_template. Without one, the folder's own is used.
A case with chunks in place of a text is streamed, and gives the events of each call too.
"""

import json
import sys

from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])


def stream(case):
    parser = tokenizer.get_response_parser(case.get("response_template"), prefix=case["prefix"], tools=case["tools"])
    events = [parser.initial_events, *map(parser.feed, case["chunks"])]
    message, last = parser.finalize()
    return {"message": message, "events": [*events, last]}


def parse(case):
    try:
        if "chunks" in case:
            return stream(case)
        schema = case.get("response_template")
        return {"message": tokenizer.parse_response(case["text"], schema, prefix=case["prefix"], tools=case["tools"])}
    except (ValueError, KeyError) as error:
        return {"error": str(error)}


json.dump([parse(case) for case in json.load(sys.stdin.buffer)], sys.stdout)
