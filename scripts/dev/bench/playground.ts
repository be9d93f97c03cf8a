/// <reference lib="dom" />
/** How long the playground takes from a key to the frame with its tokens, beside `trace` alone in this process. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "puppeteer-core";
import { chooseModel } from "../../../lib/lesson/choose.ts";
import { getChatTemplate, loadTokenizer, type Message, type Tokenizer, trace } from "../../../lib/mod.ts";
import { launchChromium } from "../../verify/browser.ts";
import { findChromium } from "../../verify/chromium.ts";
import { findModels } from "../../web/build/models.ts";
import { writePlayground } from "../../web/build/site.ts";
import { toFragment } from "../../web/playground/link.ts";
import { INITIAL } from "../../web/playground/state.ts";
import { serveSite } from "../../web/serve.ts";
import { type Bench, median } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

const TOKENS = 2000;
const TYPED = "and then tie it off ";
const WORDS = "The bowline makes a fixed loop at the end of a line, and is easy to undo after a load".split(
  " ",
);

interface Workload {
  name: string;
  /** A conversation that grows with `size`. */
  messages(size: number): Message[];
  /** The keys go in at the end of the last element that this selects. */
  editor: string;
}

const words = (count: number, from = 0) =>
  Array.from({ length: count }, (_, i) => WORDS[(from + i * 7) % WORDS.length]).join(" ");
const turns = (count: number) =>
  Array.from(
    { length: 2 * count + 1 },
    (_, i) => ({ role: i % 2 ? "assistant" : "user", content: words(40, i) }),
  );

const BOXES = "#boxes textarea";
const TEMPLATE = "#template .cm-content";

const WORKLOADS: Workload[] = [
  { name: "A key in one of many messages", messages: turns, editor: BOXES },
  {
    name: "A key in one long message",
    messages: (size) => [{ role: "user", content: words(20 * size) }],
    editor: BOXES,
  },
  { name: "A key in the template", messages: turns, editor: TEMPLATE },
];

/** Runs in the page. A message that is posted during a frame arrives once that frame is laid out and painted. */
function timeNextKey(): void {
  const time = new Promise<number>((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(performance.now() - timeStamp);
      const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => port2.postMessage(null));
      });
      observer.observe(document.querySelector("#tokens")!, { childList: true, subtree: true });
    }, { once: true, capture: true });
  });
  Reflect.set(globalThis, "keyTime", time);
}

async function timeKeys(page: Page, { editor }: Workload, rounds: number): Promise<number[]> {
  await page.waitForSelector('#result[aria-busy="false"]', { timeout: 120_000 });
  await (await page.$$(editor)).at(-1)!.focus();
  await page.keyboard.down("Control");
  await page.keyboard.press("End");
  await page.keyboard.up("Control");
  const times: number[] = [];
  for (const key of TYPED.repeat(rounds)) {
    await page.evaluate(timeNextKey);
    await page.keyboard.type(key);
    times.push(await page.evaluate(() => Reflect.get(globalThis, "keyTime")));
    // The pause after a word is long enough for the slower checks to start, so some keys meet them.
    await sleep(key === " " ? 300 : 80);
  }
  return times.sort((a, b) => a - b);
}

async function measureWorkload(
  page: Page,
  url: string,
  tokenizer: Tokenizer,
  workload: Workload,
  rounds: number,
) {
  let size = 1;
  while (trace(tokenizer, workload.messages(size)).tokens.length < TOKENS) size++;
  const messages = workload.messages(size);
  const alone = median(Array.from({ length: 21 }, () => {
    const started = performance.now();
    trace(tokenizer, messages);
    return performance.now() - started;
  }));
  // What is typed after the template's last tag must not be trimmed away.
  const template = workload.editor === TEMPLATE ? `${getChatTemplate(tokenizer)}.` : null;
  await page.goto("about:blank");
  await page.goto(
    url + await toFragment({ ...INITIAL, messages: JSON.stringify(messages, null, 1), template }),
  );
  const times = await timeKeys(page, workload, rounds);
  const slow = times[Math.ceil(times.length * 0.95) - 1];
  return [workload.name, figure(alone), beside(median(times), alone), figure(slow)];
}

export async function run(bench: Bench): Promise<void> {
  const workloads = WORKLOADS.filter(({ name }) => bench.wants(name));
  if (!workloads.length) return;
  const { source, id } = await chooseModel({ weights: false });
  const tokenizer = await loadTokenizer(source);
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-bench-"));
  await writePlayground(join(folder, "site"), await findModels([{ source, weights: false }]), true);
  const server = await serveSite(join(folder, "site"));
  const browser = await launchChromium(findChromium().path, { userDataDir: join(folder, "profile") });
  try {
    const page = await browser.newPage();
    await page.setViewport({ width: 1280, height: 800 });
    const rows = [];
    for (const workload of workloads) {
      rows.push(await measureWorkload(page, server.url, tokenizer, workload, bench.rounds));
    }
    printTable([`${id}, ${TOKENS} tokens, ms`, "trace alone", "Playground, median", "95th percentile"], rows);
  } finally {
    await browser.close();
    server.close();
    rmSync(folder, { recursive: true, maxRetries: 3 });
  }
}
