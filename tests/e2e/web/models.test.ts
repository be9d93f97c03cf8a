// What a page does when a model is hard to get: a hub, a damaged file, too little memory or storage.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runEsbuild } from "../../../scripts/web/build/bundle.ts";
import { CASES, fixture, RECIPES, withCheckpoint } from "../../core/model/tiny.ts";
import { withEnv } from "../../support/environment.ts";
import { startHub } from "../../support/hub.ts";
import { needsRealQwen3, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { findModels } from "../../../scripts/web/build/models.ts";
import { writePlayground } from "../../../scripts/web/build/site.ts";
import { needsChromium, openPage } from "./browser.ts";
import { serveSite } from "./support.ts";

const CASE = "left padding";

/** Agrees to the first choice, if `inputs` are given, and generates. */
const WORKER = `
import { generate } from "./lib/mod.ts";
import { agreeOnModel, loadChoice } from "./scripts/web/page/models.ts";

onmessage = async ({ data: { source, inputs, options } }) => {
  const seen = { warnings: "" };
  console.warn = console.error = (text) => seen.warnings += text;
  try {
    const choice = await agreeOnModel(source, (offer) => {
      seen.offer = offer;
      return inputs && offer.choices[0];
    });
    const rows = await generate(await loadChoice(choice), inputs, options);
    seen.ids = rows.map((ids) => ids.slice(inputs.input_ids[0].length));
  } catch (error) {
    seen.error = error.message;
  }
  postMessage(seen);
};`;

/** Runs in the page. These names are those of commit 916f728, under which learners' browsers hold their models. */
async function storeAsReleased(key, bytes) {
  const result = (request) => new Promise((resolve) => request.onsuccess = () => resolve(request.result));
  const database = await result(indexedDB.open("tokenwalk downloads"));
  const files = database.transaction("files", "readwrite").objectStore("files");
  await result(files.put(new Blob([Uint8Array.from(bytes)]), key));
  database.close();
}

function resize(from, to, changes) {
  cpSync(from, to, { recursive: true });
  const config = JSON.parse(readFileSync(join(QWEN3, "config.json"), "utf8"));
  writeFileSync(join(to, "config.json"), JSON.stringify({ ...config, ...changes }));
  return to;
}

test(
  "a page's models",
  { skip: needsChromium.skip || needsRealQwen3.skip },
  (t) =>
    withFolder((folder) =>
      withCheckpoint(RECIPES[CASES[CASE].model], async (tiny) => {
        const hub = await startHub({
          "mock/tiny": tiny,
          "mock/other": tiny,
          "mock/large": resize(tiny, join(folder, "large"), { num_hidden_layers: 140 }),
          "mock/huge": resize(tiny, join(folder, "huge"), { num_hidden_layers: 560 }),
        });
        const held = join(folder, "held");
        cpSync(tiny, held, { recursive: true });
        cpSync(join(ROOT, "data/samples/tiny-bert"), held, { recursive: true });
        const site = join(folder, "site");
        const bare = join(folder, "bare");
        cpSync(join(ROOT, "data/samples/tiny-bert/tokenizer.json"), join(bare, "tokenizer.json"));
        writeFileSync(join(bare, "tokenizer_config.json"), "{}");
        const models = await findModels([held, bare].map((source) => ({ source, weights: true })));
        await withEnv({ HF_ENDPOINT: hub.url }, () => writePlayground(site, models));
        await runEsbuild({
          stdin: { contents: WORKER, resolveDir: ROOT },
          format: "esm",
          outfile: join(site, "app/try.js"),
        });
        writeFileSync(join(site, "empty.html"), "<!doctype html><title>Empty</title>");
        const server = await serveSite(site);
        const page = await openPage();

        /** Each in a new worker, as after a reload. */
        const attempt = (source, job = {}) =>
          page.evaluate((job) =>
            new Promise((resolve) => {
              const worker = new Worker("app/try.js", { type: "module" });
              worker.onmessage = ({ data }) => resolve(data) ?? worker.terminate();
              worker.postMessage(job);
            }), { source, ...job });
        const job = { inputs: CASES[CASE].inputs, options: CASES[CASE].options };
        const pytorchIds = fixture("generation")[CASE].new_ids;
        const fetched = () =>
          hub.requests.filter(({ method, storage }) => method === "GET" && storage).length;

        try {
          await page.goto(`${server.url}empty.html`);

          await t.test("weights from the hub are asked about, fetched once, and kept", async () => {
            const refused = await attempt("mock/tiny");
            assert.equal(
              refused.offer.choices[0].download,
              readFileSync(join(tiny, "model.safetensors")).length,
            );
            assert.equal(fetched(), 0);
            assert.deepEqual((await attempt("mock/tiny", job)).ids, pytorchIds);
            const again = await attempt("mock/tiny", job);
            assert.deepEqual([again.ids, again.offer, fetched()], [pytorchIds, undefined, 1]);
            assert.equal(refused.warnings + again.warnings, "");
          });

          await t.test("a model that is too large is offered in 8 bits, or refused", async () => {
            const { offer } = await attempt("mock/large");
            assert.deepEqual(offer.choices.map(({ dtype }) => dtype), ["q8"]);
            assert.match(offer.notes[0], /^Too large for the .* of memory .* exact/);
            assert.match((await attempt("mock/huge")).error, /^Too large .* Choose a smaller model\.$/);
          });

          await t.test("a tokenizer alone is said to have no weights", async () => {
            const { offer, error } = await attempt("bare");
            assert.match(error ?? offer.notes[0], /This site's copy of bare has no weights/);
          });

          await t.test("a file that was damaged on the site is refused", async () => {
            const { files } = JSON.parse(readFileSync(join(site, "site.json"), "utf8")).models[0];
            const path = join(site, `models/${files["/models/held/model.safetensors"].sha256}.bin`);
            writeFileSync(path, readFileSync(path).fill(7, 9000, 9001));
            assert.match(
              (await attempt("held", job)).error,
              /model.safetensors of held: .* SHA-256 .* discarded/,
            );
          });

          await t.test("weights that 916f728 stored are used, and not asked about", async () => {
            const { files } = JSON.parse(readFileSync(join(site, "site.json"), "utf8")).models[0];
            const key = `/cache/site/${files["/models/held/model.safetensors"].sha256}`;
            await page.evaluate(storeAsReleased, key, [...readFileSync(join(held, "model.safetensors"))]);
            // The site's own copy is still damaged.
            const { ids, offer } = await attempt("held", job);
            assert.deepEqual([ids, offer], [pytorchIds, undefined]);
          });

          await t.test("with too little storage, the model runs and the page says that it was not kept", async () => {
            // On another origin, because IndexedDB goes on for a while with the room that it was last told of.
            const origin = `http://localhost:${server.port}`;
            await page.goto(`${origin}/empty.html`);
            const devtools = await page.createCDPSession();
            await devtools.send("Storage.overrideQuotaForOrigin", {
              origin,
              quotaSize: 1,
            });
            const { ids, warnings } = await attempt("mock/other", job);
            assert.deepEqual(ids, pytorchIds);
            assert.match(warnings, /too little storage, so the model's files will be downloaded again/);
          });
        } finally {
          await page.browser().close();
          server.close();
          await hub.close();
        }
      })
    ),
);
