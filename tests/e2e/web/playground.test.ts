// The playground, driven as a person would. One browser serves all, since a start takes seconds.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { loadTokenizer, trace } from "../../../lib/mod.ts";
import { toFragment } from "../../../scripts/web/playground/link.ts";
import { INITIAL } from "../../../scripts/web/playground/state.ts";
import { QWEN3 } from "../../support/inputs.ts";
import { HUB_MODEL, openPlayground } from "./playground-page.ts";
import { find, needsChromium, preferDark } from "./browser.ts";

const MARKUP = "</span><img id=injected src=x onerror=injected=1>";
const RUNAWAY = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
const LINES = "{% for m in messages %}\n[{{ m.role }}]\n{{ m.content }}<|im_end|>\n{% endfor %}";
const QWEN3_START = 151644;
/** How PyTorch's greedy reply to "Hello." starts on SmolLM2. */
const HELLO = [19556, 17, 339, 5248];

const ask = (content) => [{ role: "user", content }];
const chat = (question, answer) => [...ask(question), { role: "assistant", content: answer }];

test("the playground", needsChromium, async (t) => {
  const smollm2 = await loadTokenizer("smollm2");
  const idsOf = (messages) => trace(smollm2, messages, { add_generation_prompt: true }).input_ids;
  const playground = await openPlayground({ weights: true });
  const { page, hub, requests, settle, texts, tab, click, sees, paste, type } = playground;
  const { ids, chip, count, open, drop, assertNoMarkup } = playground;
  const text = async (selector) => (await texts(selector)).join("");
  const hasWeights = () =>
    requests.some(({ url, method }) => method === "GET" && /\.(bin|safetensors)$/.test(url));
  try {
    await t.test("shows a first example with no click, and links to the lessons", async () => {
      await page.goto(playground.url);
      await settle();
      assert.deepEqual(await ids(), idsOf(JSON.parse(INITIAL.messages)));
      assert.match(await text("#tokens .trained"), /^The.*always.*im_end/);
      assert.match(await text("#findings"), /no findings/);
      assert.equal(await page.$eval("a", (link) => link.getAttribute("href")), "lessons/index.html");
      assert.deepEqual(requests.filter(({ url }) => !url.startsWith(playground.url)), []);
    });

    await t.test("follows each edit, as lines come and go", async () => {
      await type("messages", ask("One"));
      for (let i = 0; i < 3; i++) await page.keyboard.press("ArrowLeft");
      await page.keyboard.type(" 🚣\\n\\ntwo\\n3");
      await settle();
      assert.deepEqual(await ids(), idsOf(ask("One 🚣\n\ntwo\n3")));
      const long = "knot bend hitch ".repeat(150);
      for (
        const content of [
          "a\nb\na\nb\nc",
          "a\nb\nc",
          "c\n\nx y a\nb",
          long,
          `x ${long}`,
          `${long} x\n${long}`,
        ]
      ) {
        await type("messages", ask(content));
        assert.deepEqual(await ids(), idsOf(ask(content)));
      }
    });

    await t.test("lights a token's message and template line, and the reverse", async () => {
      await type("template", LINES);
      await type("messages", JSON.stringify(chat('Say\n"é" twice', "Never again"), null, 1));
      await chip("twice").click();
      assert.equal(await text("#messages .lit-text"), " twice");
      assert.match(await text("#messages .lit-line"), /^ { +"role": "user",.*twice" },$/);
      assert.equal(await text("#template .lit-line"), "{{ m.content }}<|im_end|>");
      await chip("im_end").click();
      assert.equal(await text("#template .lit-text"), "<|im_end|>");
      assert.deepEqual(await texts("#messages .lit-line"), []);

      await find(page, "#messages .cm-line", "Never").click();
      assert.match(await text("#tokens .lit"), /^ass.*Never.*again\d+( ✓)?$/);
      await find(page, "#template .cm-line", "m.role").click();
      await sees("#detail", "Line 2 wrote");
      assert.match(await text("#tokens .lit"), /^\[\d+user.*\[.*ass/);
      assert.doesNotMatch(await text("#tokens .lit"), /twice|im_end/);

      const conversations = [{ from: "human", value: "Tie it" }, { from: "gpt", value: "Done now" }];
      await type("messages", { system: "Be kind", conversations });
      await chip("now").click();
      assert.equal(await text("#messages .lit-text"), " now");
    });

    await t.test("tells what had no effect, and what is wrong with the template", async () => {
      await click("Edited. Back to the model's own");
      await tab("Variables");
      await type("variables", { add_generation_promt: true });
      assert.match(await text("#ignored"), /Misspelt.*Did you mean add_generation_prompt/);
      await type("variables", "{}");
      await type("template", LINES.replace("im_end", "im_edn"));
      assert.match(await text("#findings"), /Did you mean <\|im_end\|>\?Line 3/);
    });

    await t.test("names the place of a mistake, and keeps what was typed through a reload", async () => {
      await type("template", "{{ messages }}\n{% if %}");
      assert.match(await text("#problem"), /chat template, line 2/);
      assert.equal(await text("#template .wrong-line"), "{% if %}");
      await type("messages", "[\n{'role': 1}]");
      assert.match(await text("#problem"), /In the messages: .*line 2.*double quotes/);
      await click("Copy link");
      await sees("#notice", "link");
      await page.reload();
      await settle();
      assert.equal(await text("#messages .cm-line"), "[{'role': 1}]");
      assert.equal(await text("#template .cm-line"), "{{ messages }}{% if %}");

      await page.goto(page.url().slice(0, -30));
      await sees("#notice", "This link is damaged");
      assert.equal(await text("#messages .cm-line"), "[{'role': 1}]");
      await page.goto(playground.url + await toFragment(INITIAL));
      await sees("#tokens", "sailing");
      assert.equal(await text("#notice"), "");
    });

    await t.test("takes keys while a template runs away, and recovers", async () => {
      await type("messages", ask("Hi"));
      await type("template", RUNAWAY);
      assert.match(await text("#problem"), /passed the limit|Stopped after/);
      await type("template", "{{ 'a b ' * 9000000 }}");
      assert.match(await text("#problem"), /36,000,000 characters, and this page takes 500,000/);
      // This one stays within the limits, but its check renders it many times.
      await paste("template", RUNAWAY.replaceAll("99999", "1800"));
      await sees("#status", "Still working");
      await paste("template", "{{ messages[0].content }}");
      await settle();
      assert.equal(await text("#problem"), "");
      assert.match(await text("#tokens"), /^Hi\d+$/);
    });

    await t.test("keeps markup as text: in a link, a message, a template and a file's name", async () => {
      const messages = JSON.stringify([{ role: MARKUP, content: MARKUP, [MARKUP]: MARKUP }]);
      const variables = JSON.stringify({ [MARKUP]: 1 });
      await open({ messages, variables, template: `${LINES}${MARKUP}`, view: "compare", ending: MARKUP });
      await sees("#diff", "Only in A");
      assert.ok((await text("#ignored")).includes(MARKUP));
      await tab("Tokens");
      await chip("img").click();
      await page.select("[name=form]", "text");
      assert.ok((await text("#plain")).includes(`[${MARKUP}]`));
      await assertNoMarkup();
      await type("template", `{{ raise_exception('${MARKUP}') }}`);
      assert.ok((await text("#problem")).includes(MARKUP));
      await drop({ [`${MARKUP}.jinja`]: LINES });
      await sees("#notice", `${MARKUP}.jinja is now the template`);
      await assertNoMarkup();
      const name = `${MARKUP.slice("</span>".length)}.jsonl`;
      await drop({ [name]: JSON.stringify({ messages: chat(MARKUP, `${MARKUP}<|im_start|>`) }) });
      await sees("#report", name);
      await sees("#row-view", "img");
      await assertNoMarkup();
      await open({ model: MARKUP });
      assert.ok((await text("#problem")).includes(MARKUP));
      await assertNoMarkup();
    });

    await t.test("downloads nothing that a link names until a click", async () => {
      await open({ model: HUB_MODEL, view: "generate" });
      assert.deepEqual(hub.requests, []);
      await click("Download its tokenizer");
      await settle();
      assert.equal((await ids())[0], QWEN3_START);
      assert.ok(hub.requests.length > 0);
      assert.equal(hasWeights(), false);
    });

    await t.test("takes its first model from the hub if the site holds none", async () => {
      await playground.withSite({ models: [], variables: { HF_ENDPOINT: hub.url } }, open);
      // The mock has no Qwen3.
      assert.match(await text("#notice"), /SmolLM2-135M-Instruct stands in for Qwen\/Qwen3-0.6B/);
      assert.deepEqual(await ids(), idsOf(JSON.parse(INITIAL.messages)));
    });

    await t.test("compares two templates, and two models", async () => {
      await open({ view: "compare" });
      assert.match(await text("#diff"), /have the same tokens/);
      await type("other_template", LINES + "more ".repeat(99));
      assert.match(await text("#diff"), /… \d+ more …/);
      assert.match(await text("#diff"), /B is .* with an edited template.*agree for 0 tokens/);
      await click("Back to the model's own template");
      await page.select("[name=other_model]", playground.qwen3);
      await settle();
      assert.match(await text("#diff"), /the vocabularies differ: A has "<\|im_start\|>" as 1, .* as 151644/);
    });

    await t.test("takes dropped tokenizer files, and explains wrong ones", async () => {
      await tab("Tokens");
      const before = await ids();
      await drop({ "model.gguf": "GGUF" });
      await sees("#notice", "model.gguf cannot be read in a browser");
      await drop({ "tokenizer.json": "<html>" });
      await sees("#notice", /✗ tokenizer\.json/);
      await drop({ "tokenizer_config.json": "{}" });
      await sees("#notice", "has no tokenizer.json");
      assert.deepEqual(await ids(), before);

      await click("Add…");
      const choosing = page.waitForFileChooser();
      await click("Choose files…");
      await (await choosing).accept(
        ["tokenizer.json", "tokenizer_config.json"].map((name) => join(QWEN3, name)),
      );
      await sees("#tokens", String(QWEN3_START));
      await click("Copy link");
      await sees("#notice", "no file that you dropped");
      await page.reload();
      await sees("#notice", "Drop them again");
      await settle();
      assert.deepEqual(await ids(), before);
    });

    await t.test("audits a dropped dataset and pages through its rows, with no request about it", async () => {
      await drop({ "notes.txt": "" });
      await sees("#dataset-status", "notes.txt has no rows");
      const rows = Array.from({ length: 40 }, (_, i) => ({ messages: chat(`Knot ${i + 1}?`, "Bowline") }));
      rows[29].messages.pop();
      const start = requests.length;
      await drop({ "knots.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") });
      await sees("#report", "errors in 1 of 40 rows");
      async function rowIds(row) {
        await sees(`#row-view[data-row="${row}"]`);
        return await page.$$eval("#row-view [title]", (all) => all.map((one) => +one.title));
      }
      await rowIds(29);
      await click("Next");
      assert.deepEqual(await rowIds(30), trace(smollm2, rows[30].messages).input_ids);
      await page.locator("#row").fill("20");
      await click("Next worst");
      assert.deepEqual(await rowIds(29), trace(smollm2, rows[29].messages).input_ids);
      assert.match(await text("#row-view"), /^× error/);
      await click("Edit as messages");
      await sees("#boxes", "Knot 30?");
      const isOwnFile = ({ url, method }) =>
        method === "GET" && url.startsWith(playground.url) && !url.includes("?");
      assert.deepEqual(requests.slice(start).filter((request) => !isOwnFile(request)), []);
    });

    await t.test("works by keyboard alone, and fits a phone in dark mode", async () => {
      await page.setViewport({ width: 360, height: 700 });
      await preferDark(page);
      await open();
      const visited = [];
      while (visited.at(-1) !== "tokens" && visited.length < 50) {
        await page.keyboard.press("Tab");
        visited.push(
          await page.evaluate(() => document.activeElement.id || document.activeElement.ariaLabel),
        );
      }
      assert.ok(visited.includes("messages[0].content") && visited.includes("tokens"), String(visited));
      for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
      assert.equal(await text("#boxes .lit-text"), " teach");
      assert.match(await text("#detail"), /messages\[0\]\.content \[3:9\]/);
      await page.keyboard.press("End");
      const boxOf = async (selector) => (await page.$(selector)).boundingBox();
      const selected = await boxOf("#tokens [aria-selected]");
      assert.ok(selected.y + selected.height <= (await boxOf("#detail")).y + 1);
      await page.focus("[name=view][value=tokens]");
      for (const view of ["compare", "generate", "dataset", "tokens"]) {
        await page.keyboard.press("ArrowRight");
        await sees(`[data-view=${view}]`);
        await settle();
        const cut = await page.$$eval(
          "html, section",
          (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length,
        );
        assert.equal(cut, 0, view);
      }
      const red = await page.evaluate(() =>
        parseInt(getComputedStyle(document.body).backgroundColor.slice(4))
      );
      assert.ok(red < 50);
      await page.setViewport({ width: 1280, height: 800 });
    });

    await t.test("asks before it takes weights, then steps through PyTorch's tokens", async () => {
      await type("messages", { messages: ask("Hello."), max_tokens: HELLO.length });
      await tab("Generate");
      await click("One token");
      const offer = /exact: 270 MB to download, .* of memory/;
      await sees("button", offer);
      assert.equal(hasWeights(), false);
      await click(offer);
      await sees("#candidates", "for token 1");
      assert.equal(await count("#reply .chip"), 1);
      assert.equal(await count("#candidates tr"), 8);
      assert.equal(hasWeights(), true);
      await click("Generate");
      await sees("#parsed", `"content": "Hello! I'm"`);
      for (const [i, id] of HELLO.entries()) {
        await (await page.$$("#reply .chip"))[i].click();
        assert.equal((await texts("#candidates .chosen td"))[2], String(id));
      }
      await type("messages", ask("Another"));
      assert.equal(await count("#reply .chip"), 0);
    });

    await t.test("lets kept weights be loaded in 8 bits, and names what of a body it does not use", async () => {
      const body = { messages: ask("Hello."), temperature: 1.5, stop: ["!"], max_tokens: 2 };
      await open({ messages: JSON.stringify(body), view: "generate" });
      await click("One token");
      await click(/8-bit: already downloaded/);
      await sees("#candidates", "with 8-bit weights");
      assert.equal((await texts("#candidates .chosen td"))[2], String(HELLO[0]));
      assert.match(await text("#unused"), /the body's temperature, stop\./);
    });

    assert.deepEqual(playground.errors, []);
  } finally {
    await playground.close();
  }
});
