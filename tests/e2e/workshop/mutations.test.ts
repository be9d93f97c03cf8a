// Breaks each cell that holds a claim, and sees a claim fail. A lesson runs once, in this process, as nested blocks:
// each broken copy of a cell runs in a block of its own, just before the real cell, and sees the earlier cells.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { redirectWarnings } from "../../../lib/core/host/options.ts";
import { openLesson } from "../../../lib/mod.ts";
import { codeCells, hasTag, sourceOf } from "../../../scripts/verify/notebook.ts";
import { casesOf, lessons } from "../../lesson/course.ts";
import { withEnv } from "../../support/environment.ts";
import { QWEN3, SMOLLM2 } from "../../support/inputs.ts";

const ts = createRequire(import.meta.url)("@tslab/typescript-for-tslab");
const AsyncFunction = (async () => {}).constructor;
const holdsClaim = (cell) => /lesson\.claim(s|Table)?\(/.test(sourceOf(cell));

function compile(source) {
  const loading = source.replace(
    /^import (?:\* as (\w+)|(\{[^}]*\})) from (".+");/gm,
    (_, all, names, from) =>
      `const ${
        all ?? names.replace(/\btype \w+,?/g, "").replaceAll(" as ", ": ")
      } = await proof.load(${from});`,
  );
  return ts.transpileModule(loading, { compilerOptions: { target: "esnext", module: "esnext" } }).outputText;
}

function mutate(cell, from, to) {
  const source = sourceOf(cell);
  assert.equal(source.split(from).length, 2, `${cell.id} must have ${from} exactly once.`);
  assert.doesNotMatch(
    source.split(from)[0],
    /lesson\.claims?\(/,
    `${cell.id}: break the work, not the claim.`,
  );
  return source.replace(from, () => to);
}

/** Runs the cells, and gives the statuses of the claims of each real and each broken cell, by its label. */
async function runWithMutations(cells, mutations) {
  const statuses = new Map();
  let current;
  async function openWatched(options) {
    const lesson = await openLesson(options);
    const watch = (name) => (...values) => {
      const view = lesson[name](...values);
      const judged = name === "claimTable" ? lesson.claims(...values) : view;
      current.push(...judged.table.array("status"));
      return view;
    };
    return { ...lesson, claim: watch("claim"), claims: watch("claims"), claimTable: watch("claimTable") };
  }
  const proof = {
    begin: (label) => statuses.set(label, current = []),
    threw: (error) => current.splice(0, Infinity, String(error)),
    load: async (specifier) => ({ ...await import(specifier), openLesson: openWatched, show: () => {} }),
  };
  const begin = (label) => `proof.begin(${JSON.stringify(label)});`;
  const blocks = cells.map((cell) => {
    const broken = (mutations[cell.id] ?? []).map(([from, to]) =>
      `${begin(`${cell.id}: ${from} → ${to}`)}
      try { ${compile(mutate(cell, from, to))}\n} catch (error) { proof.threw(error); }`
    );
    return `${broken.join("\n")} ${begin(cell.id)} { ${compile(sourceOf(cell))}\n`;
  });
  const release = `if (typeof model === "object") await model.dispose?.();`;
  const silent = { ...console, log() {} };
  const restore = redirectWarnings(() => {});
  await new AsyncFunction("proof", "console", blocks.join("") + release + "}".repeat(cells.length))(
    proof,
    silent,
  )
    .finally(restore);
  return statuses;
}

for (const lesson of lessons.filter((lesson) => codeCells(lesson).some(holdsClaim))) {
  test(`${lesson.name}: breaking a cell makes one of its claims fail`, async () => {
    const { mutations = {} } = await casesOf(lesson);
    const all = codeCells(lesson);
    const claiming = all.filter(holdsClaim).map(({ id }) => id);
    assert.deepEqual(Object.keys(mutations).filter((id) => mutations[id].length), claiming);

    const cells = all.slice(0, all.findLastIndex(holdsClaim) + 1);
    const model = cells.some((cell) => hasTag(cell, "weights"))
      ? { TOKENWALK_MODEL: SMOLLM2 }
      : { TOKENWALK_MODEL: QWEN3, TOKENWALK_SKIP_GENERATION: "1" };
    const statuses = await withEnv(
      { ...model, TOKENWALK_DEVICE: "cpu" },
      () => runWithMutations(cells, mutations),
    );
    for (const [label, found] of statuses) {
      const isBroken = !cells.some(({ id }) => id === label);
      assert.equal(found.includes("fail"), isBroken, `${label} gives ${found.join(", ")}`);
    }
  });
}
