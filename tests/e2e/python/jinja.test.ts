import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { parseJson, stringifyJson } from "../../../lib/core/jinja/json.ts";
import { needsPython, needsShared, PYTHON, ROOT, shared, sharedText } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import {
  randomBlocks,
  randomConversation,
  randomExpression,
  randomFormat,
  randomMacro,
} from "./random-templates.ts";
import { agrees, fixture, outcome, variablesOf } from "../../core/jinja/support.ts";

/** Set TOKENWALK_FUZZ to a larger number for a longer run. */
const SCALE = Number(process.env.TOKENWALK_FUZZ ?? 1);
const many = (count, make) => Array.from({ length: count * SCALE }, make);

function assertAsPython(templates, variables) {
  const input = stringifyJson({ templates, variables });
  const script = join(ROOT, "scripts/dev/reference/jinja.py");
  const results = JSON.parse(
    execFileSync(PYTHON, [script, "--stdin"], { input, maxBuffer: 2 ** 30, stdio: "pipe" }),
  );
  const wrong = templates.flatMap((template, i) =>
    variables.flatMap((values, j) => {
      const [ours, python] = [outcome(template, values), results[i][j]];
      // Python prints some objects with their address, and we refuse to.
      if (agrees(ours, python) || /memory address/.test(ours.error)) return [];
      return [JSON.stringify({ template: template.slice(0, 400), variables: j, ours, python })];
    })
  );
  assert.ok(results.flat().filter(({ text }) => text).length > results.flat().length / 4);
  assert.equal(
    wrong.length,
    0,
    `${wrong.length} differ:\n${wrong.sort((a, b) => a.length - b.length).slice(0, 40).join("\n")}`,
  );
}

test("random expressions, formats and blocks render as in Python", needsPython, () => {
  const random = seeded(SCALE);
  assertAsPython([
    ...many(1500, () => `{{ ${randomExpression(random, 1 + random.below(3))} }}`),
    ...many(500, () => `{{ ${randomFormat(random)} }}`),
    ...many(300, () => randomBlocks(random, 2)),
  ], [parseJson(fixture("variables.json"))]);
});

test(
  "the defaults of random macros and call blocks see the variables that they see in Python",
  needsPython,
  () => {
    const random = seeded(SCALE);
    assertAsPython(many(600, () => randomMacro(random)), [{ n: 9 }]);
  },
);

test(
  "real templates render odd conversations as in Python",
  { skip: needsPython.skip || needsShared.skip },
  () => {
    const random = seeded(SCALE);
    assertAsPython(
      readdirSync(shared("templates/templates")).map((file) => sharedText("templates/templates", file)),
      many(15, () => variablesOf(randomConversation(random))),
    );
  },
);
