// Reading a link and writing the address both take a moment. Whatever the user does meanwhile, nothing may be lost.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fromFragment, toFragment } from "../../../scripts/web/playground/link.ts";
import { INITIAL } from "../../../scripts/web/playground/state.ts";
import { needsChromium } from "./browser.ts";
import { openPlayground } from "./playground-page.ts";

const saying = (content) => ({ messages: JSON.stringify([{ role: "user", content }]) });
const linkTo = (content) => toFragment({ ...INITIAL, ...saying(content) });

test("the playground's links", needsChromium, async (t) => {
  const playground = await openPlayground();
  const { page, url, open, fill, box, settle, sees } = playground;
  const shown = () => page.$eval(box("messages[0].content"), ({ value }) => value);
  const hash = () => page.evaluate(() => location.hash);

  /** Runs `start`, and holds back the result of the next stream of this class. Returns what lets it finish. */
  async function hold(name, start) {
    await page.evaluate((name) => {
      const Real = globalThis[name];
      globalThis.release = undefined;
      globalThis[name] = function (format) {
        globalThis[name] = Real;
        const { writable, readable } = new Real(format);
        const gate = new TransformStream({ flush: () => new Promise((go) => globalThis.release = go) });
        return { writable, readable: readable.pipeThrough(gate) };
      };
    }, name);
    await start();
    await page.waitForFunction(() => globalThis.release);
    // The wait is shorter than the pause after which the page would put a wrong address right again.
    return () =>
      page.evaluate(() => {
        globalThis.release();
        return new Promise((done) => setTimeout(done, 100));
      });
  }
  const startOpening = (fragment) => hold("DecompressionStream", () => page.goto(url + fragment));
  const startSaving = (text) => hold("CompressionStream", () => fill("messages[0].content", text));
  const addressHolds = async (content) =>
    assert.equal(JSON.parse((await fromFragment(await hash())).messages)[0].content, content);

  try {
    await t.test("a reload opens the link that was still being read", async () => {
      await open(saying("Before"));
      await startOpening(await linkTo("Linked"));
      await page.reload();
      await settle();
      assert.equal(await shown(), "Linked");
    });

    await t.test("if that link is damaged, the reload says so and keeps what was typed", async () => {
      await open(saying("Before"));
      await fill("messages[0].content", "Typed");
      await startOpening(await toFragment({ ...INITIAL, messages: undefined }));
      await page.reload();
      await settle();
      assert.match(String(await playground.texts("#notice")), /This link is damaged/);
      assert.equal(await shown(), "Typed");
    });

    await t.test("of two links, the later one stays open", async () => {
      await open(saying("Before"));
      const finishFirst = await startOpening(await linkTo("First"));
      await page.goto(url + await linkTo("Second"));
      await sees("#tokens", "Second");
      await finishFirst();
      assert.equal(await shown(), "Second");
    });

    await t.test("a slow save does not replace a link that has opened since", async () => {
      await open(saying("Before"));
      const finishSaving = await startSaving("Typed");
      await page.goto(url + await linkTo("Second"));
      await sees("#tokens", "Second");
      await finishSaving();
      await addressHolds("Second");
    });

    await t.test("a save does not replace a link that is still being read", async () => {
      await open(saying("Before"));
      await startOpening(await linkTo("Linked"));
      await (await startSaving("Typed"))();
      await addressHolds("Linked");
    });

    await t.test("a slow save does not replace a later one", async () => {
      await open(saying("Before"));
      const finishSaving = await startSaving("First");
      const before = await hash();
      await fill("messages[0].content", "Second");
      await page.waitForFunction((before) => location.hash !== before, {}, before);
      await finishSaving();
      await addressHolds("Second");
    });

    assert.deepEqual(playground.errors, []);
  } finally {
    await playground.close();
  }
});
