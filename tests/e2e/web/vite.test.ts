// A new Vite project that installs the package, under the dev server and built. It has no settings of its own.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeCheckpoint } from "../../../scripts/dev/fullsize/checkpoint.ts";
import { CASES, fixture, RECIPES } from "../../core/model/tiny.ts";
import { start, until } from "../../support/command.ts";
import { startHub } from "../../support/hub.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { needsInstalls, publish, succeed } from "../../support/publish.ts";
import { needsChromium, openPage } from "./browser.ts";

const VITE = "vite@8.4.6";
const CASE = "left padding";

const PROGRAM = `import { chat, generate, loadModel, loadTokenizer, trace } from "tokenwalk";

const tokenizer = await loadTokenizer("mock/tokenizer");
const messages = [{ role: "user", content: "你好" }];
const { inputs, options } = ${JSON.stringify(CASES[CASE])};
const sequences = await generate(await loadModel("mock/model"), inputs, options);
const { text } = await chat(await loadModel("mock/wide"), tokenizer, messages, {
  enable_thinking: false,
  eos_token_id: 151645,
  response_format: { type: "json_schema", json_schema: { schema: { const: "Oban" } } },
});
document.querySelector("output").textContent = JSON.stringify({
  ids: trace(tokenizer, messages).input_ids,
  new_ids: sequences.map((ids) => ids.slice(inputs.input_ids[0].length)),
  text: text.trim(),
});
`;

/** What the page writes while `vite dev` or `vite preview` serves it. An error in the page fails at once. */
async function outputUnder(command, project, hub) {
  const vite = ["node", "node_modules/vite/bin/vite.js", command, "--host", "127.0.0.1"];
  const server = start(vite, { cwd: project });
  const page = await openPage();
  try {
    const address = () => server.output().match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
    await until(address, "Vite's address");
    await page.evaluateOnNewDocument(
      (HF_ENDPOINT) => void (globalThis.TOKENWALK_ENV = { HF_ENDPOINT }),
      hub.url,
    );
    const failure = new Promise((_, reject) => page.on("pageerror", reject));
    const written = page.goto(address()).then(() =>
      page.locator("output:not(:empty)").map((one) => one.value).wait()
    );
    return JSON.parse(await Promise.race([failure, written]));
  } finally {
    await page.browser().close();
    server.child.kill();
    await server.done;
  }
}

test(
  "a new Vite project traces and generates",
  { skip: needsChromium.skip || needsInstalls.skip },
  (t) =>
    withFolder(async (folder) => {
      const [project, model, wide] = ["project", "model", "wide"].map((name) => join(folder, name));
      mkdirSync(project);
      writeFileSync(join(project, "package.json"), '{ "type": "module" }');
      const { "a tarball": tarball } = await publish(folder);
      await succeed(project, "npm", "install", "--ignore-scripts", "--prefer-offline", VITE, tarball);
      writeFileSync(join(project, "main.ts"), PROGRAM);
      writeFileSync(
        join(project, "index.html"),
        '<!doctype html><meta charset="utf-8"><output></output><script type="module" src="/main.ts"></script>',
      );
      writeCheckpoint(model, RECIPES[CASES[CASE].model]);
      writeCheckpoint(wide, { ...RECIPES.llama, config: { ...RECIPES.llama.config, vocab_size: 151936 } });
      const expected = {
        ids: [151644, 872, 198, 108386, 151645, 198],
        new_ids: fixture("generation")[CASE].new_ids,
        text: '"Oban"',
      };

      const hub = await startHub({ "mock/tokenizer": QWEN3, "mock/model": model, "mock/wide": wide });
      try {
        await t.test("under the dev server", async () => {
          assert.deepEqual(await outputUnder("dev", project, hub), expected);
        });
        await t.test("built", async () => {
          await succeed(project, "node", "node_modules/vite/bin/vite.js", "build");
          assert.deepEqual(await outputUnder("preview", project, hub), expected);
        });
      } finally {
        await hub.close();
      }
    }),
);
