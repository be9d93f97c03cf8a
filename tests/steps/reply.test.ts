import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { chat, decode, loadModel, loadTokenizer, readConversation } from "../../lib/mod.ts";
import { assistant, calling, tool, user } from "../support/chat.ts";
import { needsShared, ROOT, sharedJson } from "../support/inputs.ts";

test("chat opens a reply or continues a prefill, with PyTorch's tokens", needsShared, async () => {
  const { conversations: [messages], input_ids: [prompt], new_ids: [reply] } =
    sharedJson("cases/smollm2_greedy.json")[1];
  const [tokenizer, model] = [await loadTokenizer("smollm2"), await loadModel("smollm2")];
  try {
    const pieces = [];
    const opened = await chat(model, tokenizer, messages, { on_text: (piece) => pieces.push(piece) });
    const answer = decode(tokenizer, reply, { skip_special_tokens: true });
    assert.deepEqual([opened.input_ids, opened.new_ids, pieces.join("")], [prompt, reply, answer]);
    assert.deepEqual(opened.messages, [...messages, assistant(answer)]);

    const continued = await chat(model, tokenizer, [
      ...messages,
      assistant(decode(tokenizer, reply.slice(0, 3))),
    ]);
    assert.deepEqual([continued.new_ids, continued.messages], [reply.slice(3), opened.messages]);
  } finally {
    await model.dispose();
  }
});

test("chat gives a tool call as a message, and a cut one as a problem that can be continued", async () => {
  const chat_template = readFileSync(`${ROOT}/data/samples/templates/tools-json.jinja`, "utf8");
  const parameters = { type: "object", properties: { port: { type: "string" } } };
  const tools = [{ type: "function", function: { name: "tide", parameters } }];
  const example = [user("Tide at Oban?"), calling({ port: "Oban" }), tool("Six."), assistant("At six.")];
  const [tokenizer, model] = [await loadTokenizer("smollm2"), await loadModel("smollm2")];
  try {
    const cut = await chat(model, tokenizer, [...example, user("Tide at Cork?")], {
      chat_template,
      tools,
      max_new_tokens: 14,
    });
    assert.deepEqual([cut.problems.map(({ kind }) => kind), cut.messages.at(-1)], [
      ["cut_call"],
      assistant(cut.text),
    ]);

    const { message, messages, problems } = await chat(
      model,
      tokenizer,
      readConversation({ messages: cut.messages, tools }),
      { chat_template },
    );
    const tool_calls = [{ type: "function", function: { name: "tide", arguments: { port: "Cork" } } }];
    assert.deepEqual([message, problems, messages.slice(5)], [assistant("", { tool_calls }), [], [message]]);
  } finally {
    await model.dispose();
  }
});
