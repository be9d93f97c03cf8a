/** The browser kernel in headless Chromium, for `verify --runtime browser`. It runs on a site of its own. */
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import puppeteer, { type Browser, type LaunchOptions } from "puppeteer-core";
import { offlineVariable, readText } from "../../lib/core/hub/mod.ts";
import { isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { defaultDtype } from "../../lib/core/model/mod.ts";
import type { Message } from "../kernel/wire.ts";
import { listFiles } from "../paths.ts";
import { bundleApp, KERNEL } from "../web/build/bundle.ts";
import { writeKernelFiles } from "../web/build/kernel.ts";
import { findModels, writeModels } from "../web/build/models.ts";
import { serveSite } from "../web/serve.ts";
import type { Cells, Kernels } from "./client.ts";
import { courseOf } from "./course.ts";

/** Runs in the page. It accepts the download of the model that was asked for, and of no other. */
const connect = (variables: object) =>
  `import("./app/connection.js").then(({ Connection }) => {
  const published = [];
  const connection = new Connection(location.href, { folder: "", variables: ${JSON.stringify(variables)} }, {
    publish: (msg_type, content) => published.push({ header: { msg_type }, content }),
    ask: async ({ source, choices }) => choices.find((choice) => choice.source === source && choice.dtype === "${defaultDtype()}"),
    progress() {},
    setFile() {},
  });
  globalThis.request = (type, content) => connection.kernel.call("request", type, content);
  globalThis.setFile = (path, text) => connection.kernel.notify("setFile", path, new Blob([text]));
  globalThis.takePublished = () => JSON.stringify(published.splice(0));
})`;

async function startInPage(
  browser: Browser,
  url: string,
  variables: object,
  checkers: string | undefined,
  signal: AbortSignal,
): Promise<Cells> {
  const page = await browser.newPage();
  await page.goto(url);
  await page.evaluate(connect(variables));
  for (const name of checkers ? listFiles(checkers).filter((file) => file.endsWith(".js")) : []) {
    await page.evaluate(
      `setFile(...${JSON.stringify([`exercises/${name}`, readText(join(checkers!, name))])})`,
    );
  }
  const crashed = new Promise<never>((_, reject) =>
    page.once("error", () => reject(new Error("The browser's page crashed, perhaps because memory ran out.")))
  );
  crashed.catch(() => {});
  return {
    async request(type, content, { seconds = 60, onMessage } = {}) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      const late = new DOMException(`No answer within the time limit of ${seconds} s.`, "TimeoutError");
      try {
        return await Promise.race([
          page.evaluate(`request(...${JSON.stringify([type, content])})`) as Promise<Message["content"]>,
          new Promise<never>((_, reject) => timer = setTimeout(reject, seconds * 1000, late)),
          crashed,
        ]);
      } catch (error) {
        throw signal.aborted ? signal.reason : error;
      } finally {
        clearTimeout(timer);
        const published = await Promise.race([page.evaluate("takePublished()"), crashed]).catch(() => "[]");
        for (const message of JSON.parse(published as string)) onMessage?.(message);
      }
    },
    stop: () => page.close().catch(() => {}),
  };
}

/** Starts a headless Chromium. The caller closes it, also after a signal. */
export function launchChromium(
  executablePath: string,
  { args = [], ...options }: LaunchOptions = {},
): Promise<Browser> {
  return puppeteer.launch({
    executablePath,
    // Chromium refuses to start its sandbox as root, which is what CI containers run as.
    args: process.getuid?.() === 0 ? ["--no-sandbox", ...args] : args,
    protocolTimeout: 0,
    timeout: 120_000,
    handleSIGINT: false,
    handleSIGTERM: false,
    handleSIGHUP: false,
    ...options,
  });
}

export interface BrowserOptions {
  /** The model on this machine, and whether the site gets its weights. */
  source: string;
  weights: boolean;
  skipGeneration: boolean;
  signal: AbortSignal;
}

export async function openBrowser(
  executablePath: string,
  { source, weights, skipGeneration, signal }: BrowserOptions,
): Promise<Kernels> {
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-browser-"));
  const site = join(folder, "site");
  const cleanups: (() => unknown)[] = [() => rm(folder, { recursive: true, maxRetries: 5 }).catch(() => {})];
  async function close(): Promise<void> {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  }
  try {
    await writeModels(site, await findModels([{ source, weights }]), offlineVariable() !== undefined);
    await bundleApp(site, { ...KERNEL, connection: "kernel/connection.ts" });
    await writeKernelFiles(site);
    writeAtomic(join(site, "index.html"), "<!doctype html><title>tokenwalk</title>");
    const server = await serveSite(site);
    cleanups.push(server.close);
    const browser = await launchChromium(executablePath, { userDataDir: join(folder, "profile") });
    // A second `close` would return while the browser still writes to its profile.
    let closing: Promise<void> | undefined;
    const closeBrowser = () => closing ??= browser.close().catch(() => {});
    cleanups.push(closeBrowser);
    signal.addEventListener("abort", closeBrowser);
    const variables = {
      TOKENWALK_SKIP_GENERATION: skipGeneration ? "1" : "",
      TOKENWALK_DTYPE: defaultDtype(),
    };
    const findCheckers = (lessons: string) =>
      [lessons, courseOf(lessons)].map((one) => join(one, "exercises")).find(isFolder);
    return {
      start: (lessons) => startInPage(browser, server.url, variables, findCheckers(lessons), signal),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
