/** Checks a learner's answer. The truth is worked out on the model at hand, so an exercise holds on any model. */
import { quote } from "../options.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { table } from "../view/table.ts";
import { escapeHtml, oneLine } from "../view/text.ts";
import { makeView, TINT, type View } from "../view/view.ts";
import { EXERCISES } from "./exercises/all.ts";
import type { Exercise, Fault } from "./exercises/checks.ts";

function findFault({ check }: Exercise, answer: unknown, tokenizer: Tokenizer): Fault {
  if (answer === null || answer === undefined) return "Put your answer in place of null.";
  if (answer instanceof Error) return `It throws: ${answer.message}`;
  return check(answer, tokenizer);
}

export function exerciseView(id: string, answer: unknown, tokenizer: Tokenizer): View {
  if (!Object.hasOwn(EXERCISES, id)) {
    throw new Error(`There is no exercise ${quote(id)}. Restore the cell's last line.`);
  }
  const { hint } = EXERCISES[id];
  const fault = findFault(EXERCISES[id], answer, tokenizer);
  const solved = !fault;
  const verdict = oneLine(solved ? "✓ Solved." : `Not yet. ${fault}`);
  const help = solved ? "" : `<details><summary>Hint</summary>${escapeHtml(hint)}</details>`;
  const tint = solved ? TINT.green : TINT.orange;
  const style = `padding:8px 12px;white-space:pre-wrap;border-radius:4px;background-color:${tint}`;
  return makeView({
    table: () => table([{ id, solved }]),
    text: () => solved ? verdict : `${verdict}\nHint: ${hint}`,
    html: () => `<div style="${style}">${escapeHtml(verdict)}${help}</div>`,
    data: { "application/vnd.tokenwalk.exercise+json": { id, solved } },
  });
}
