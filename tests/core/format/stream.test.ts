// Replies are fed to getResponseParser in pieces. However they are cut, the events must add up to the message.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { partialOf } from "../../../lib/core/format/response/partial.ts";
import { getResponseParser, parseResponse } from "../../../lib/mod.ts";
import { templateNames, templateText } from "../../support/corpus.ts";
import { needsShared, ROOT } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { bert, JSON_CALLS } from "./declared.ts";
import { randomMessage, TOOLS, writeReply } from "./replies.ts";

const withTemplate = (chat_template) => ({
  ...bert,
  bos_token: "<s>",
  eos_token: "</s>",
  pad_token: null,
  chat_template,
});
const sample = (name) => readFileSync(`${ROOT}/data/samples/templates/tools-${name}.jinja`, "utf8");
const THINKING = withTemplate(
  `{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}` +
    `{{ m.content }}{% for c in m.tool_calls %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}<|im_end|>{% endfor %}` +
    `{{ "<|im_start|>assistant\\n" if add_generation_prompt }}`,
);

function stream(tokenizer, text, options, nextLength) {
  const parser = getResponseParser(tokenizer, options);
  const early = [...parser.initial_events];
  for (let at = 0; at < text.length;) early.push(...parser.feed(text.slice(at, at += nextLength())));
  const { events, ...parsed } = parser.finalize();
  return { early, events: [...early, ...events], parsed };
}

const textOf = (events, name) =>
  events.filter(({ field }) => field === name).map(({ text = "" }) => text).join("");
const callsOf = (events) =>
  events.filter(({ field, value }) => field === "tool_calls" && value).map(({ value }) => value);

function checkEvents({ events, parsed: { message } }, about) {
  let open;
  for (const { type, field } of events) {
    assert.equal(open, type === "region_open" ? undefined : field, about);
    open = type === "region_close" ? undefined : field;
  }
  assert.equal(open, undefined, about);
  assert.equal(textOf(events, "content"), message.content, about);
  assert.deepEqual(callsOf(events), message.tool_calls ?? [], about);
  // Where the prompt opens a block that a reply need not use, only the end shows that the text was the answer.
  const reasoning = textOf(events, "reasoning_content");
  if (reasoning !== message.content) assert.equal(reasoning, message.reasoning_content ?? "", about);
}

/** Gives the share of the content and reasoning that came before `finalize`. */
function streamAll(templates) {
  const random = seeded(23);
  let [early, all] = [0, 0];
  const failures = [];
  for (const [name, template] of templates) {
    const tokenizer = withTemplate(template);
    const variables = template.includes("+ functions") ? { functions: "[]", datetime: "now" } : {};
    for (let i = 0; i < 3; i++) {
      const reply = writeReply(tokenizer, randomMessage(random), variables);
      if (!reply) continue;
      const options = { prefix: reply.prefix, tools: TOOLS, ...variables };
      const cut = reply.text.slice(0, random.below(reply.text.length));
      for (const [text, most] of [[reply.text, 1], [reply.text, 12], [reply.text, 999], [cut, 5]]) {
        const streamed = stream(tokenizer, text, options, () => 1 + random.below(most));
        assert.deepEqual(streamed.parsed, parseResponse(tokenizer, text, options));
        if (text === cut) continue;
        try {
          checkEvents(streamed, name);
        } catch ({ actual, expected }) {
          failures.push(JSON.stringify([name, most, text, actual, expected]));
          break;
        }
        for (const field of ["content", "reasoning_content"]) {
          early += textOf(streamed.early, field).length;
          all += textOf(streamed.events, field).length;
        }
      }
    }
  }
  assert.equal(failures.join("\n"), "");
  return early / all;
}

test("the lessons' templates are streamed by part", () => {
  const templates = [...["json", "xml", "python"].map((name) => [name, sample(name)]), [
    "think",
    THINKING.chat_template,
  ]];
  assert.ok(streamAll(templates) > 0.85);
});

test("real templates' replies are streamed by part, however they are cut", needsShared, () => {
  assert.ok(streamAll(templateNames().map((name) => [name, templateText(name)])) > 0.85);
});

const CALL = '<tool_call>{"name": "run-2", "arguments": {"note": "</tool_call>"}}</tool_call>';

test("each call is closed as soon as it is whole", () => {
  const { early } = stream(
    THINKING,
    `<think>\nHm.\n</think>\n\nOn it.\n${CALL}\n${CALL}`,
    { tools: TOOLS },
    () => 1,
  );
  assert.deepEqual([textOf(early, "reasoning_content"), textOf(early, "content")], ["Hm.", "On it."]);
  assert.deepEqual(
    callsOf(early).map((call) => call.function.arguments),
    Array(2).fill({ note: "</tool_call>" }),
  );
});

test("a call that is quoted, mentioned or malformed is content", () => {
  const texts = [
    `Like so:\n\`\`\`\n${CALL}\n\`\`\`\nSee?`,
    "Write a <tool_call> tag, and then 1 < 2 🌊.",
    `I would write ${CALL} for that.`,
    'Now.\n<tool_call>{"name": </tool_call>',
    `One.\n${CALL}\nTwo.\n${CALL}`,
  ];
  for (const text of texts) {
    for (const length of [1, 7, 999]) {
      const streamed = stream(THINKING, `${text}<|im_end|>`, { tools: TOOLS }, () => length);
      checkEvents(streamed, text);
      assert.ok(streamed.events.every(({ text = "" }) => text.isWellFormed()) || length > 1);
    }
  }
});

test("a response_template's markers are held back until they are whole", () => {
  const parser = getResponseParser(bert, { response_template: JSON_CALLS, prefix: "<reply><think>So" });
  assert.equal(textOf(parser.initial_events, "thinking"), "So");
  assert.deepEqual(parser.feed("</th"), []);
  assert.deepEqual(parser.feed("ink>"), [{ type: "region_close", field: "thinking", value: "So" }]);
  assert.deepEqual(parser.feed("<call>{</call>").at(-1), {
    type: "region_close",
    field: "tool_calls",
    value: null,
  });
  assert.equal(parser.finalize().problems[0].kind, "bad_call");
  assert.throws(() => parser.feed("more"), /was finalized/);
});

test("a partial pattern matches every start of a match, and nothing else", () => {
  const source = "<(?<tag>a|b{2})(?!xy)[^>]*?>(?<=>)";
  const partial = new RegExp(`^(?:${partialOf(source)})$`);
  for (const text of ["", "<", "<b", "<bbx", "<a z>"]) assert.match(text, partial);
  for (const text of ["a", "<ba", "<axy>", "<a>>"]) assert.doesNotMatch(text, partial);
});
