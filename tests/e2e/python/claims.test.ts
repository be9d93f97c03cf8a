import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { readData } from "../../../lib/core/hub/pinned.ts";
import { needsPython, PYTHON, QWEN3, ROOT } from "../../support/inputs.ts";

test("the script that made SmolLM2's values gives the article's on Qwen3", needsPython, () => {
  const script = [join(ROOT, "scripts/dev/reference/claims.py"), "--model", QWEN3, "--skip-generation"];
  const values = JSON.parse(execFileSync(PYTHON, script, { encoding: "utf8", stdio: "pipe" }));
  const article = Object.entries(readData("expected/qwen3.json")).filter(([id]) =>
    !id.startsWith("generate.")
  );
  assert.deepEqual(values, Object.fromEntries(article));
});
