// The playground in Chromium, and what a person does there.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { writeAtomic } from "../../../lib/core/host/disk.ts";
import { loadTokenizer } from "../../../lib/mod.ts";
import { toFragment } from "../../../scripts/web/playground/link.ts";
import { INITIAL } from "../../../scripts/web/playground/state.ts";
import { startHub } from "../../support/hub.ts";
import { QWEN3 } from "../../support/inputs.ts";
import { buildPlayground, serveSite } from "./support.ts";
import { exactly, find, openPage, replaceText, sees, textsOf } from "./browser.ts";

export const HUB_MODEL = "someone/tuned";

/** A site with SmolLM2 and Qwen3's tokenizer, under a path, on a host that gives no threads. Its hub is a mock. */
export async function openPlayground({ weights = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-playground-"));
  const smollm2 = dirname((await loadTokenizer("smollm2")).files["tokenizer.json"]);
  const hub = await startHub({ [HUB_MODEL]: QWEN3, [PINNED.smollm2.id]: smollm2 });
  hub.commit = PINNED.smollm2.revision;
  await buildPlayground(join(folder, "a class"), ["smollm2", QWEN3], { weights });
  const path = join(folder, "a class/site.json");
  const manifest = JSON.parse(readFileSync(path, "utf8"));
  manifest.variables = { TOKENWALK_MODEL: "smollm2", HF_ENDPOINT: hub.url };
  writeFileSync(path, JSON.stringify(manifest));
  const server = await serveSite(folder, { isolated: false });
  const url = `${server.url}a%20class/`;

  const page = await openPage();
  // The page's policy would stop injected markup from running, and so hide that it was injected.
  await page.setBypassCSP(true);
  const [requests, errors] = [[], []];
  page.on("request", (request) => {
    if (!request.url().startsWith("data:")) requests.push({ url: request.url(), method: request.method() });
  });
  page.on("pageerror", (error) => errors.push(error.message));

  const settle = () => page.waitForSelector('#result[aria-busy="false"]');
  const editor = (name) => page.waitForSelector(`#${name} .cm-content`);
  const texts = (selector) => textsOf(page, selector);

  const tab = (name) => find(page, ".tabs label", exactly(name)).click();
  const box = (path) => `#boxes [aria-label="${path}"]`;

  async function paste(name, text) {
    if (name === "messages") await tab("JSON");
    await (await editor(name)).focus();
    await replaceText(page, typeof text === "string" ? text : JSON.stringify(text));
  }

  return {
    ...{ page, hub, url, requests, errors, settle, texts, paste },
    ...{ tab, box },
    /** Replaces the text of the box that shows this path. */
    async fill(path, text) {
      await page.focus(box(path));
      await replaceText(page, text);
      await settle();
    },
    /** Clicks the button that has this label, which is a string or a pattern. */
    click: (label) => find(page, "button", typeof label === "string" ? exactly(label) : label).click(),
    sees: (selector, text) => sees(page, selector, text),
    count: async (selector) => (await texts(selector)).length,
    /** Runs `use` while the site's manifest has these other fields. */
    async withSite(fields, use) {
      writeFileSync(path, JSON.stringify({ ...manifest, ...fields }));
      await use().finally(() => writeFileSync(path, JSON.stringify(manifest)));
    },
    qwen3: manifest.models[1].source,
    async type(name, text) {
      await paste(name, text);
      await settle();
    },
    ids: async () => (await texts("#tokens .token")).map((text) => parseInt(text)),
    chip: (text) => find(page, "#tokens .chip", text),
    /** A fresh page, from a link to this state. */
    async open(state = {}) {
      await page.goto("about:blank");
      await page.goto(url + await toFragment({ ...INITIAL, ...state }));
      await settle();
    },
    async drop(files) {
      await (await editor("template")).evaluate((target, files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
        target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      }, files);
    },
    /** Writes files, and drags what is at their top onto the page, as from a file manager. */
    async dropFromDisk(files) {
      const root = mkdtempSync(join(folder, "dropped-"));
      for (const [path, data] of Object.entries(files)) writeAtomic(join(root, path), data);
      const paths = readdirSync(root).map((name) => join(root, name));
      const session = await page.createCDPSession();
      for (const type of ["dragEnter", "dragOver", "drop"]) {
        const data = { items: [], files: paths, dragOperationsMask: 1 };
        await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
      }
    },
    async assertNoMarkup() {
      assert.equal(await page.$("[onerror], #injected"), null);
      assert.equal(await page.evaluate(() => globalThis.injected), undefined);
    },
    async close() {
      await page.browser().close();
      server.close();
      await hub.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
