// Runs `audit --against` on three rows.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tokenwalk } from "../../support/command.ts";
import { assistant, system, user } from "../../support/chat.ts";
import { QWEN3 } from "../../support/inputs.ts";

export const ROWS = [
  [user("Name a knot."), assistant("The bowline.")],
  [system("Be brief."), user("Name a sail, and its mast."), assistant("The jib, on the foremast.")],
  [user("Où est le port ? ⚓"), assistant("À Brest.")],
];

export function write(folder, name, rows) {
  writeFileSync(join(folder, name), rows.map((row) => JSON.stringify(row)).join("\n"));
  return join(folder, name);
}

export const dataIn = (folder) => write(folder, "data.jsonl", ROWS.map((messages) => ({ messages })));

export async function against(data, file) {
  const { code, output } = await tokenwalk(["audit", data, "--against", file, "--model", QWEN3, "--json"]);
  assert.notEqual(code, 2, output);
  const { summary, same } = JSON.parse(output.slice(output.indexOf("{")));
  return { code, same, causes: Object.fromEntries(summary.map(({ cause, rows }) => [cause, rows])) };
}
