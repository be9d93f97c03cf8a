// A model's own response_template, against Python's parse_response.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { isDeepStrictEqual } from "node:util";
import { test } from "node:test";
import { getResponseParser, loadTokenizer, parseResponse, saveTokenizer } from "../../../lib/mod.ts";
import { needsPython, PYTHON, ROOT, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import {
  bert,
  JSON_CALLS,
  named,
  properties,
  tag_pattern,
  tools,
  withCalls,
} from "../../core/format/declared.ts";

const VALUES = [
  "007",
  "3.0",
  "1e3",
  "1_0",
  " -2 ",
  "x y",
  "True",
  "0",
  "None",
  "[1]",
  '{"a": 2}',
  "nan",
  "é\n東",
  "",
];

const pairs = ({ pick, below }) =>
  Array.from({ length: below(4) }, () => [pick([...Object.keys(properties), "größe"]), pick(VALUES)]);

const asJson = (random) => JSON.stringify({ name: "tide", arguments: Object.fromEntries(pairs(random)) });

const inTags = (random) =>
  `<fn=tide>${pairs(random).map(([key, value]) => `<${key}>${value}</${key}>`).join("\n")}</fn>`;

/** Each template, with a way to write one of its fields. */
const TEMPLATES = [
  [JSON_CALLS, (random) => `<call>${asJson(random)}</call>`],
  [named({ content: "xml-inline", content_args: { tag_pattern, merge_duplicates: true } }), inTags],
  [
    named({
      content: "xml-inline",
      content_args: { tag_pattern, value_parser: { name: "json", args: { allow_non_json: true } } },
    }),
    inTags,
  ],
  [
    named({ content: "kv-lines", content_args: { kv_sep: "=" } }),
    (random) => `<fn=tide>${pairs(random).map((pair) => pair.join(" = ")).join("\n")}</fn>`,
  ],
  [
    named({ content: "json", content_args: { unquoted_keys: true, string_delims: [["«", "»"]] } }),
    (random) => `<fn=tide>{${pairs(random).map(([key, value]) => `${key}:«${value}»`)}}</fn>`,
  ],
  [
    withCalls({
      open: "<all>",
      close_pattern: "</all>|\\Z",
      content: "json",
      transform_each: true,
      transform: { function: { name: "{name}", arguments: "{arguments}" } },
    }),
    (random) => `<all>[${asJson(random)}, ${asJson(random)}]</all>`,
  ],
  [
    withCalls({ open: "<n>", close: "</n>", content: "int", optional: false }, {
      content: { close_pattern: "<end>$", repeats: true, join: "|", content_args: { strip: false } },
    }),
    ({ pick }) => `<n>${pick(VALUES)}</n>`,
  ],
  [{
    start_anchor_pattern: "<re[a-z]{,4}>",
    fields: {
      sure: { open: "<b>", close: "</b>", content: "bool" },
      size: { open: "<f>", content: "float" },
    },
  }, ({ pick }) => `<b>${pick(VALUES)}</b><f>${pick(["1.5", "x", "1_0"])}`],
];

function randomCases(count) {
  const random = seeded(17);
  return Array.from({ length: count }, (_, i) => {
    const [response_template, field] = TEMPLATES[i % TEMPLATES.length];
    const pieces = [
      "Aye. ",
      "\n",
      "<think> hm </think>",
      "</think>",
      "<end>",
      "<pad>",
      field(random),
      field(random),
      field(random),
    ];
    const whole = random.text(pieces, 5);
    const text = random.next() < 0.25 ? whole.slice(0, random.below(whole.length)) : whole;
    const prefix = random.pick(["", "<reply>Old<end>Q<reply>", "Q<reply><think>", "<reply>A<result/>Well, "]);
    return {
      text,
      prefix,
      tools: random.pick([tools, tools, null]),
      ...response_template !== JSON_CALLS && { response_template },
    };
  });
}

/** What Python makes of each case, with the tokenizer that is saved in `folder`. */
function askPython(folder, cases) {
  const options = { input: JSON.stringify(cases), encoding: "utf8", maxBuffer: Infinity };
  return JSON.parse(execFileSync(PYTHON, [`${ROOT}/scripts/dev/reference/responses.py`, folder], options));
}

test(
  "replies are read as Python reads them, and what makes it raise is a problem",
  needsPython,
  () =>
    withFolder(async (folder) => {
      await saveTokenizer({ ...bert, response_template: JSON_CALLS }, folder);
      const tokenizer = await loadTokenizer(folder);
      const cases = randomCases(1600);
      const expected = askPython(folder, cases);
      assert.ok(expected.filter(({ message }) => message?.tool_calls).length > 300);
      cases.forEach(({ text, ...options }, i) => {
        const { message, problems } = parseResponse(tokenizer, text, options);
        const about = JSON.stringify([i, options.prefix, text, expected[i], message]);
        if (expected[i].error) assert.ok(problems.length, about);
        else assert.deepEqual(JSON.parse(JSON.stringify(message)), expected[i].message, about);
      });
    }),
);

test(
  "a streamed reply gives Python's events, chunk by chunk",
  needsPython,
  () =>
    withFolder(async (folder) => {
      await saveTokenizer({ ...bert, response_template: JSON_CALLS }, folder);
      const tokenizer = await loadTokenizer(folder);
      const random = seeded(23);
      const cases = randomCases(800).map((one) => {
        const chunks = [];
        for (let at = 0; at < one.text.length;) chunks.push(one.text.slice(at, at += 1 + random.below(9)));
        return { ...one, chunks };
      });
      const plain = (value) => JSON.parse(JSON.stringify(value));
      const different = [];
      let compared = 0;
      for (const [i, expected] of askPython(folder, cases).entries()) {
        const { text, chunks, ...options } = cases[i];
        const parser = getResponseParser(tokenizer, options);
        const events = [parser.initial_events, ...chunks.map((chunk) => parser.feed(chunk))];
        const { events: last, ...parsed } = parser.finalize();
        assert.deepEqual(parsed, parseResponse(tokenizer, text, options));
        // Python takes `<end>` at once though `<end><pad>` may be coming, and so its own message can depend on the cuts.
        if (expected.error || /<end>[<\n]/.test(text)) continue;
        compared++;
        if (isDeepStrictEqual(plain([...events, last]), expected.events)) continue;
        different.push(
          JSON.stringify([i % TEMPLATES.length, options.prefix, chunks, [...events, last], expected.events]),
        );
      }
      assert.equal(
        different.slice(0, 4).join("\n"),
        "",
        `${different.length} of ${compared}\n${different.slice(0, 4).join("\n")}`,
      );
      assert.ok(compared > 500, String(compared));
    }),
);
