// The browser bundle, at work in Chromium.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import * as tokenwalk from "../../../lib/mod.ts";
import { writeCheckpoint } from "../../../scripts/dev/fullsize/checkpoint.ts";
import { fixture as datasetFixture, FLAWED } from "../../tools/support.ts";
import { CASES, fixture, RECIPES, withCheckpoint } from "../../core/model/tiny.ts";
import { withEnv } from "../../support/environment.ts";
import { startHub } from "../../support/hub.ts";
import { QWEN3, ROOT } from "../../support/inputs.ts";
import { bundle } from "../../core/host/support.ts";
import { until } from "../../support/command.ts";
import { needsChromium, openPage } from "./browser.ts";

const CASE = "left padding";

/** Serves an empty page, the bundle, and onnxruntime's two files. Under /isolated/, with the headers for threads. */
async function startSite(code) {
  const runtime = (name) => readFileSync(join(ROOT, "node_modules/onnxruntime-web/dist", name));
  const files = {
    "index.html": ["text/html", "<!doctype html><title>tokenwalk</title>"],
    "tokenwalk.js": ["text/javascript", code],
    "xgrammar.js": [
      "text/javascript",
      readFileSync(join(ROOT, "node_modules/@mlc-ai/web-xgrammar/lib/index.js")),
    ],
    "ort-wasm-simd-threaded.mjs": ["text/javascript", runtime("ort-wasm-simd-threaded.mjs")],
    "ort-wasm-simd-threaded.wasm": ["application/wasm", runtime("ort-wasm-simd-threaded.wasm")],
  };
  const server = createServer(({ url }, response) => {
    const [, kind, name] = url.split("/");
    if (!files[name]) return response.writeHead(404).end();
    const [type, body] = files[name];
    if (kind === "isolated") {
      response.setHeader("cross-origin-opener-policy", "same-origin");
      response.setHeader("cross-origin-embedder-policy", "require-corp");
    }
    response.writeHead(200, { "content-type": type }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

// Each of these runs both here and in the page, so it uses nothing but its arguments.

async function traceConversation({ applyChatTemplate, loadTokenizer, trace }) {
  const tokenizer = await loadTokenizer("mock/tokenizer");
  const messages = [{ role: "user", content: "Café? 潮 🚣" }, { role: "assistant", content: "At 6." }];
  const { input_ids } = applyChatTemplate(tokenizer, [messages, messages], { return_tensors: "pt" });
  const rows = input_ids.tolist().map((row) => row.map(Number));
  return { tokens: trace(tokenizer, messages).tokens, dims: input_ids.dims, rows };
}

async function auditFiles({ audit, loadTokenizer }, files) {
  const tokenizer = await loadTokenizer("mock/tokenizer");
  const reports = [];
  for (const bytes of files) {
    const file = new File([new Uint8Array(bytes)], "rows");
    reports.push(await audit(tokenizer, file).catch(({ message }) => message.split(" (")[0]));
  }
  // A page's advice names no command.
  return JSON.parse(
    JSON.stringify(reports, (key, value) => ["remedy", "trainer"].includes(key) ? undefined : value),
  );
}

async function generateIds({ generate, loadModel }, { inputs, options, threads, dtype }) {
  const model = await loadModel("mock/model", { threads, dtype });
  const sequences = await generate(model, inputs, options);
  await model.dispose();
  return sequences.map((ids) => ids.slice(inputs.input_ids[0].length));
}

/** The first schema is refused, which ends that instance of xgrammar. */
async function replyInJson({ chat, loadModel, loadTokenizer }) {
  const [model, tokenizer] = [
    await loadModel("mock/wide", { threads: 1 }),
    await loadTokenizer("mock/tokenizer"),
  ];
  const ask = (schema) =>
    chat(model, tokenizer, [{ role: "user", content: "Where?" }], {
      enable_thinking: false,
      eos_token_id: 151645,
      response_format: { type: "json_schema", json_schema: { schema } },
    });
  const isRefused = await ask({ type: "strng" }).then(
    () => false,
    ({ message }) => /refuses the schema/.test(message),
  );
  const { text } = await ask({ type: "object", properties: { port: { const: "Oban" } }, required: ["port"] });
  await model.dispose();
  return [isRefused, text.trim()];
}

test("the bundle in Chromium", needsChromium, async (t) => {
  const { code } = await bundle();
  await withCheckpoint(RECIPES[CASES[CASE].model], async (folder) => {
    const page = await openPage();
    const wide = join(folder, "wide");
    writeCheckpoint(wide, { ...RECIPES.llama, config: { ...RECIPES.llama.config, vocab_size: 151936 } });
    const hub = await startHub({ "mock/tokenizer": QWEN3, "mock/model": folder, "mock/wide": wide });
    const site = await startSite(code);
    const env = { HF_ENDPOINT: hub.url, HF_HUB_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: undefined };
    await page.evaluateOnNewDocument((env) => void (globalThis.TOKENWALK_ENV = env), {
      HF_ENDPOINT: hub.url,
    });

    /** Gives the page's result, having checked that it is the one that this runtime gets. */
    async function inBoth(work, data = null) {
      const call = `(${work})(library, ${JSON.stringify(data)})`;
      const json = await page.evaluate(
        `import("./tokenwalk.js").then((library) => ${call}).then(JSON.stringify)`,
      );
      const here = await withEnv(env, () => work(tokenwalk, data));
      assert.deepEqual(JSON.parse(json), JSON.parse(JSON.stringify(here)));
      return JSON.parse(json);
    }
    const pytorchIds = fixture("generation")[CASE].new_ids;

    try {
      await page.goto(`${site.url}/plain/index.html`);

      await t.test("loads a tokenizer from a hub with no referrer, and traces a conversation", async () => {
        const { tokens, dims } = await inBoth(traceConversation);
        assert.deepEqual([tokens[0].id, dims], [151644, [2, tokens.length]]);
        assert.deepEqual(hub.requests.filter(({ referer }) => referer), []);
      });

      await t.test("audits JSON Lines, gzip and Parquet, and refuses a gzip file that was cut short", async () => {
        const [lines, parquet] = [FLAWED, datasetFixture("zstd.parquet")].map((path) => readFileSync(path));
        const files = [lines, gzipSync(lines), parquet, gzipSync(parquet), gzipSync(lines).subarray(0, -20)];
        const reports = await inBoth(auditFiles, files.map((bytes) => [...bytes]));
        assert.ok(reports[0].findings.length > 0 && reports[2].usable_rows > 0);
        assert.deepEqual(reports.slice(1), [
          reports[0],
          reports[2],
          reports[2],
          "rows cannot be read as gzip",
        ]);
      });

      await t.test("audits Zstandard and CSV", async () => {
        const table = 'instruction,output\nCafé?,"One,\ntwo"\nQ,"A';
        const tables = [`${table}"\n`, `${table}\n`].map((text) => new TextEncoder().encode(text));
        const files = [readFileSync(datasetFixture("tools.jsonl.zst")), ...tables];
        const reports = await inBoth(auditFiles, files.map((bytes) => [...bytes]));
        assert.match(reports.pop(), /line 4: A quote opens a cell and does not close it/);
        assert.deepEqual(reports.map(({ rows, usable_rows }) => [rows, usable_rows]), [[3, 3], [2, 2]]);
      });

      await t.test("generates PyTorch's IDs on a page that has no SharedArrayBuffer", async () => {
        assert.equal(await page.evaluate("typeof SharedArrayBuffer"), "undefined");
        assert.deepEqual(await inBoth(generateIds, { ...CASES[CASE], threads: 2 }), pytorchIds);
        assert.equal(page.workers().length, 0);
      });

      await t.test("holds a reply to a schema", async () => {
        assert.deepEqual(await inBoth(replyInJson), [true, '{"port": "Oban"}']);
      });

      await t.test("generates them on two threads on an isolated page", async () => {
        await page.goto(`${site.url}/isolated/index.html`);
        assert.deepEqual(await inBoth(generateIds, { ...CASES[CASE], threads: 2 }), pytorchIds);
        assert.equal(page.workers().length, 1);
      });

      await t.test("generates the same in 8 bits as here, with a helper thread only on an isolated page", async () => {
        for (const [kind, helpers] of [["plain", 0], ["isolated", 1]]) {
          await page.goto(`${site.url}/${kind}/index.html`);
          const started = [];
          page.on("workercreated", (worker) => started.push(worker));
          await inBoth(generateIds, { ...CASES[CASE], threads: 2, dtype: "q8" });
          await until(() => started.length >= helpers, "the helper thread");
          assert.equal(started.length, helpers);
        }
      });
    } finally {
      await page.browser().close();
      site.close();
      await hub.close();
    }
  });
});
