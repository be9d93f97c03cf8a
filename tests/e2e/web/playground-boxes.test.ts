// The playground for a learner who writes no JSON, and who must neither lose work nor be shown something stale.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadTokenizer, parseJson, trace } from "../../../lib/mod.ts";
import { EXAMPLES } from "../../../scripts/web/playground/examples.ts";
import { playgroundLink } from "../../../scripts/web/playground/link.ts";
import { QWEN3, ROOT } from "../../support/inputs.ts";
import { readJson } from "../../support/command.ts";
import { needsChromium, pressWith } from "./browser.ts";
import { openPlayground } from "./playground-page.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });

test("the playground's boxes", needsChromium, async (t) => {
  const [smollm2, qwen] = [await loadTokenizer("smollm2"), await loadTokenizer(QWEN3)];
  const playground = await openPlayground();
  const { page, settle, texts, tab, click, sees, type, fill, box, ids, chip, open, qwen3 } = playground;
  const text = async (selector) => (await texts(selector)).join("");
  const valueOf = (path) => page.$eval(box(path), ({ value }) => value);
  const idsOf = (tokenizer, messages, add_generation_prompt) =>
    trace(tokenizer, messages, { add_generation_prompt }).input_ids;
  async function press(label, index = 0) {
    await (await page.$$(`[aria-label="${label}"]`))[index].click();
    await settle();
  }
  async function json() {
    await tab("JSON");
    const typed = (await texts("#messages .cm-line")).join("\n");
    await tab("Messages");
    return typed;
  }
  try {
    await t.test("builds a conversation with reasoning, a call and its result", async () => {
      await open({ model: qwen3, messages: "[]" });
      await click("+ Message");
      await page.keyboard.type('Say "hi"\nto Oban');
      await click("+ Message");
      await click("+ Reasoning");
      await page.keyboard.type("Look.");
      await click("+ Tool call");
      await page.keyboard.type("tide");
      const path = "messages[1].tool_calls[0].function.arguments";
      await fill(path, '{"port": ');
      await sees("#boxes .not-json");
      await fill(path, '{"port": "Oban", "days": 2.0}');
      await click("+ Message");
      await page.keyboard.type("12:40");
      await settle();
      const call = {
        type: "function",
        function: { name: "tide", arguments: parseJson('{"port": "Oban", "days": 2.0}') },
      };
      const messages = [
        user('Say "hi"\nto Oban'),
        { ...assistant(""), reasoning_content: "Look.", tool_calls: [call] },
        { role: "tool", content: "12:40" },
      ];
      assert.deepEqual(await ids(), idsOf(qwen, messages, true));
      await chip("days").click();
      assert.equal(await text("#boxes .lit-text"), '"days": 2.0');
    });

    await t.test("offers no second reasoning to a reply that has it under another name", async () => {
      await open({ messages: JSON.stringify([user("Hi"), { ...assistant("Hello"), thought: "Greet." }]) });
      assert.equal(await page.$('[aria-label="Add reasoning"]'), null);
      await press("Remove the reasoning");
      assert.deepEqual(JSON.parse(await json()), [user("Hi"), assistant("Hello")]);
    });

    await t.test("reorders, removes, changes a role and undoes", async () => {
      await open({ messages: JSON.stringify([user("One"), assistant("Two"), user("Three")]) });
      await press("Move up", 2);
      await press("Remove the message", 0);
      assert.deepEqual(await ids(), idsOf(smollm2, [user("Three"), assistant("Two")], false));
      await press("Undo");
      await page.select(box("messages[0].role"), "system");
      await settle();
      const expected = [{ role: "system", content: "One" }, user("Three"), assistant("Two")];
      assert.deepEqual(await ids(), idsOf(smollm2, expected, false));
    });

    await t.test("says what to do with no messages, and with one that is in no list", async () => {
      await open({ messages: JSON.stringify([user("One")]) });
      await press("Remove the message");
      assert.match(await text("#problem"), /no messages yet/);
      await type("messages", user("One"));
      assert.match(await text("#problem"), /Put \[ and \] around it/);
    });

    await t.test("brings back the messages and the variables that an example replaced", async () => {
      const messages = [user("Mine")];
      await open({
        model: qwen3,
        messages: JSON.stringify(messages),
        variables: '{ "enable_thinking": false }',
      });
      await page.select("#examples", "A tool call");
      await sees("#tokens", "tool_call");
      await click("Bring back what was there");
      await settle();
      const options = { add_generation_prompt: true, enable_thinking: false };
      assert.deepEqual(await ids(), trace(qwen, messages, options).input_ids);
    });

    await t.test("loses nothing between the tabs, and takes plain text", async () => {
      const body =
        '{"seed": 12345678901234567891, "messages": [{"role": "user", "content": "a\\r\\nb", "w": 1.0}]}';
      await open({ messages: body });
      assert.equal(await json(), body);
      await page.focus(box("messages[0].content"));
      await page.keyboard.type("!");
      assert.equal((await json()).replace(/\s|!/g, ""), body.replace(/\s/g, ""));

      await type("messages", "[Draft] Which knot?");
      assert.deepEqual(await ids(), idsOf(smollm2, [user("[Draft] Which knot?")], true));
      await chip("knot").click();
      assert.equal(await text("#messages .lit-text"), " knot");
      await tab("Messages");
      assert.equal(await valueOf("messages[0].content"), "[Draft] Which knot?");

      await type("messages", '[{"role": ');
      await tab("Messages");
      await click("Open the JSON");
      await sees("#messages", '[{"role":');
    });

    await t.test("lights a token's characters and its template line, and the reverse", async () => {
      await open();
      await chip("knot").click();
      assert.equal(await text("#boxes .lit-text"), " knot");
      assert.match(await text("#template .lit-line"), /message\['content'\]/);
      await page.focus(box("messages[2].content"));
      await page.$eval(box("messages[2].content"), (area) => area.setSelectionRange(13, 19));
      await sees("#tokens .lit", "always");
      assert.equal(await playground.count("#tokens .lit"), 1);
    });

    await t.test("lights the tokens of other shapes, and an accent", async () => {
      const call = JSON.stringify({ name: "tide", arguments: { port: "Leith" } });
      const conversations = [{ from: "human", value: "When, in Leith?" }, {
        from: "function_call",
        value: call,
      }];
      await open({ model: qwen3, messages: JSON.stringify({ system: "Be kind", conversations }) });
      await (await page.$$("#tokens .trained ::-p-text(ith)")).at(-1).click();
      assert.equal(await text("#boxes .lit-text"), "ith");
      assert.match(await text("#boxes .lit-line"), /"arguments"/);
      assert.equal(await text("#messages .lit-text"), "ith");
      await type("messages", { instruction: "Translate", input: "cafe\u0301 noir", output: "Done" });
      await chip("e\u0301").click();
      assert.match(await text("#messages .lit-text"), /e\u0301$/);
    });

    await t.test("keeps the last key through a reload", async () => {
      await open();
      await page.focus(box("messages[0].content"));
      await pressWith(page, "Control", "a");
      // With no timers, the address never catches up.
      await page.evaluate(() => globalThis.setTimeout = () => {});
      await page.keyboard.type("Just typed");
      await page.type("[name=max_length]", "77");
      await page.reload();
      await settle();
      assert.equal(await valueOf("messages[0].content"), "Just typed");
      assert.equal(await page.$eval("[name=max_length]", ({ value }) => value), "77");
    });

    await t.test("opens a released link, and a lesson's", async () => {
      const { fragment, state } = readJson(`${ROOT}/tests/fixtures/released/916f728/link.json`);
      await page.goto(playground.url + fragment);
      await page.reload();
      await settle();
      assert.equal(await json(), state.messages);
      await page.goto(
        playground.url + await playgroundLink([user("Hi")], { add_generation_prompt: true }, "qwen3"),
      );
      await sees("#tokens", "151644");
      assert.deepEqual(await ids(), idsOf(qwen, [user("Hi")], true));
    });

    await t.test("lists a model once, and undoes to no other model's template", async () => {
      await open({ model: "Qwen/Qwen3-0.6B" });
      assert.deepEqual(await texts("[name=model] option"), [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "Qwen/Qwen3-0.6B",
      ]);
      await page.select("[name=model]", "smollm2");
      await settle();
      await page.focus("#template .cm-content");
      await pressWith(page, "Control", "z");
      assert.match(await text("#template"), /SmolLM/);
      assert.equal(await page.$eval("#reset-template", ({ hidden }) => hidden), true);
    });

    await t.test("tells what each model drops of a tool call, and whose template fails", async () => {
      await open({ ...EXAMPLES["A tool call"], model: qwen3, other_model: "smollm2", view: "compare" });
      const ignored = await texts("#diff .note");
      assert.ok(ignored.every((note) => note.startsWith("Ignored by B")), String(ignored));
      assert.match(String(ignored), /tools.*tool_calls/);
      assert.match(await text("#diff"), /The texts differ after 19 characters: A has "# Tools/);
      // "You" starts both system prompts, and must not cut them into pieces.
      const passage = await page.$eval(
        "#diff > div ::-p-text(·Tools)",
        (chip) => chip.closest("div").innerText,
      );
      assert.match(passage, /·Tools[^]*You[^]*·may[^]*·functions/);
      assert.doesNotMatch(await text("#diff"), /more spans/);
      await type("other_template", "\n{% if %}");
      assert.match(await text("#diff"), /In B, .*SmolLM2.*line 2/);
      assert.equal(await text("#other_template .wrong-line"), "{% if %}");
    });

    await t.test("shows tokens on a small phone's first screen, and a tapped token's sources", async () => {
      await page.setViewport({ width: 320, height: 568 });
      await open();
      /** Whether an element is on the screen, with nothing over it. */
      const isInSight = (selector) =>
        page.$eval(selector, (element) => {
          const { x, width, top, bottom } = element.getClientRects()[0];
          return [top + 2, bottom - 2].every((y) =>
            element.contains(document.elementFromPoint(x + width / 2, y))
          );
        });
      assert.ok(await isInSight("#tokens > :nth-child(2) .chip"));
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
      const boxOf = async (selector) => (await page.$(selector)).boundingBox();
      assert.ok((await boxOf("[name=model]")).width > 110, "The model's name can be read.");
      const [redo, section] = [await boxOf("#redo"), await boxOf("#conversation")];
      assert.ok(redo.x + redo.width <= section.x + section.width);
      await chip("after").click();
      assert.match(await text("#detail"), /messages\[3\]\.content.*And after that.*message\['content'\]/);
      for (const selector of ["#tokens [aria-selected]", "#detail mark", "#detail :nth-child(3) code"]) {
        assert.ok(await isInSight(selector), selector);
      }
    });

    assert.deepEqual(playground.errors, []);
  } finally {
    await playground.close();
  }
});
