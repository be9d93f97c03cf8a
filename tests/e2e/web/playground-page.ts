// The playground in Chromium, and what a person does there.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { chromium } from "playwright-core";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { writeAtomic } from "../../../lib/core/host/disk.ts";
import { loadTokenizer } from "../../../lib/mod.ts";
import { toFragment } from "../../../scripts/web/playground/link.ts";
import { INITIAL } from "../../../scripts/web/playground/state.ts";
import { startHub } from "../../support/hub.ts";
import { QWEN3 } from "../../support/inputs.ts";
import { buildPlayground, CHROMIUM, serveSite } from "./support.ts";

export const HUB_MODEL = "someone/tuned";

/** A site with SmolLM2 and Qwen3's tokenizer, under a path, on a host that gives no threads. Its hub is a mock. */
export async function openPlayground() {
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-playground-"));
  const smollm2 = dirname((await loadTokenizer("smollm2")).files["tokenizer.json"]);
  const hub = await startHub({ [HUB_MODEL]: QWEN3, [PINNED.smollm2.id]: smollm2 });
  hub.commit = PINNED.smollm2.revision;
  await buildPlayground(join(folder, "a class"), ["smollm2", QWEN3]);
  const path = join(folder, "a class/site.json");
  const manifest = JSON.parse(readFileSync(path, "utf8"));
  manifest.variables = { TOKENWALK_MODEL: "smollm2", HF_ENDPOINT: hub.url };
  writeFileSync(path, JSON.stringify(manifest));
  const server = await serveSite(folder, { isolated: false });
  const url = `${server.url}a%20class/`;

  const browser = await chromium.launch({ executablePath: CHROMIUM });
  // The page's policy would stop injected markup from running, and so hide that it was injected.
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, bypassCSP: true });
  context.setDefaultTimeout(300_000);
  const page = await context.newPage();
  const [requests, errors] = [[], []];
  context.on("request", (request) => requests.push({ url: request.url(), method: request.method() }));
  page.on("pageerror", (error) => errors.push(error.message));

  const settle = () => page.locator('#result[aria-busy="false"]').waitFor();
  const editor = (name) => page.locator(`#${name} .cm-content`);
  const texts = (selector) => page.locator(selector).allTextContents();
  const tab = (name) => page.getByRole("radio", { name }).check();
  const click = (name) => page.getByRole("button", { name, exact: true }).click();
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

  async function paste(name, text) {
    await editor(name).focus();
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.insertText(typeof text === "string" ? text : JSON.stringify(text));
  }

  return {
    ...{ page, hub, url, requests, errors, settle, editor, texts, tab, click, sees, paste },
    qwen3: manifest.models[1].source,
    async type(name, text) {
      await paste(name, text);
      await settle();
    },
    ids: async () => (await texts("#tokens .token")).map((text) => parseInt(text)),
    chip: (hasText) => page.locator("#tokens .chip", { hasText }).first(),
    /** A fresh page, from a link to this state. */
    async open(state = {}) {
      await page.goto("about:blank");
      await page.goto(url + await toFragment({ ...INITIAL, ...state }));
      await settle();
    },
    async drop(files) {
      const dataTransfer = await page.evaluateHandle((files) => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
      }, files);
      await editor("template").dispatchEvent("drop", { dataTransfer });
    },
    /** Writes files, and drags what is at their top onto the page, as from a file manager. */
    async dropFromDisk(files) {
      const root = mkdtempSync(join(folder, "dropped-"));
      for (const [path, data] of Object.entries(files)) writeAtomic(join(root, path), data);
      const paths = readdirSync(root).map((name) => join(root, name));
      const session = await context.newCDPSession(page);
      for (const type of ["dragEnter", "dragOver", "drop"]) {
        const data = { items: [], files: paths, dragOperationsMask: 1 };
        await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
      }
    },
    async assertNoMarkup() {
      assert.equal(await page.locator("[onerror], #injected").count(), 0);
      assert.equal(await page.evaluate(() => globalThis.injected), undefined);
    },
    async close() {
      await browser.close();
      server.close();
      await hub.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
