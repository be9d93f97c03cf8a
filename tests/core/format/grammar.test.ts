// Random walks through the grammar of a forced call and of a JSON answer, byte by byte, in every template's format.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { replyGrammar } from "../../../lib/core/format/response/grammar.ts";
import { schemasOf } from "../../../lib/core/format/response/schema.ts";
import { startMatcher } from "../../../lib/core/model/grammar.ts";
import { parseResponse } from "../../../lib/mod.ts";
import { replyFormatOf } from "../../../lib/steps/parse.ts";
import { templateNames, templateText } from "../../support/corpus.ts";
import { needsShared, ROOT } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { bert } from "./declared.ts";

const STOP = 256;
const BYTES = { pipeline: { bytesOf: (id) => id === STOP ? new Uint8Array() : Uint8Array.of(id) } };
const properties = {
  port: { type: "string", description: "Where." },
  days: { type: "integer", minimum: 1, maximum: 9, description: "How long." },
  unit: { type: "string", enum: ["feet", "metres"], description: "Which." },
  exact: { type: "boolean", description: "Whether." },
};
const ANSWER = { type: "object", properties: { days: properties.days }, required: ["days"] };
const tools = [
  { name: "tide", description: "Tides.", parameters: { type: "object", properties, required: ["days"] } },
  { name: "clock.now", description: "The time.", parameters: { type: "object", properties: {} } },
].map((one) => ({ type: "function", function: one }));

/** Where nearly any byte may come, this writes a word and then the closer, as a model would. */
async function walk(matcher, closers, random) {
  const bytes = [];
  while (bytes.length < 900) {
    const mask = await matcher.getNextTokenBitmask();
    const allowed = Array.from({ length: STOP + 1 }, (_, id) => id).filter((id) =>
      mask[id >> 5] >> (id & 31) & 1
    );
    if (allowed.includes(STOP)) break;
    const next = allowed.length > 90
      ? new TextEncoder().encode("Oban" + await closerThatEnds(matcher, closers))
      : [random.pick(allowed)];
    for (const id of next) assert.ok(matcher.acceptToken(id));
    bytes.push(...next);
  }
  return new TextDecoder().decode(new Uint8Array(bytes));
}

async function closerThatEnds(matcher, closers) {
  for (const closer of closers) {
    if (!matcher._acceptString("Oban" + closer)) continue;
    const mask = await matcher.getNextTokenBitmask();
    matcher.rollBack(1);
    if (mask[3] !== -1) return closer;
  }
  assert.fail("Nothing ends the free text.");
}

async function forceCalls(templates) {
  const random = seeded(5);
  const failures = [];
  let forced = 0;
  for (const [name, chat_template] of templates) {
    const tokenizer = { ...bert, bos_token: "<s>", eos_token: "</s>", pad_token: null, chat_template };
    const options = {
      tools,
      ...chat_template.includes("+ functions") && { functions: "[]", datetime: "now" },
    };
    const format = replyFormatOf(tokenizer, options);
    // A template that fails on every reply, as MiroThinker's does in Python too, gives each reply a problem.
    if (format.write({ content: "Oban" }) === undefined) continue;
    if (format.calls) forced++;
    for (const json of format.calls ? [undefined, ANSWER] : [ANSWER]) {
      const grammar = replyGrammar(format, { json, tools: schemasOf(json ? [] : tools) });
      const stops = [...grammar.rules.matchAll(/stop_str=\((".*?")\), loop/g)].map(([, one]) =>
        JSON.parse(one)
      );
      for (let i = 0; i < 3; i++) {
        const matcher = await startMatcher(grammar, BYTES, STOP + 1, [STOP]);
        assert.ok(matcher._acceptString(format.opened), name);
        const text = await walk(matcher, ['"', ",", ...stops], random);
        matcher.dispose();
        const { message: { content, tool_calls }, problems } = parseResponse(
          tokenizer,
          `${text}</s>`,
          options,
        );
        const fits = json
          ? /^{"days": \d}$/.test(content.trim())
          : tool_calls?.length === 1 && !content.trim();
        if (problems.length || !fits) failures.push(JSON.stringify([name, text, problems[0]?.kind, content]));
      }
    }
  }
  assert.equal(failures.join("\n"), "");
  return forced;
}

test("whatever the grammar allows is a sound call or answer, in the lessons' templates", async () => {
  const read = (name) => [name, readFileSync(`${ROOT}/data/samples/templates/tools-${name}.jinja`, "utf8")];
  assert.equal(await forceCalls(["json", "xml", "python"].map(read)), 3);
});

test("whatever the grammar allows is a sound call or answer, in real templates", needsShared, async () => {
  assert.ok(await forceCalls(templateNames().map((name) => [name, templateText(name)])) >= 57);
});
