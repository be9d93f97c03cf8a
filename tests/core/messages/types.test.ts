// The public types, as the notebook's TypeScript sees them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import ts from "@tslab/typescript-for-tslab";
import { ROOT } from "../../support/inputs.ts";

const TYPES = readFileSync(`${ROOT}/lib/core/messages/types.ts`, "utf8");

/** A language service for one file: the types, then the code. */
function serviceFor(code) {
  const text = TYPES + code;
  const read = (name) => name === "cell.ts" ? text : ts.sys.readFile(name);
  const service = ts.createLanguageService({
    getCompilationSettings: () => ({ strict: true, lib: ["lib.es5.d.ts"], types: [] }),
    getScriptFileNames: () => ["cell.ts"],
    getScriptVersion: () => "1",
    getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(read(name) ?? ""),
    getCurrentDirectory: () => "",
    getDefaultLibFileName: ts.getDefaultLibFilePath,
    readFile: read,
    fileExists: (name) => read(name) !== undefined,
  });
  return { service, text };
}

test("an editor offers roles, kinds of part and a tool's fields", () => {
  const { service, text } = serviceFor(`
    const a: Message = { role: "§" };
    const b: Message = { role: "user", content: [{ type: "§" }] };
    const c: Message = { role: "tool", § };
    const d: (Tool | object)[] = [{ type: "function", function: { § } }];
    const e: (Tool | object)[] = [{ function: { name: "f", parameters: { properties: { p: { type: "§" } } } } }];
  `.replaceAll(" § ", " /*§*/ "));
  const offered = [...text.matchAll(/§\*\/|§/g)].map(({ index, 0: mark }) =>
    service.getCompletionsAtPosition("cell.ts", index + mark.length, {})?.entries.map(({ name }) => name) ??
      []
  );
  ["developer", "thinking", "tool_call_id", "parameters", "integer"].forEach((name, i) =>
    assert.ok(offered[i].includes(name), `${name} is not among ${offered[i].slice(0, 9)}`)
  );
});

test("other roles, parts and fields still compile, and a message with no role does not", () => {
  const errorsIn = (code) => serviceFor(code).service.getSemanticDiagnostics("cell.ts").length;
  const loose = `
    declare const part: Record<string, unknown>;
    const inferred = [{ role: "ipython", content: [{ type: "text", text: 1 }, { own: true }], name: null }];
    const messages: Messages = [...inferred, { role: "user", content: [part], tool_call_id: 7, extra: [] }];
    const role: string = messages[0].role;
    const first = (parts: ContentPart[]): unknown[] => [parts[0].text, parts[0].anything];
  `;
  assert.equal(errorsIn(loose), 0);
  assert.equal(errorsIn(`const message: Message = { content: "Hi" };`), 1);
});
