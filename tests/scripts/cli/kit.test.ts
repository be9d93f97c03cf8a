import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/mod.ts";
import { readJson, tokenwalk } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

/** a/final and b/final, whose templates are "a" and "b". `make(…models)` adds to the kit, and gives its manifest. */
const withModels = (use) => () =>
  withFolder(async (folder) => {
    for (const name of ["a", "b"]) {
      cpSync(join(ROOT, "data/samples/tiny-bert"), join(folder, name, "final"), { recursive: true });
      writeFileSync(join(folder, name, "final/chat_template.jinja"), name);
    }
    async function make(...models) {
      const flags = models.flatMap((model) => ["--model", model]);
      const { code, output } = await tokenwalk(["kit", "kit", "--skip-generation", ...flags], {
        cwd: folder,
      });
      assert.equal(code, 0, output);
      return readJson(folder, "kit/kit.json");
    }
    const templates = ({ models }) =>
      Promise.all(
        models.map(async (model) => (await loadTokenizer(join(folder, "kit", model.folder))).chat_template),
      );
    await use({ folder, make, templates });
  });

test(
  "two folders of one name stay two models, in one run or in several",
  withModels(async ({ folder, make, templates }) => {
    const both = await make("a/final", "b/final");
    assert.deepEqual(both.models.map(({ id }) => id), ["final", "final-2"]);
    assert.deepEqual(await templates(both), ["a", "b"]);
    assert.deepEqual(await templates(await make("b/final")), ["b", "a"]);
    rmSync(join(folder, "kit"), { recursive: true });
    await make("a/final");
    assert.deepEqual(await templates(await make("b/final")), ["b", "a"]);
  }),
);

test(
  "a file removed from the source leaves the kit, and the user's own stays",
  withModels(async ({ folder, make }) => {
    await make("a/final");
    const inKit = (name) => join(folder, "kit/folders/final", name);
    writeFileSync(inKit("notes.txt"), "mine");
    rmSync(join(folder, "a/final/chat_template.jinja"));
    const { files } = await make("a/final");
    assert.deepEqual(Object.keys(files), [
      "folders/final/tokenizer.json",
      "folders/final/tokenizer_config.json",
    ]);
    assert.ok(!existsSync(inKit("chat_template.jinja")));
    assert.equal(readFileSync(inKit("notes.txt"), "utf8"), "mine");
  }),
);
