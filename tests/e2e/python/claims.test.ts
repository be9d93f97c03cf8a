import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { allLessons } from "../../lesson/course.ts";
import { needsPython, PYTHON, QWEN3, ROOT } from "../../support/inputs.ts";

// Qwen3's weights are not at hand, so its values on generation are the article's own.
for (const args of [["qwen3", "--folder", QWEN3, "--skip-generation"], ["smollm2"]]) {
  test(`the lessons' Python blocks give the expected values of ${args[0]}`, needsPython, () => {
    const script = join(ROOT, "scripts/dev/reference/lessons.py");
    const { status, stdout, stderr } = spawnSync(PYTHON, [script, ...args], { encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
    const claims = allLessons.flatMap(({ cells }) => cells)
      .filter(({ metadata }) => !args.includes("--skip-generation") || !metadata.tags?.includes("weights"))
      .flatMap(({ metadata }) => Object.keys(metadata.claims ?? {}));
    assert.equal(stdout.trim(), `${claims.length} claims, of which 0 differ.`);
  });
}
