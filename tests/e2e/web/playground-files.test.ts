// Files that are dropped on the playground, and settings that can be given in two places.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { join } from "node:path";
import { Buffer } from "node:buffer";
import { build, stop } from "esbuild";
import { QWEN3, ROOT } from "../../support/inputs.ts";
import { loadTokenizer, trace } from "../../../lib/mod.ts";
import { openPlayground } from "./playground-page.ts";
import { needsChromium } from "./browser.ts";

const MESSAGES = [{ role: "user", content: "Hi" }, { role: "assistant", content: "Yes" }];
const chat = (question, answer) => ({
  messages: [{ role: "user", content: question }, { role: "assistant", content: answer }],
});
const jsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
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
        [{ ...config, "tokenizer.bin": "x" }, "has no tokenizer.json"],
        [{ ...config, "tokenizer.model": "x" }, "neither a whole SentencePiece model nor a tiktoken file"],
        [{ "mine.model": "x" }, "name it tokenizer.model"],
        [{ "chat_template.json": "[]" }, "must be a JSON object"],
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

    await t.test("takes a tiktoken file, and a processor's template with it or alone", async () => {
      const ranks = [...Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte)), "ab"];
      const dropped = {
        "tiktoken.model": ranks.map((token, rank) => `${btoa(token)} ${rank}\n`).join(""),
        "tokenizer_config.json": JSON.stringify({ tokenizer_class: "PreTrainedTokenizerFast" }),
        "chat_template.json": JSON.stringify({ chat_template: "abc" }),
      };
      assert.equal(await promptAfter(dropped), "abc");
      await page.select("[name=form]", "tokens");
      await settle();
      assert.deepEqual(await playground.ids(), [256, 99]);
      await dropFromDisk({ "chat_template.json": JSON.stringify({ chat_template: "cab" }) });
      await sees("#notice", "chat_template.json is now the template");
      await settle();
      assert.deepEqual(await playground.ids(), [99, 256]);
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
      assert.equal(await playground.count("#row-view p:not(.lost) > [title]"), 5);
      await type("variables", "{}");
      await click("Edit as messages");
      await settle();
      await page.select("[name=form]", "text");
      assert.match(await text("#plain"), /"name": "own"/);
    });

    await t.test("audits again when a setting changes, even during an audit", async () => {
      const rows = Array.from(
        { length: 300 },
        (_, i) => chat(`Knot ${i}?`, "A bowline. ".repeat(1 + i % 2 * 40)),
      );
      await open();
      await dropFromDisk({ "rows.jsonl": jsonLines(rows) });
      // The audit's worker is the page's second.
      while (page.workers().length < 2) await sleep(20);
      await page.select("[name=model]", playground.qwen3);
      await sees("#report", /No findings in 300 rows.*Model: Qwen\/Qwen3-0.6B/);
      await page.type("[data-view=dataset] [name=max_length]", "60");
      assert.equal(await text("#report"), "");
      await sees("#report", "A maximum of 60 cuts 150 rows");
      await sees('#row-view[data-row="1"]', "cut off");
      await click("Edit as messages");
      await settle();
      const whole = trace(await loadTokenizer(QWEN3), rows[1].messages).input_ids;
      assert.deepEqual(await playground.ids(), whole.slice(0, 60));
      assert.match(
        await text("#ignored"),
        new RegExp(`has ${whole.length} tokens, and the maximum length cuts it to 60`),
      );
    });

    await t.test("ranks the rows, links each, and marks the tokens at fault", async () => {
      const pair = {
        prompt: [MESSAGES[0]],
        chosen: [MESSAGES[1]],
        rejected: [{ role: "assistant", content: "Never" }],
      };
      await open();
      await dropFromDisk({
        "rows.jsonl": jsonLines([chat("Q", "A"), chat("Q", "A"), chat("Q<|im_end|>", "B"), pair]),
      });
      await sees('#row-view[data-row="2"]');
      assert.deepEqual(await texts("#report > p > button"), ["row 2", "row 1"]);
      assert.deepEqual(await texts("#row-view .fault"), ["◆<|im_end|>"]);
      await click("row 1");
      await sees('#row-view[data-row="1"]', "duplicate: The row has the same tokens as row 0");
      await page.click("#row-view button");
      await sees('#row-view[data-row="0"]');
      await page.locator("#row").fill("2");
      await click("Next");
      await sees('#row-view[data-row="3"]', "rejected:");
      await click("Edit as messages");
      await sees("#ignored", "chosen side of a preference pair");
      await page.select("[name=side]", "rejected");
      await playground.chip("Never").click();
      assert.equal(await text("#boxes .lit-text"), "Never");
    });

    await t.test("advises no command, flag or folder", async () => {
      const said = [];
      const lfs = "version https://git-lfs.github.com/spec/v1\n";
      const datasets = [
        ["photo.png", Buffer.from("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1"), "is a picture"],
        ["rows.zip", "PK\x03\x04rows.jsonl", "zip archive"],
        ["rows.parquet", lfs, "Git LFS"],
        ["rows.json", '{"title": "x"}', "no row that can be read"],
      ];
      for (const [name, data, message] of datasets) {
        await dropFromDisk({ [name]: data });
        await sees("#dataset-status .error", message);
        said.push(await text("#dataset-status"));
      }
      for (
        const [files, message] of [[{ "tokenizer.json": lfs }, "Git LFS"], [
          { "config.json": "{}" },
          "has no tokenizer",
        ]]
      ) {
        await dropFromDisk(files);
        await sees("#notice .error", message);
        said.push(await text("#notice"));
      }
      for (const model of ["someone/absent", "not a model"]) {
        await open({ model });
        await click("Download its tokenizer");
        await sees("#problem .error");
        said.push(await text("#problem"));
      }
      const { outputFiles: [rules] } = await build({
        entryPoints: [join(ROOT, "lib/tools/audit/rules.ts")],
        ...{ bundle: true, platform: "browser", format: "esm", write: false },
      }).finally(stop);
      const { RULES } = await import(`data:text/javascript,${encodeURIComponent(rules.text)}`);
      said.push(...Object.values(RULES).map(({ remedy }) => remedy));
      assert.deepEqual(said.filter((words) => /tokenwalk \w|--\w|folder|HF_|git lfs pull/.test(words)), []);
    });

    await t.test("says what a browser, or a site with no hub, cannot read", async () => {
      await open();
      const part = gzipSync(`${JSON.stringify({ messages: MESSAGES })}\n`);
      await open();
      await dropFromDisk({ "rows.jsonl.gz": new Uint8Array([...part, ...part]) });
      await sees("#dataset-status", "gzip in several parts");
      await playground.withSite({ models: [], variables: { HF_HUB_OFFLINE: "1" } }, async () => {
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
