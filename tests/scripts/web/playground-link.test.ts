import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { fromFragment, playgroundLink, toFragment } from "../../../scripts/web/playground/link.ts";
import { INITIAL } from "../../../scripts/web/playground/state.ts";

const linkTo = (json) => `#1.${deflateSync(json).toString("base64url")}`;

test("a link gives back all that was typed, mistakes and odd characters too", async () => {
  const state = { ...INITIAL, messages: '[{"role": \u0000 🚣 \ud83d\r\n', template: "", view: "compare" };
  const fragment = await toFragment(state);
  assert.match(fragment, /^#1\.[\w-]+$/);
  assert.deepEqual(await fromFragment(fragment), state);
  assert.deepEqual(await fromFragment(`${fragment}).`), state);
});

test("a link's fields of unknown name or wrong type are left out", async () => {
  const link = linkTo('{"messages": "[]", "template": 7, "model": {}, "colour": "red", "__proto__": "x"}');
  assert.deepEqual(await fromFragment(link), { ...INITIAL, messages: "[]" });
});

test("a link that is cut, changed, foreign or inflates past the limit is refused", async () => {
  const whole = await toFragment(INITIAL);
  const changed = whole.slice(0, 90) + (whole[90] === "A" ? "B" : "A") + whole.slice(91);
  const huge = linkTo(JSON.stringify({ messages: " ".repeat(5e6) }));
  const damaged = [
    whole.slice(0, -20),
    changed,
    whole.replace("1", "2"),
    "#top",
    linkTo("null"),
    linkTo("[]"),
    huge,
  ];
  for (const link of damaged) {
    await assert.rejects(fromFragment(link), /This link is damaged/, link.slice(0, 40));
  }
  await assert.rejects(toFragment({ ...INITIAL, messages: " ".repeat(5e6) }), /more than the 4 MB/);
});

test("a call's messages and options become the page's fields", async () => {
  const messages = [{ role: "user", content: "Hi" }];
  const options = {
    add_generation_prompt: true,
    enable_thinking: false,
    tokenize: false,
    tools: [{ name: "f" }],
  };
  const state = await fromFragment(await playgroundLink(messages, options, "qwen3"));
  assert.deepEqual([state.messages, state.tools, state.variables].map((text) => JSON.parse(text)), [
    messages,
    [{ name: "f" }],
    { enable_thinking: false },
  ]);
  assert.deepEqual([state.model, state.ending, state.template], ["qwen3", "serving", null]);
  assert.equal((await fromFragment(await playgroundLink(messages))).ending, "training");
});
