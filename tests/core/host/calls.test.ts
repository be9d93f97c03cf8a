import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { startWorker } from "../../../lib/core/host/threads.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

const SCRIPT = `import { answerCalls } from "${pathToFileURL(join(ROOT, "lib/core/host/threads.ts"))}";
answerCalls({
  double: (n) => 2 * n,
  fail() { throw new RangeError("Too far."); },
  giveFunction: () => () => {},
  crash: () => new Promise(() => setTimeout(() => { throw new Error("Crashed."); })),
});`;

test("a worker answers, and no failure leaves its caller waiting", () =>
  withFolder(async (folder) => {
    writeFileSync(join(folder, "worker.mjs"), SCRIPT);
    const { call, stop } = startWorker(pathToFileURL(join(folder, "worker.mjs")));
    try {
      assert.deepEqual(await Promise.all([call("double", 2), call("double", 21)]), [4, 42]);
      await assert.rejects(call("fail"), { name: "RangeError", message: "Too far." });
      await assert.rejects(call("giveFunction"), /could not be cloned/);
      await assert.rejects(call("crash"), /Crashed\./);
      await assert.rejects(call("double", 1), /Crashed\./, "A later call names the same cause.");
    } finally {
      await stop();
    }
  }));
