// Every lesson with real generation. It is the only full replay that loads weights.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readData } from "../../../lib/core/hub/pinned.ts";
import { readText } from "../../../lib/core/hub/text.ts";
import { tokenwalk, verify } from "../../support/command.ts";
import { startHub } from "../../support/hub.ts";
import { withFolder } from "../../support/inputs.ts";

test("SmolLM2 replays a learner's copy of every lesson from an offline kit, with real text and no request", () =>
  withFolder(async (folder) => {
    assert.equal((await tokenwalk(["init", "."], { cwd: folder })).code, 0);
    const made = await tokenwalk(["kit", "kit", "--model", "smollm2"], { cwd: folder });
    assert.equal(made.code, 0, made.output);
    const hub = await startHub({});
    const { code, output, results } = await verify(folder, ["--kit", "kit", "--html", "site"], {
      model: null,
      env: { HF_ENDPOINT: hub.url },
    }).finally(hub.close);
    assert.equal(code, 0, output);
    assert.deepEqual(hub.requests, []);
    const statuses = new Map(results.claims.map(({ id, status }) => [id, status]));
    const expected = readData("expected/smollm2.json");
    for (const id of Object.keys(readData("claims.json"))) {
      assert.equal(statuses.get(id), Array.isArray(expected[id]) ? "pass" : "not-run", id);
    }
    assert.deepEqual(results.notebooks.filter(({ partly_run }) => partly_run), []);
    const pages = readdirSync(join(folder, "site"));
    assert.equal(pages.length, 2 * results.notebooks.length + 1, "lessons, solutions and the index");
    for (const page of pages) {
      const links = readText(join(folder, "site", page)).matchAll(/<a href="(?!https:)([^"#]+)/g);
      for (const [, target] of links) assert.ok(pages.includes(target), `${page} links to ${target}`);
    }
    const runs = results.notebooks.flatMap((notebook) => notebook.runs);
    assert.ok(runs.some(({ generated_text }) => /\p{L}{2}/u.test(generated_text ?? "")));
  }));
