import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { readText } from "../../../lib/core/hub/text.ts";
import { needsPython, PYTHON, ROOT } from "../../support/inputs.ts";

test("the values that lesson 10 gives as Python's are Python's", needsPython, () => {
  const printed = execFileSync(PYTHON, [join(ROOT, "scripts/dev/reference/stock.py")], {
    encoding: "utf8",
    stdio: "pipe",
  });
  assert.deepEqual(JSON.parse(printed), JSON.parse(readText(join(ROOT, "data/samples/python.json"))));
});
