/** Checks a learner's answer. The truth is worked out on the model at hand, so an exercise holds on any model. */
import { quote } from "../options.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { table } from "../view/table.ts";
import { escapeHtml, oneLine } from "../view/text.ts";
import { makeView, TINT, type View } from "../view/view.ts";
import { EXERCISES } from "./exercises/all.ts";

export function exerciseView(id: string, answer: unknown, tokenizer: Tokenizer): View {
  if (!Object.hasOwn(EXERCISES, id)) {
    throw new Error(`There is no exercise ${quote(id)}. Restore the cell's last line.`);
  }
  const { check, hint } = EXERCISES[id];
  const fault = answer == null
    ? "Put your answer in place of null."
    : answer instanceof Error
    ? `It throws: ${answer.message}`
    : check(answer, tokenizer);
  const solved = !fault;
  const verdict = oneLine(solved ? "✓ Solved." : `Not yet. ${fault}`);
  const help = solved ? "" : `<details><summary>Hint</summary>${escapeHtml(hint)}</details>`;
  return makeView({
    table: () => table([{ id, solved }]),
    text: () => solved ? verdict : `${verdict}\nHint: ${hint}`,
    html: () =>
      `<div style="padding:8px 12px;white-space:pre-wrap;border-radius:4px;background-color:${
        solved ? TINT.green : TINT.orange
      }">` +
      `${escapeHtml(verdict)}${help}</div>`,
    data: { "application/vnd.tokenwalk.exercise+json": { id, solved } },
  });
}
