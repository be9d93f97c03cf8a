// The audit command on each runtime.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { fixture } from "../../tools/support.ts";
import { commandLine, needs } from "../../support/command.ts";
import { ENV, numbered, run } from "../../scripts/cli/support.ts";

for (const runtime of ["deno", "bun", "node"]) {
  test(`on ${runtime}, threads list every finding and Parquet is read`, needs(runtime), () => {
    const { findings } = run(["audit", "--max-length", "2", "--threads", "2", "--json"], {
      input: numbered(2500),
      runtime,
    }).json();
    assert.deepEqual(findings.map(({ row }) => row), [...Array(2500).keys()]);
    assert.equal(run(["audit", fixture("zstd.parquet"), "--json"], { runtime }).json().usable_rows, 3);
  });

  test(`on ${runtime}, a closed pipe is quiet`, needs(runtime), async () => {
    const [program, ...args] = commandLine(["audit", "--max-length", "2", "--json"], runtime);
    const child = spawn(program, args, { env: ENV });
    child.stdin.end(numbered(2000));
    child.stdout.once("data", () => child.stdout.destroy());
    let said = "";
    child.stderr.on("data", (text) => said += text);
    assert.deepEqual([(await once(child, "close"))[0], said.replace(/^(Model|Auditing).*\n/gm, "")], [1, ""]);
  });
}
