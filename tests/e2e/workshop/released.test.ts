// What commit 884c356 offered still works. That commit wrote everything in fixtures/released/, with the arguments
// that stand here; the lessons are its code cells. Never make those files again with a later commit.
import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as library from "../../../lib/mod.ts";
import { runtimeCommand } from "../../../scripts/kernel/spec.ts";
import { needs, readJson, run, tokenwalk, verify } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

const RELEASED = join(ROOT, "tests/fixtures/released");
const released = (name) => join(RELEASED, name);

/** Sentences may be reworded, and a model's folder lies elsewhere on each machine. */
const MAY_DIFFER = /\.(message|remedy|summary|warnings\.\d+|model|model\.name|models\.\d+)$/;

/** Every field of `old` is in `today`, with the same value. There may be new fields, and new warnings. */
function assertKept(today, old, path = "") {
  if (typeof old === "string" && MAY_DIFFER.test(path)) return assert.equal(typeof today, "string", path);
  if (typeof old !== "object" || old === null) return assert.equal(today, old, path);
  if (Array.isArray(old) && path !== ".warnings") assert.equal(today?.length, old.length, `${path}.length`);
  for (const [key, value] of Object.entries(old)) assertKept(today?.[key], value, `${path}.${key}`);
}

async function printedJson(...args) {
  const { output } = await tokenwalk([...args, "train.jsonl", "--model", "./tokenizer", "--json"], {
    cwd: RELEASED,
  });
  const [json] = /^\{$.*^\}$/ms.exec(output) ?? assert.fail(output);
  return JSON.parse(json);
}

test(
  "a released program's names are all there, and it type-checks",
  needs(runtimeCommand("deno")[0]),
  async () => {
    const program = released("program.ts");
    const called = readFileSync(program, "utf8").matchAll(/\btw\.([a-z]\w+|TemplateError)/g);
    for (const [, name] of called) assert.equal(typeof library[name], "function", name);
    const { code, output } = await run([runtimeCommand("deno")[0], "check", program]);
    assert.equal(code, 0, output);
  },
);

/** `=` marks a flag that takes a value, and `=…` one that may also be repeated. */
const COMMON = "model= template= var=… sanitize json";
const KERNEL = "model= device= runtime= kit=";
const FLAGS = {
  inspect: `${COMMON} row= as= train-on= max-length=`,
  diff: `${COMMON} row= as= model-b= template-b= var-b=… row-b= as-b= serving`,
  fit: `${COMMON} row= as= max-length= max-new-tokens=`,
  audit: `${COMMON} max-length= train-on= html= export= threads=`,
  verify: `${KERNEL} skip-generation output= timeout= update html= compare=`,
  lab: `${KERNEL} port= no-browser allow-root`,
  kernel: `${KERNEL} prefix= remove`,
  init: "",
  kit: "model=… skip-generation check",
  doctor: "runtime= kit=",
};

test("the released commands have all their flags", async () => {
  for (const [command, flags] of Object.entries(FLAGS)) {
    const { SYNTAX } = await import(`../../../scripts/cli/${command}.ts`);
    const today = Object.entries(SYNTAX.flags)
      .map(([name, { value, multiple }]) => name + (value ? "=" : "") + (multiple ? "…" : ""));
    assert.deepEqual(flags.split(" ").filter((flag) => flag && !today.includes(flag)), [], command);
  }
});

test("the lessons and the kernel are where they were", () => {
  const lessons = readdirSync(released("lessons"), { recursive: true }).map((name) => `notebooks/${name}`);
  assert.deepEqual(
    [...lessons, "scripts/kernel/main.ts"].filter((path) => !existsSync(join(ROOT, path))),
    [],
  );
});

test("inspect, diff and fit print the JSON that they did", async () => {
  assertKept(await printedJson("inspect", "--row", "1"), readJson(released("inspect.json")));
  assertKept(await printedJson("diff", "--row", "1", "--row-b", "3"), readJson(released("diff.json")));
  assertKept(await printedJson("fit", "--row", "0", "--max-length", "60"), readJson(released("fit.json")));
});

test("audit writes the report and the export that it did", () =>
  withFolder(async (folder) => {
    const exported = join(folder, "export.jsonl");
    const today = await printedJson("audit", "--max-length", "48", "--export", exported);
    const old = readJson(released("audit.json"));
    // Rules may be added.
    const wasKnown = ({ rule }) => old.summary.some((entry) => entry.rule === rule);
    assertKept({
      ...today,
      summary: today.summary.filter(wasKnown),
      findings: today.findings.filter(wasKnown),
    }, old);
    assert.equal(readFileSync(exported, "utf8"), readFileSync(released("export.jsonl"), "utf8"));
  }));

test("a released audit report can be viewed", async () => {
  const report = readJson(released("audit.json"));
  const view = library.auditView(report);
  for (const shown of [String(view), await view.toHTML()]) {
    for (const { rule } of report.summary) assert.ok(shown.includes(rule), rule);
  }
});

test("a saved tokenizer opens with its settings and templates", async () => {
  const tokenizer = await library.loadTokenizer(released("tokenizer"));
  const { padding_side, model_max_length, pad_token, chat_template } = tokenizer;
  assert.deepEqual([padding_side, model_max_length, pad_token], ["left", 512, "</s>"]);
  assert.deepEqual(Object.keys(chat_template).sort(), ["bare", "default"]);
  const { text, input_ids } = readJson(released("inspect.json"));
  assert.deepEqual(library.encode(tokenizer, text, { add_special_tokens: false }).input_ids, input_ids);
});

test("a released kit passes its check and serves a user's notebook, whose results.json compares", () =>
  withFolder(async (folder) => {
    cpSync(released("kit"), join(folder, "kit"), { recursive: true });
    const checked = await tokenwalk(["kit", "kit", "--check"], { cwd: folder });
    assert.match(checked.output, /holds example\/tiny and wordpiece: 8 files.*all matching/);

    const args = [released("own.ipynb"), "--kit", "kit", "--compare", released("verify.json")];
    const { code, output, results } = await verify(folder, args, { model: null });
    assert.equal(code, 0, output);
    const old = readJson(released("verify.json"));
    assertKept(results.model, old.model);
    assertKept(results.notebooks[0].runs, old.notebooks[0].runs);
    for (const name of ["template", "IDs"]) {
      const { compared, differences } = results.comparison.layers.find(({ layer }) => layer === name);
      assert.deepEqual([compared, differences], [1, []], name);
    }
  }));

const passed = (claims) => claims.filter(({ status }) => status === "pass");

test("the released lessons pass their 64 claims that need no weights, and their exercises", () =>
  withFolder(async (folder) => {
    const { code, output, results } = await verify(folder, [released("lessons"), "--skip-generation"]);
    assert.equal(code, 0, output);
    assert.deepEqual([results.notebooks.length, passed(results.claims).length], [16, 64]);
  }));

test("the released lesson on generation runs with weights", () =>
  withFolder(async (folder) => {
    const lesson = released("lessons/04-generation.ipynb");
    const { code, output, results } = await verify(folder, [lesson], { model: "smollm2" });
    assert.equal(code, 0, output);
    assert.deepEqual(results.notebooks[0].cells.filter(({ status }) => status !== "pass"), []);
    assert.ok(passed(results.claims).length > 0);
  }));
