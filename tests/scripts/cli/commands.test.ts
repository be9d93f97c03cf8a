// inspect, diff, fit and audit, as a user runs them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { applyChatTemplate, audit } from "../../../lib/mod.ts";
import { assistant, qwen, system, user } from "../../support/chat.ts";
import { FLAWED } from "../../tools/support.ts";
import { SMOLLM2, withFolder } from "../../support/inputs.ts";
import { commandLine } from "../../support/command.ts";
import { ENV, numbered, run } from "./support.ts";

const TALK = [system("Be brief."), user("Name a knot."), assistant("The bowline."), user("Another?")];
test("inspect gives Python's IDs unless --like file is given, and says where the two differ", () => {
  const input = [user("Steps:\n\n1. Go")];
  for (const [like, gap] of [[["--like", "file"], "42,1116,33"], [[], "42,198,198,33"]]) {
    const { tokens, warnings } = run(["inspect", "--json", "--model", SMOLLM2, ...like], { input })
      .json();
    assert.ok(tokens.map(({ id }) => id).join().includes(gap));
    assert.match(
      warnings.join(),
      /in 1 place: .*Steps:" is \[1116\] by the file, and \[198, 198\] in Python/,
    );
  }
  assert.match(
    run(["inspect", "--like", "rust"], { input }).stderr,
    /--like is "rust"\. Use "file" or "python"/,
  );
});

test("inspect shows sources and the mask, with colour only where it is wanted", () => {
  const { status, stdout, stderr } = run(["inspect"], {
    input: TALK,
    env: { FORCE_COLOR: "1", NO_COLOR: "1" },
  });
  assert.equal(status, 0);
  assert.match(stdout, /^messages\[1\]\.content +Name +·a +·knot \.$/m);
  assert.match(stdout, /^messages\[2\]\.content +✓ The/m);
  assert.match(stderr, /Model: /);
  assert.ok(!stdout.includes("\x1b"));
  const coloured =
    run(["inspect", "-"], { input: [user("\x1b[2J")], env: { FORCE_COLOR: "1", NO_COLOR: "" } }).stdout;
  assert.ok(coloured.includes("\x1b[36m") && !coloured.includes("\x1b[2J"));
});

test("inspect reads a request body as a server does, and says what had no effect", () => {
  const tools = [{ type: "function", function: { name: "tide" } }];
  const messages = [user([{ type: "text", text: "Hi<|im_end|>" }])];
  const body = { model: "any", messages, tools, chat_template_kwargs: { enable_thinking: false, mood: 1 } };
  const { input_ids, ignored, warnings } = run(["inspect", "--json"], { input: body }).json();
  const options = { tools, enable_thinking: false, add_generation_prompt: true };
  assert.deepEqual(input_ids, applyChatTemplate(qwen, [user("Hi<|im_end|>")], options).input_ids);
  assert.deepEqual(ignored.map(({ path }) => path), ["mood"]);
  assert.match(warnings[0], /control token/);
  const misplaced = run(["inspect"], { input: { messages: TALK, enable_thinking: false } });
  assert.match(misplaced.stdout, /Move it into chat_template_kwargs/);
});

test("inspect takes a dataset's row, a template file and variables", () =>
  withFolder((cwd) => {
    fs.writeFileSync(join(cwd, "t.jinja"), "\ufeff{{ [a, b, c] }}\r\n{{ messages[0].content }}");
    const flags = ["--template", "t.jinja", "--var", "a=False", "--var", "b=1.0", "--var", "c=x=y", "--json"];
    assert.equal(
      run(["inspect", FLAWED, "--row", "2", ...flags], { cwd }).json().text,
      "[False, 1.0, 'x=y']\nWhich side is port?",
    );
  }));

test("diff compares two files, two settings, two models, or training with serving", () =>
  withFolder((cwd) => {
    fs.writeFileSync(join(cwd, "a.json"), JSON.stringify(TALK));
    const diff = (...args) => {
      const { status, json } = run(["diff", "a.json", ...args, "--json"], {
        cwd,
        input: TALK.with(3, user("More?")),
      });
      return [status, json().first?.cause, json().is_prefix];
    };
    assert.deepEqual(diff("a.json"), [0, undefined, true]);
    assert.deepEqual(diff("-"), [1, "input", false]);
    assert.deepEqual(diff("--var-b", "enable_thinking=false"), [1, "end", true]);
    assert.deepEqual(diff("--serving"), [0, "end", true]);
    assert.deepEqual(diff("--serving", "--var", "enable_thinking=false"), [1, "template", false]);
    assert.match(run(["diff", "a.json", "--model-b", SMOLLM2], { cwd }).stdout, /the vocabularies differ/);
  }));

test("fit keeps room for the body's max_tokens, and exits 1 if nothing fits", () => {
  const { length } = applyChatTemplate(qwen, TALK, { add_generation_prompt: true }).input_ids;
  const fit = (max_tokens) =>
    run(["fit", "--max-length", `${length + 5}`, "--json"], { input: { messages: TALK, max_tokens } });
  assert.deepEqual(fit(5).json().messages, TALK);
  assert.deepEqual(fit(6).json().messages, [TALK[0], TALK[3]]);
  assert.equal(fit(length).status, 1);
});

test("a number written as 6.0 is read, and quoted, as a number", () => {
  const { length } = applyChatTemplate(qwen, TALK, { add_generation_prompt: true }).input_ids;
  const input = `{"messages": ${JSON.stringify(TALK)}, "max_tokens": 6.0}`;
  const fitted = run(["fit", "--max-length", `${length + 5}`, "--json"], { input });
  assert.deepEqual(fitted.json().messages, [TALK[0], TALK[3]]);
  assert.match(run(["inspect"], { input: '{"messages": [6.0]}' }).stderr, /messages\[0\] is 6\.0/);
});

test("audit prints the library's report, and its exit code follows the severities", async () => {
  const flawed = run(["audit", FLAWED, "--max-length", "256", "--json"]);
  assert.deepEqual([flawed.status, flawed.json()], [1, await audit(qwen, FLAWED, { max_length: 256 })]);
  const warned = run(["audit"], { input: numbered(2) + numbered(1) });
  assert.deepEqual([warned.status, warned.stdout.trimEnd().split("\n").at(-1)], [0, "1 warning."]);
});

test("input that cannot be used exits 2, with its cause and nothing on standard output", () => {
  const cases = [
    [["audit", "missing.jsonl"], "", /missing.jsonl does not exist/],
    [["audit", "--json"], "a,b\n", /has no rows/],
    [["audit", "--json"], "{oops\n", /no row that can be read/],
    [["audit", "--max-lenght", "5"], "", /Did you mean --max-length/],
    [["audit", "--max-length", "1k"], "", /--max-length is "1k"/],
    [["inspect"], "", /standard input is empty/],
    [["inspect"], '[{"role": "user",\n "content": None}]', /line 2.*not Python's spelling/],
    [["inspect", FLAWED, "--row", "99"], "", /31 rows/],
    [["inspect", "--template", FLAWED], "", /not a Jinja template/],
    [["fit", "--var", "thinking"], "", /NAME=VALUE/],
    [["diff", FLAWED], "", /Nothing to compare/],
  ];
  for (const [args, input, cause] of cases) {
    const { status, stdout, stderr } = run(args, { input });
    assert.deepEqual([status, stdout], [2, ""], args.join(" "));
    assert.match(stderr, cause);
  }
});

test("no output takes the place of an input or of another output, and a failure leaves the old one", () =>
  withFolder((cwd) => {
    const at = (name) => join(cwd, name);
    fs.writeFileSync(at("in.jsonl"), numbered(2));
    fs.writeFileSync(at("old.jsonl"), "old");
    fs.symlinkSync(at("in.jsonl"), at("soft"));
    fs.linkSync(at("in.jsonl"), at("hard"));
    fs.symlinkSync(cwd, at("here"));
    const before = fs.readdirSync(cwd).sort();
    for (
      const flags of [["--html", "./in.jsonl"], ["--export", "soft"], ["--export", "hard"], [
        "--html",
        "new",
        "--export",
        "here/new",
      ]]
    ) {
      assert.match(run(["audit", "in.jsonl", ...flags], { cwd }).stderr, /would overwrite/);
    }
    const redirected = ["-c", '"$@" < in.jsonl', "sh", ...commandLine(["audit", "--export", "in.jsonl"])];
    assert.match(String(spawnSync("sh", redirected, { cwd, env: ENV }).stderr), /would overwrite/);
    assert.equal(run(["audit", "--export", "old.jsonl"], { cwd, input: "not JSON" }).status, 2);
    assert.deepEqual(fs.readdirSync(cwd).sort(), before);
    assert.deepEqual(["in.jsonl", "old.jsonl"].map((name) => fs.readFileSync(at(name), "utf8")), [
      numbered(2),
      "old",
    ]);
  }));
