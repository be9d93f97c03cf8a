// diff must not call two inputs the same after comparing only a part of them.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assistant, user } from "../../support/chat.ts";
import { withFolder } from "../../support/inputs.ts";
import { numbered, run } from "./support.ts";

const pair = (rejected) =>
  JSON.stringify({
    prompt: [user("A knot?")],
    chosen: [assistant("Bowline")],
    rejected: [assistant(rejected)],
  });

test("two pairs differ if only their rejected replies do", () =>
  withFolder((cwd) => {
    writeFileSync(join(cwd, "a.json"), pair("Jib"));
    writeFileSync(join(cwd, "b.json"), pair("Keel"));
    const { status, json } = run(["diff", "a.json", "b.json", "--json"], { cwd });
    assert.deepEqual([status, json().same, json().side], [1, false, "rejected"]);
    assert.equal(run(["diff", "a.json", "a.json"], { cwd }).status, 0);
  }));

test("two datasets are not compared by their first rows unless --row says so", () =>
  withFolder((cwd) => {
    writeFileSync(join(cwd, "a.jsonl"), numbered(2));
    writeFileSync(join(cwd, "b.jsonl"), numbered(3));
    const { status, stderr } = run(["diff", "a.jsonl", "b.jsonl"], { cwd });
    assert.equal(status, 2);
    assert.match(stderr, /Choose it with --row N/);
    assert.equal(run(["diff", "a.jsonl", "b.jsonl", "--row", "1"], { cwd }).status, 0);
  }));

test("the lines of each side have its colour", () => {
  const { stdout } = run(["diff", "--var-b", "enable_thinking=false"], {
    input: [user("Hi")],
    env: { FORCE_COLOR: "1", NO_COLOR: "" },
  });
  assert.ok(stdout.includes("\x1b[32mB + <think>"), stdout);
});
