/** The site in Chromium: what it transfers before the first table, and its decoding beside this runtime's. */
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { openFiles } from "../../../lib/core/hub/mod.ts";
import { interruptSignal } from "../../../lib/core/host/mod.ts";
import { chooseModel } from "../../../lib/lesson/choose.ts";
import { fetchModel } from "../../../lib/core/model/mod.ts";
import { launchChromium, openBrowser } from "../../verify/browser.ts";
import { findChromium } from "../../verify/chromium.ts";
import type { Kernels } from "../../verify/client.ts";
import { chooseNotebooks, listCourseFiles } from "../../verify/course.ts";
import { collectOutputs, plainText } from "../../verify/outputs.ts";
import type { Message } from "../../kernel/wire.ts";
import { writeJupyterLite } from "../../web/build/jupyterlite.ts";
import { findModels, writeModels } from "../../web/build/models.ts";
import { writeApp } from "../../web/build/site.ts";
import { serveSite } from "../../web/serve.ts";
import { stepRate, task, type Timing, tokenwalk } from "./contenders.ts";
import { type Bench, inTurns, median } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

const TASK = task(32, 64);

/** What generation-run.ts does, as a cell. */
const CELL = `import { generateSteps, loadModel } from "tokenwalk";
const options = { max_new_tokens: ${TASK.new_tokens}, do_sample: false, eos_token_id: [] };
const timing = { ids: [] as number[], times: [Date.now()] };
for await (const { id } of generateSteps(await loadModel("smollm2"), { input_ids: [${
  TASK.input_ids[0]
}] }, options)) {
  timing.ids.push(id);
  timing.times.push(Date.now());
}
JSON.stringify(timing)`;

/** Stands between the browser and the site, and counts what passes. It sees the workers' requests too. */
async function startCounter(port: number) {
  const seen = { bytes: 0, paths: [] as string[] };
  const server = createServer((browser) => {
    const site = connect(port, "127.0.0.1");
    site.on("data", (bytes) => seen.bytes += bytes.length);
    browser.on("data", (bytes) => seen.paths.push(...String(bytes).match(/(?<=^GET )[^? ]+/gm) ?? []));
    for (const [from, to] of [[browser, site], [site, browser]]) {
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, server };
}

async function measureTransfer(folder: string): Promise<void> {
  const site = join(folder, "site");
  const notebooks = chooseNotebooks([]);
  const { source, id } = await chooseModel({ weights: false });
  await writeModels(site, await findModels([{ source, weights: false }]), true);
  await writeApp(site);
  await writeJupyterLite(site, listCourseFiles(notebooks));
  const host = await serveSite(site);
  const { seen, url, server } = await startCounter(host.port);
  const browser = await launchChromium(findChromium().path, { userDataDir: join(folder, "profile") });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(300_000);
    await page.goto(`${url}jupyter/lab/index.html?path=${notebooks[0].name}`);
    await page.waitForFunction('document.body.innerText.includes("tokenwalk | Idle")');
    await page.locator("::-p-xpath(//*[@class='lm-MenuBar-itemLabel'][.='Run'])").click();
    await page.locator('.lm-Menu [data-command="runmenu:run-all"]').click();
    // Run All clears the stored outputs.
    await page.waitForFunction('!document.querySelector(".jp-OutputArea-output")');
    await page.waitForSelector(".jp-OutputArea-output table");
    const files = [...new Set(seen.paths)].map((path) => join(site, decodeURIComponent(path)));
    const plain = files.filter(existsSync).reduce((sum, path) => sum + statSync(path).size, 0);
    printTable([`Before the first table, with ${id}'s tokenizer`, "MB"], [
      ["From a host that compresses, such as --serve", figure(seen.bytes / 1e6)],
      ["From a host that does not", figure(plain / 1e6)],
    ]);
  } finally {
    await browser.close();
    server.close();
    host.close();
  }
}

async function decodeInPage(kernels: Kernels): Promise<Timing> {
  const kernel = await kernels.start("");
  const messages: Message[] = [];
  const onMessage = (message: Message) => messages.push(message);
  const reply = await kernel.request("execute_request", { code: CELL }, { seconds: 900, onMessage })
    .finally(kernel.stop);
  if (reply.status !== "ok") throw new Error(`The cell failed: ${reply.evalue}`);
  return JSON.parse(plainText(collectOutputs(messages).outputs));
}

async function measureDecoding(bench: Bench): Promise<void> {
  const folder = dirname((await fetchModel(await openFiles("smollm2")))["config.json"].name);
  const options = { source: "smollm2", weights: true, skipGeneration: false, signal: interruptSignal() };
  const kernels = await openBrowser(findChromium().path, options);
  const [here, inPage] = await inTurns(bench.rounds, [
    async () => (await tokenwalk(bench, folder, "wasm", "fp32").run([TASK])).timings[0],
    () => decodeInPage(kernels),
  ]).finally(kernels.close);
  if (inPage.some(({ ids }) => String(ids) !== String(here[0].ids))) {
    throw new Error(`The browser's greedy IDs differ from ${bench.runtime}'s.`);
  }
  const [peer, ours] = [here, inPage].map((reports) => median(reports.map(stepRate)));
  printTable(["SmolLM2-135M", `${bench.runtime}, wasm`, "Chromium, with threads"], [
    ["Decode, tokens/s", figure(peer), beside(ours, peer)],
  ]);
}

export async function run(bench: Bench): Promise<void> {
  if (bench.wants("transfer")) {
    const folder = mkdtempSync(join(tmpdir(), "tokenwalk-bench-"));
    await measureTransfer(folder).finally(() => rmSync(folder, { recursive: true, maxRetries: 3 }));
  }
  if (bench.wants("decode")) await measureDecoding(bench);
}
