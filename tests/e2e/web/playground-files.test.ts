// Files that are dropped on the playground, and settings that can be given in two places.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { loadTokenizer } from "../../../lib/mod.ts";
import { openPlayground } from "./playground-page.ts";
import { needsChromium } from "./browser.ts";

const MESSAGES = [{ role: "user", content: "Hi" }, { role: "assistant", content: "Yes" }];
const toolsOf = (name) => [{ type: "function", function: { name, parameters: {} } }];
const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, data]) => [`${folder}/${name}`, data]));

test("the playground's files", needsChromium, async (t) => {
  const { files } = await loadTokenizer("smollm2");
  const tokenizer = {
    "tokenizer.json": readFileSync(files["tokenizer.json"]),
    "tokenizer_config.json": JSON.stringify({ chat_template: "config" }),
  };
  const playground = await openPlayground();
  const { page, settle, texts, tab, click, sees, type, open, dropFromDisk } = playground;
  const text = async (selector) => (await texts(selector)).join("");
  let drops = 0;
  async function promptAfter(dropped) {
    await dropFromDisk(dropped);
    await sees("[name=model]", `files ${++drops}`);
    await settle();
    return await text("#plain");
  }
  try {
    await t.test("takes from a folder the template that Python takes", async () => {
      await open({ form: "text" });
      const strays = { "a.jinja": "stray", "z.jinja": "stray", "._chat_template.jinja": "stray" };
      assert.equal(await promptAfter(inFolder("tuned", { ...tokenizer, ...strays })), "config");
      assert.match(await text("#notice"), /^Left out, as Python would: [az]\.jinja, [az]\.jinja\./);
      const named = { "chat_template.jinja": "file", "additional_chat_templates/tool_use.jinja": "tools" };
      assert.equal(await promptAfter(inFolder("tuned", { ...tokenizer, ...strays, ...named })), "file");
      await type("messages", { messages: MESSAGES, tools: toolsOf("tide") });
      assert.equal(await text("#plain"), "tools");
    });

    await t.test("takes a template of any name among loose files, and a config that comes later", async () => {
      assert.equal(await promptAfter(tokenizer), "config");
      assert.equal(await promptAfter({ "tokenizer_config.json": '{ "chat_template": "later" }' }), "later");
      assert.equal(await promptAfter({ ...tokenizer, "mine.j2": "mine" }), "mine");
      assert.match(await text("#notice"), /mine\.j2 is this model's template/);
    });

    await t.test("does not mix two models, or guess among templates", async () => {
      const config = { "tokenizer_config.json": "{}" };
      const cases = [
        [inFolder("other", config), "has no tokenizer.json"],
        [{ ...config, "tokenizer.model": "x" }, "has no tokenizer.json"],
        [{ ...inFolder("a", tokenizer), ...inFolder("b", tokenizer) }, "one model's files at a time"],
        [{ "a.jinja": "a", "b.jinja": "b" }, "are both templates"],
        [inFolder("run", { "README.md": "x", "log.jsonl": "{}" }), "no tokenizer.json at its top"],
      ];
      for (const [dropped, message] of cases) {
        await click("Close");
        await dropFromDisk(dropped);
        await sees("#notice .error", message);
      }
      assert.equal(await text("#plain"), "mine");
    });

    await t.test("drops no setting in silence", async () => {
      const row = JSON.stringify({ messages: MESSAGES, tools: toolsOf("own") });
      await open({ model: playground.qwen3, messages: row, tools: JSON.stringify(toolsOf("typed")) });
      assert.match(await text("#ignored"), /The body's own tools have no effect/);
      await tab("Variables");
      await type("variables", { train_on: "last" });
      assert.match(await text("#problem"), /train_on is the Train setting/);
      await type("variables", { max_length: 5, truncation: true });
      await dropFromDisk({ "rows.jsonl": row });
      await sees("#row-view", "im_start");
      assert.equal(await playground.count("#row-view .token"), 5);
      await type("variables", "{}");
      await click("Edit as messages");
      await settle();
      await page.select("[name=form]", "text");
      assert.match(await text("#plain"), /"name": "own"/);
    });

    await t.test("says what a browser, or a site with no hub, cannot read", async () => {
      const part = gzipSync(`${JSON.stringify({ messages: MESSAGES })}\n`);
      await dropFromDisk({ "rows.jsonl.gz": new Uint8Array([...part, ...part]) });
      await sees("#dataset-status", "gzip in several parts");
      await playground.withEmptySite({ HF_HUB_OFFLINE: "1" }, async () => {
        await open({ model: "someone/absent" });
        await click("Download its tokenizer");
        await sees("#problem", "This site does not hold someone/absent, and never asks the hub");
      });
    });

    assert.deepEqual(playground.errors, []);
  } finally {
    await playground.close();
  }
});
