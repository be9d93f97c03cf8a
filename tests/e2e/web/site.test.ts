// One site, built by the command, and used as a class would: under a path, over plain HTTP, with no headers.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import puppeteer from "puppeteer-core";
import {
  commandLine,
  readJson,
  start as startCommand,
  tokenwalk,
  until,
  writeNotebook,
} from "../../support/command.ts";
import { needsRealQwen3, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import {
  CELL,
  chooseInMenu,
  OPEN_NOTEBOOK,
  runCell,
  start,
  type,
  untilKernelIsIdle,
  untilSaved,
} from "./notebook-page.ts";
import { testStoredWork } from "./stored-work.ts";
import { serveSite } from "./support.ts";
import { find, FIREFOX, follow, needsChromium, openPage, sees, textsOf, TIMEOUT_MS } from "./browser.ts";

const LESSON = "knots.ipynb";
const HOST = "classroom.test";
const MARKUP = "<img src=x onerror=alert(1)>";
/** PyTorch's greedy reply to "Hello." on SmolLM2. */
const HELLO = [19556, 17, 339, 5248, 1535, 288];

const STALE = "An output of another model";

/** A lesson of our own, so that this file does not depend on the course's text. `verify` replays the course. */
const LESSON_CELLS = [
  { markdown: "# Knots" },
  {
    code: `import { barChart, loadTokenizer, openLesson, trace } from "tokenwalk";
      const lesson = await openLesson();`,
    outputs: [{ output_type: "stream", name: "stdout", text: STALE }],
  },
  `const messages = [{ role: "user", content: "你好，世界！" }];
  const options = { add_generation_prompt: true, enable_thinking: false };
  const { input_ids } = trace(await loadTokenizer(lesson.source), messages, options);
  console.log(input_ids.join());
  lesson.record({ messages, options, input_ids })`,
  'barChart([{ part: "all", tokens: input_ids.length }], { title: "Length", label: "part", value: "tokens" })',
  'lesson.claim("A turn opens with <|im_start|>", input_ids[0], 151644)',
];

const SCRATCH = {
  nbformat: 4,
  nbformat_minor: 5,
  metadata: { kernelspec: { name: "tokenwalk", display_name: "tokenwalk" } },
  cells: [{ cell_type: "code", id: "a", metadata: {}, source: "1", outputs: [], execution_count: null }],
};

/** Qwen3's real small files. Its weights are a stand-in, which is offered but never loaded. */
function writeInputs(folder) {
  cpSync(QWEN3, join(folder, "qwen3"), { recursive: true });
  writeFileSync(join(folder, "qwen3/model.safetensors"), new Uint8Array(3_000_000));
  writeFileSync(join(folder, "qwen3/trainer_state.json"), '{ "private": true }');
  writeFileSync(join(folder, "scratch.ipynb"), JSON.stringify(SCRATCH));
  const lesson = readJson(writeNotebook(join(folder, LESSON), LESSON_CELLS));
  writeFileSync(join(folder, LESSON), JSON.stringify({ ...lesson, metadata: SCRATCH.metadata }));
}

/** Waits until every cell has run, and checks the outputs. */
async function untilAllHaveRun(page) {
  const hasEnded = `[...document.querySelectorAll(".jp-CodeCell .jp-InputPrompt")]
    .every((prompt) => !prompt.textContent.includes("*"))`;
  await page.waitForFunction(`!(${hasEnded})`);
  await page.waitForFunction(hasEnded);
  const outputs = await page.evaluate(`[...document.querySelectorAll(".jp-OutputArea-output")]
    .map(({ dataset, textContent }) => dataset.mimeType + " " + textContent)`);
  assert.deepEqual(
    outputs.filter((output) => /^application\/vnd.jupyter.(stderr|error) \w*Error/.test(output)),
    [],
  );
  assert.match(outputs[0], /Model: .* from a folder/);
  assert.match(outputs.join("\n"), /✓/);
}

async function testInChromium(t, folder, port) {
  const downloads = join(folder, "downloads");
  const page = await openPage({
    args: [`--host-resolver-rules=MAP ${HOST} 127.0.0.1`, "--no-proxy-server"],
    downloadBehavior: { policy: "allow", downloadPath: downloads },
  });
  const site = `http://${HOST}:${port}/class/room 1/`.replace(" ", "%20");
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  page.on(
    "dialog",
    (dialog) => dialog.type() === "beforeunload" ? dialog.accept() : assert.fail("A script ran."),
  );
  const look = (name) =>
    process.env.TOKENWALK_SCREENSHOTS &&
    page.screenshot({ path: join(process.env.TOKENWALK_SCREENSHOTS, `${name}.png`) });
  const step = (name, work) => t.test(name, () => work().finally(() => look(name.slice(0, 20))));
  const tab = (name) => find(page, ".lm-TabBar-tab", name);
  async function openScratch() {
    await page.goto(`${site}jupyter/lab/index.html?path=scratch.ipynb&workspace=scratch`);
    await sees(page, ".lm-TabBar-tab.jp-mod-current", "scratch.ipynb");
    await untilKernelIsIdle(page);
  }

  try {
    await step("a lesson's prompt opens in the playground, with the lesson's IDs", async () => {
      await page.goto(`${site}lessons/${LESSON.replace("ipynb", "html")}`);
      const [shown] = await textsOf(page, "pre.stream");
      await follow(page, find(page, "a", "Open this prompt"));
      await page.waitForSelector('#result[aria-busy="false"]');
      assert.equal((await textsOf(page, "#tokens .token")).map((text) => parseInt(text)).join(), shown);
      await follow(page, find(page, "a", "Lessons"));
      await follow(page, find(page, "header a", /playground/i));
      await sees(page, "#tokens", "sailing");
    });

    await step("a reading page leads to its lesson, which runs with no storage or crypto API", async () => {
      await page.goto(`${site}lessons/index.html`);
      await follow(page, find(page, `a[href="${LESSON.replace("ipynb", "html")}"]`));
      await follow(page, find(page, "a", "Run this lesson"));
      await untilKernelIsIdle(page);
      const withheld = "[crypto.subtle, navigator.storage, globalThis.SharedArrayBuffer].map(String)";
      assert.deepEqual(await page.evaluate(withheld), ["undefined", "undefined", "undefined"]);
      assert.deepEqual(await textsOf(page, ".jp-OutputArea-output"), [], "Stored outputs are left out.");
      await chooseInMenu(page, "Run", "Run All Cells");
      await untilAllHaveRun(page);
    });

    await step("errors name their line, Tab completes, and markup stays text", async () => {
      await openScratch();
      assert.match(
        await runCell(page, '1;\nconst n: number = "one";'),
        /Line 2: Type 'string' is not assignable/,
      );
      assert.match(
        await runCell(page, `const kept = 7;\nthrow new Error("${MARKUP}");`),
        /<img src=x[^]*Line 2/,
      );
      assert.match(await runCell(page, 'import "node:fs";'), /cannot import "node:fs". It has tokenwalk/);
      const imports = 'import { audit, generate, loadTokenizer, saveTokenizer, table } from "tokenwalk";';
      assert.match(await runCell(page, `${imports} table([{ text: "${MARKUP}" }])`), /<img src=x/);
      await type(page, "saveTok");
      await page.keyboard.press("Tab");
      await find(page, ".jp-Completer-item", "saveTokenizer").click();
      await sees(page, `${CELL} .cm-content`, "saveTokenizer");
    });

    await step(
      "a chart's error is short, a batch's table is whole, and no error advises a command",
      async () => {
        const noMark = await runCell(page, 'import { chart } from "tokenwalk"; chart([{ a: 1 }], {} as any)');
        assert.match(noMark, /spec has no mark/);
        assert.ok(noMark.length < 300, noMark);
        const hidden = `import { batchMap, trace } from "tokenwalk";
        const smol = await loadTokenizer("smollm2");
        const traces = ["a ".repeat(80) + "knot" + " a".repeat(80)].map((content) => trace(smol, [{ role: "user", content }]));
        JSON.stringify(batchMap(smol, traces).table.objects().find((cell: any) => cell.text === " knot"))`;
        assert.match(await runCell(page, hidden), /"source":"messages\[0\]\.content"/);
        for (
          const call of [
            'loadTokenizer("not a model")',
            'loadTokenizer("./absent")',
            'audit(smol, "a.jsonl")',
          ]
        ) {
          const error = await runCell(page, `await ${call}`);
          assert.match(error, /Error/);
          assert.doesNotMatch(error, /tokenwalk \w|--\w|HF_|TOKENWALK_/);
        }
      },
    );

    await step("tslab's display and jax-js work, and jax-js is fetched only now", async () => {
      const before = new Set(requests);
      const code = `import * as tslab from "tslab";
        import { grad, init, jit, numpy as np } from "@jax-js/jax";
        await init("wasm");
        const line = tslab.newDisplay();
        line.html("<b>wait</b>");
        line.html("<b>" + jit(grad((x: np.Array) => np.sum(np.square(x))))(np.array([1, 2, 3])).js() + "</b>");`;
      assert.equal(await runCell(page, code), "2,4,6");
      assert.ok(requests.some((url) => url.endsWith(".js") && !before.has(url)));
      assert.match(await runCell(page, "np.nope"), /Property 'nope' does not exist/);
    });

    await step("the stop button ends a busy loop and a wait, and the variables stay", async () => {
      for (const endless of ["while (true) {}", "await new Promise(() => {});"]) {
        const output = await start(page, `console.log("begun", ${endless.length}); ${endless}`);
        await sees(page, `${CELL} .jp-OutputArea-output`, `begun ${endless.length}`);
        await page.locator(`${OPEN_NOTEBOOK} [data-jp-item-name="interrupt"]`).click();
        assert.match(await output(), /The cell was stopped/);
        assert.equal(await runCell(page, "kept"), "7");
      }
    });

    await step("a cell reads an upload, and its work survives a reload and can be downloaded", async () => {
      const chooser = page.waitForFileChooser();
      await page.locator('.jp-FileBrowser [data-jp-item-name="uploader"]').click();
      const row = { messages: [{ role: "user", content: "潮?" }, { role: "assistant", content: "At 6." }] };
      writeFileSync(join(folder, "mine.jsonl"), `${JSON.stringify(row)}\n`.repeat(3));
      await (await chooser).accept([join(folder, "mine.jsonl")]);
      await tab("mine.jsonl").waitHandle(); // JupyterLab opens what was uploaded.
      await tab("scratch.ipynb").click();
      const code = `const tokenizer = await loadTokenizer("smollm2");
        tokenizer.chat_template += "{# 潮 #}";
        await saveTokenizer(tokenizer, "saved");
        (await audit(tokenizer, "mine.jsonl")).rows`;
      assert.equal(await runCell(page, code), "3");
      await untilSaved(page);

      await openScratch();
      await sees(page, CELL, "mine.jsonl");
      const again =
        'import { loadTokenizer } from "tokenwalk"; String((await loadTokenizer("saved")).chat_template)';
      assert.match(await runCell(page, again), /\{# 潮 #\}$/);
      await chooseInMenu(page, "File", "Download"); // Before the next autosave.
      await until(() => existsSync(join(downloads, "scratch.ipynb")), "the download");
      assert.equal(
        [readJson(downloads, "scratch.ipynb").cells[0].source].flat().join(""),
        again,
      );
    });

    const reply =
      `import { applyChatTemplate, generate, loadModel, loadTokenizer, openLesson } from "tokenwalk";
      const lesson = await openLesson({ weights: true });
      const messages = [{ role: "user", content: "Hello." }];
      const inputs = applyChatTemplate(await loadTokenizer(lesson.source), messages, { add_generation_prompt: true });
      const [ids] = await generate(await loadModel(lesson.source), inputs, { max_new_tokens: 6, do_sample: false });
      ids.slice(-6).join()`;
    const weightsAsked = () => requests.filter((url) => url.endsWith(".bin")).length;
    const press = (label) => find(page, ".jp-Dialog button", label).click();

    await step("no weights are fetched before their cost is stated and agreed to", async () => {
      const output = await start(page, reply);
      const dialog = await sees(page, ".jp-Dialog");
      await look("offer");
      assert.match(
        await dialog.evaluate(({ innerText }) => innerText),
        /qwen3, exact: 3 MB to download, 1\.\d GB of memory[^]*qwen3, 8-bit/,
      );
      await press("Cancel");
      assert.match(await output(), /No weights were downloaded/);
      assert.equal(weightsAsked(), 0);
    });

    await step(
      "the smaller model gives PyTorch's IDs, and is not downloaded or asked for again",
      async () => {
        const output = await start(page, reply);
        await find(page, ".jp-Dialog label", /SmolLM2.*exact: 270 MB to download/).click();
        await press("Use this model");
        await sees(page, "body", /Downloading model.safetensors .* of 269 MB/);
        await look("progress");
        assert.ok((await output()).endsWith(HELLO.join()));
        assert.equal(await page.$(".tokenwalk-progress"), null);
        await untilSaved(page);

        await openScratch();
        const opening = 'import { openLesson } from "tokenwalk"; (await openLesson({ weights: true })).model';
        assert.match(await runCell(page, opening), /SmolLM2-135M-Instruct$/);
        assert.equal(weightsAsked(), 1);
      },
    );

    await step("no other host was asked for anything", () => {
      assert.ok(requests.some((url) => url.includes("/models/")), "The workers' requests were seen.");
      // The browser asks the host's root for an icon by itself.
      const allowed = [site, new URL("/favicon.ico", site).href, "blob:", "data:"];
      assert.deepEqual(requests.filter((url) => !allowed.some((prefix) => url.startsWith(prefix))), []);
      return Promise.resolve();
    });
  } finally {
    await page.browser().close();
  }
}

async function testInFirefox(url) {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: FIREFOX,
    timeout: TIMEOUT_MS,
  });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.setViewport({ width: 1280, height: 800 });
    await page.goto(`${url}jupyter/lab/index.html?path=${LESSON}`);
    await page.waitForFunction('document.body.innerText.includes("tokenwalk | Idle")');
    assert.equal(await page.evaluate("crossOriginIsolated"), true);
    await chooseInMenu(page, "Run", "Run All Cells");
    await untilAllHaveRun(page);
  } finally {
    await browser.close();
  }
}

test("a site", { skip: needsChromium.skip || needsRealQwen3.skip }, (t) =>
  withFolder(async (folder) => {
    writeInputs(folder);
    const site = join(folder, "www/class/room 1");
    const args = ["site", site, LESSON, "scratch.ipynb", "--model", "./qwen3", "--model", "smollm2"];
    const built = await tokenwalk(args, { cwd: folder });
    assert.equal(built.code, 0, built.output);

    await t.test("names no path of this machine, and leaves a trainer's own files out", () => {
      for (const name of ["site.json", "app/kernel.gzipped", "app/kernel.js", "jupyter/jupyter-lite.json"]) {
        const bytes = readFileSync(join(site, name));
        const text = String(name.endsWith(".gzipped") ? gunzipSync(bytes) : bytes);
        assert.ok(![folder, `"${ROOT}`, "trainer_state"].some((word) => text.includes(word)), name);
      }
    });

    const host = await serveSite(join(folder, "www"), { isolated: false });
    await testInChromium(t, folder, host.port).finally(host.close);

    await testStoredWork(t, site);

    await t.test("--serve serves it as it is, and a lesson runs in Firefox", {
      skip: !FIREFOX && "needs firefox",
    }, async () => {
      const server = startCommand(commandLine(["site", site, "--serve", "--port", "0"]));
      try {
        const said = new Promise((resolve) =>
          server.child.stdout.on("data", () => /http:.*\n/.test(server.output()) && resolve())
        );
        await Promise.race([said, server.done]);
        assert.match(server.output(), /^Serving .*\nhttp:\/\/127\.0\.0\.1:\d+\/\n$/);
        await testInFirefox(server.output().match(/http:\S+/)[0]);
      } finally {
        server.child.kill();
        await server.done;
      }
    });
  }));

test("site refuses a folder whose own files it would replace, and flags that make no sense", () =>
  withFolder(async (folder) => {
    mkdirSync(join(folder, "app"));
    const odd = writeNotebook(join(folder, "Week #1.ipynb"), ["1"]);
    for (
      const [args, message] of [
        [[folder], /has its own app, which the site would replace/],
        [[join(folder, "new"), "--host", "localhost"], /need --serve/],
        [[join(folder, "new"), "--serve", "--port", "http"], /--port is "http"/],
        [[join(folder, "new"), "--kit", folder], /has no kit.json/],
        [[join(folder, "new"), odd], /JupyterLite cannot open Week #1\.ipynb\. Rename it/],
      ]
    ) {
      const { code, output } = await tokenwalk(["site", ...args]);
      assert.match(output, message);
      assert.equal(code, 2);
    }
  }));

test(
  "a signal while the browser starts runs no notebook, and leaves no files",
  needsChromium,
  () =>
    withFolder(async (folder) => {
      const TMPDIR = join(folder, "tmp");
      mkdirSync(TMPDIR);
      const ours = () => readdirSync(TMPDIR).filter((name) => name.startsWith("tokenwalk-browser-"));
      const notebook = writeNotebook(join(folder, "a.ipynb"), ["1"]);
      const args = ["verify", notebook, "--runtime", "browser", "--model", QWEN3];
      const { child, done } = startCommand(commandLine(args), { cwd: folder, env: { TMPDIR } });
      await until(() => ours().length > 0, "the site's folder");
      process.kill(child.pid, "SIGINT");
      assert.equal((await done).code, 1);
      const { error, notebooks } = readJson(folder, "results.json");
      assert.deepEqual([error, notebooks[0].status, ours()], ["Interrupted.", "not-run", []]);
    }),
);
