// What the released commits offered and stored still works. 884c356 wrote the files in fixtures/released/, and
// 916f728 those in its own folder there, with the arguments that stand here. Never make them again with a later commit.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as library from "../../../lib/mod.ts";
import { runtimeCommand } from "../../../scripts/kernel/spec.ts";
import { needs, readJson, run, tokenwalk, verify } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";
import { fromFragment } from "../../../scripts/web/playground/link.ts";

const RELEASED = join(ROOT, "tests/fixtures/released");
const released = (name) => join(RELEASED, name);

/** Sentences may be reworded, and a model's folder lies elsewhere on each machine. */
const MAY_DIFFER = /\.(message|reason|remedy|summary|warnings\.\d+|model|model\.(name|title)|models\.\d+)$/;

/** Every field of `old` is in `today`, with the same value. There may be new fields, and new warnings. */
function assertKept(today, old, path = "") {
  if (typeof old === "string" && MAY_DIFFER.test(path)) return assert.equal(typeof today, "string", path);
  if (typeof old !== "object" || old === null) return assert.equal(today, old, path);
  if (Array.isArray(old) && path !== ".warnings") assert.equal(today?.length, old.length, `${path}.length`);
  for (const [key, value] of Object.entries(old)) assertKept(today?.[key], value, `${path}.${key}`);
}

/** Rules may be added. */
function assertReportKept(today, old) {
  const wasKnown = ({ rule }) => old.summary.some((entry) => entry.rule === rule);
  const [summary, findings] = [today.summary, today.findings].map((list) => list.filter(wasKnown));
  assertKept({ ...today, summary, findings }, old);
}

function assertSameRun(results, old) {
  assertKept(results.model, old.model);
  assertKept(results.notebooks[0].runs, old.notebooks[0].runs);
  // The template layer has the template's hash as well as the prompt.
  for (const [name, count] of [["template", 2], ["IDs", 1]]) {
    const { compared, differences } = results.comparison.layers.find(({ layer }) => layer === name);
    assert.deepEqual([compared, differences], [count, []], name);
  }
}

const jsonIn = ({ output }) => JSON.parse(/^\{$.*^\}$/ms.exec(output)?.[0] ?? assert.fail(output));

/** Runs a command in the folder of the files that it reads. */
async function printedJson(folder, ...args) {
  const model = ["--model", released("tokenizer")];
  return jsonIn(await tokenwalk([...args, ...model, "--json"], { cwd: released(folder) }));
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

const LESSONS =
  `00-walk 01-loading 02-templates 03-encoding 04-generation 05-decoding 06-padding 07-truncation
  08-options 09-sanitizing 10-jinja 11-reproducing 12-chatml 13-sampling 14-wrong-prompts
  15-families 16-audit 17-tool-calls 18-eight-bits 19-serving`.split(/\s+/);

test("the lessons and the kernel are where they were", () => {
  const lessons = LESSONS.flatMap((name) => [`notebooks/${name}.ipynb`, `notebooks/solutions/${name}.ipynb`]);
  assert.deepEqual(
    [...lessons, "scripts/kernel/main.ts"].filter((path) => !existsSync(join(ROOT, path))),
    [],
  );
});

test("inspect, diff and fit print the JSON that they did", async () => {
  assertKept(
    await printedJson(".", "inspect", "train.jsonl", "--row", "1"),
    readJson(released("inspect.json")),
  );
  assertKept(
    await printedJson(".", "diff", "train.jsonl", "--row", "1", "--row-b", "3"),
    readJson(released("diff.json")),
  );
  assertKept(
    await printedJson(".", "fit", "train.jsonl", "--row", "0", "--max-length", "60"),
    readJson(released("fit.json")),
  );
});

test("audit writes the report and the export that it did", () =>
  withFolder(async (folder) => {
    const exported = join(folder, "export.jsonl");
    // Rows with errors were written then, and are now only on request.
    const flags = ["--max-length", "48", "--export", exported, "--keep", "errors"];
    const today = await printedJson(".", "audit", "train.jsonl", ...flags);
    assertReportKept(today, readJson(released("audit.json")));
    assert.equal(readFileSync(exported, "utf8"), readFileSync(released("export.jsonl"), "utf8"));
  }));

test("a released audit report can be viewed", async () => {
  for (const name of ["audit.json", "916f728/audit.json"]) {
    const report = readJson(released(name));
    const view = library.auditView(report);
    for (const shown of [String(view), await view.toHTML()]) {
      for (const { rule } of report.summary) assert.ok(shown.includes(rule), `${name}: ${rule}`);
    }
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
    assertSameRun(results, readJson(released("verify.json")));
  }));

test("a notebook that 916f728 stored runs again, and compares with that commit's results.json", () =>
  withFolder(async (folder) => {
    cpSync(released("kit"), join(folder, "kit"), { recursive: true });
    cpSync(released("916f728/stored.ipynb"), join(folder, "stored.ipynb"));
    // The earlier results are where the new ones go, as in a user's folder.
    cpSync(released("916f728/verify.json"), join(folder, "results.json"));
    const args = ["stored.ipynb", "--kit", "kit", "--compare", "results.json"];
    const { code, output, results } = await verify(folder, args, { model: null });
    assert.equal(code, 0, output);
    assertSameRun(results, readJson(released("916f728/verify.json")));
  }));

test("audit and check print the JSON that 916f728 did", async () => {
  // That commit did not know this tokenizer's Python class, and said so in a note. The class is known now.
  const old = readJson(released("916f728/audit.json"));
  const [summary, findings] = [old.summary, old.findings]
    .map((list) => list.filter(({ rule }) => rule !== "python-ids-unknown"));
  assertReportKept(await printedJson("916f728", "audit", "train.jsonl"), { ...old, summary, findings });
  assertKept(await printedJson("916f728", "check"), readJson(released("916f728/check.json")));
});

test("fix writes the rows, the dropped rows and the report that 916f728 did", () =>
  withFolder(async (folder) => {
    cpSync(released("916f728/train.jsonl"), join(folder, "train.jsonl"));
    const flags = ["--output", "clean.jsonl", "--dedupe", "--drop", "errors", "--json"];
    const args = ["fix", "train.jsonl", "--model", released("tokenizer"), ...flags];
    assertKept(jsonIn(await tokenwalk(args, { cwd: folder })), readJson(released("916f728/fix.json")));
    const rowsOf = (path) => readFileSync(path, "utf8").trimEnd().split("\n").map((line) => JSON.parse(line));
    for (const name of ["clean.jsonl", "clean.dropped.jsonl"]) {
      assertKept(rowsOf(join(folder, name)), rowsOf(released(`916f728/${name}`)));
    }
  }));

test("a playground link that 916f728 made gives back all that was typed", async () => {
  const { fragment, state } = readJson(released("916f728/link.json"));
  assertKept(await fromFragment(fragment), state);
});
