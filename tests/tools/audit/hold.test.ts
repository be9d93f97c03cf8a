// An audit that cannot succeed ends early, and one that is interrupted leaves nothing behind.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { commandLine } from "../../support/command.ts";
import { assistant, user } from "../../support/chat.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { auditRows, auditSource, jsonLines } from "../support.ts";

const row = (i) => ({ messages: [user(`Count to ${i}.`), assistant("No.")] });
const rows = (count) => Array.from({ length: count }, (_, i) => row(i));
const RUNAWAY = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";

test("a template that takes no row stops the audit, however long the file is", async () => {
  async function* endless() {
    while (true) yield jsonLines(rows(1000));
  }
  const options = { chat_template: "{{ raise_exception('Never') }}", threads: 1 };
  await assert.rejects(
    auditSource(endless(), options),
    /takes none of the first \d+ rows\. At row 0: .*Never/,
  );
});

test("a template that runs away stops the audit at the third row", async () => {
  await assert.rejects(
    auditRows(rows(500), { chat_template: RUNAWAY }),
    /stopped at row 2: the template does not finish/,
  );
});

const needsSignals = { skip: process.platform === "win32" && "needs POSIX signals" };

test("Ctrl-C waits for no handler, and leaves no copy of the data", needsSignals, async () => {
  // Parquet from a pipe is kept on disk too. A pipe takes this much only once the audit is reading it.
  for (const input of [jsonLines(rows(1)) + " ".repeat(2 ** 21), `PAR1${"\0".repeat(2 ** 21)}`]) {
    await withFolder(async (folder) => {
      const outputs = ["--json", "--export", "out.jsonl", "--html", "out.html"];
      const [program, ...args] = commandLine(["audit", "--model", QWEN3, ...outputs]);
      writeFileSync(join(folder, "out.jsonl"), "earlier");
      const env = { ...process.env, TMPDIR: folder, INIT_CWD: folder };
      const child = spawn(program, args, { cwd: folder, env, stdio: ["pipe", "ignore", "ignore"] });
      const closed = once(child, "close");
      await new Promise((resolve) => child.stdin.write(input, resolve));
      child.kill("SIGINT");
      // Only the system can end a process whose one thread is inside a template.
      assert.deepEqual(await closed, [null, "SIGINT"]);
      assert.deepEqual(readdirSync(folder).filter((name) => /^(out|tokenwalk)/.test(name)), ["out.jsonl"]);
      assert.equal(readFileSync(join(folder, "out.jsonl"), "utf8"), "earlier");
    });
  }
});
