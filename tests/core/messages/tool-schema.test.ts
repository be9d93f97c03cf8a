import assert from "node:assert/strict";
import { test } from "node:test";
import { argumentProblem } from "../../../lib/core/messages/tool-schema.ts";

const TRUSTED = { isTrusted: true };
const toolWith = (x, $defs) => ({ parameters: { type: "object", properties: { x }, $defs } });

test("a recursive schema with choices is checked at any depth", () => {
  const expression = { $ref: "#/$defs/Expression" };
  const operation = (op) => ({
    properties: { left: expression, right: expression, op: { const: op } },
    required: ["op", "left", "right"],
  });
  const number = { properties: { value: { type: "number" } }, required: ["value"] };
  const tool = toolWith(expression, { Expression: { anyOf: [...["+", "-", "*"].map(operation), number] } });
  const nested = (depth, value) =>
    depth ? { op: "*", left: nested(depth - 1, value), right: { value: 2 } } : { value };
  for (const depth of [1, 9, 100]) {
    assert.equal(argumentProblem(tool, { x: nested(depth, 1) }), undefined);
    assert.match(argumentProblem(tool, { x: nested(depth, "one") }), /has "one" for "x\.left.*type "number"/);
  }
});

test("each keyword accepts a good value and refuses a bad one", () => {
  for (
    const [x, good, bad] of [
      [{ type: "number", maximum: 9 }, 1, NaN],
      [{ multipleOf: 5 }, 10, 11],
      [{ uniqueItems: true }, [1, 2], [1, 1]],
      [{ const: null }, null, 0],
      [{ not: { const: "root" } }, "ann", "root"],
      [{ pattern: "^\\w+\\-\\d$" }, "a-1", "a-1; rm"],
      [{ oneOf: [{ required: ["a"] }, { required: ["b"] }] }, { a: 1 }, { a: 1, b: 1 }],
      [{ if: { type: "string" }, then: { minLength: 2 }, else: { minimum: 3 } }, 3, "a"],
      [{ prefixItems: [{ type: "string" }], items: false }, ["a"], ["a", 1]],
      [{ contains: { const: 1 } }, [2, 1], [2]],
      [{ patternProperties: { "^n": { type: "number" } }, additionalProperties: false }, { n1: 1 }, { m: 1 }],
      [{ propertyNames: { maxLength: 1 } }, { a: 1 }, { ab: 1 }],
      [{ dependentRequired: { a: ["b"] } }, { b: 1 }, { a: 1 }],
      [{ $ref: "#/$defs/a~1b%20c" }, 1, "1"],
    ]
  ) {
    const tool = toolWith(x, { "a/b c": { type: "integer" } });
    assert.equal(argumentProblem(tool, { x: good }, TRUSTED), undefined, JSON.stringify(x));
    assert.match(argumentProblem(tool, { x: bad }, TRUSTED) ?? "", /"x/, JSON.stringify(x));
  }
});

test("what cannot be checked passes in a dataset, and is a fault in a program's own tool", () => {
  for (const tool of [toolWith({ $ref: "other.json" }), toolWith({ pattern: "(" }), { name: "bare" }]) {
    assert.equal(argumentProblem(tool, { x: "a" }), undefined);
    assert.match(argumentProblem(tool, { x: "a" }, TRUSTED), /cannot be checked|does not declare/);
  }
});
