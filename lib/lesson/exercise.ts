/** Checks a learner's answer. The truth is worked out on the model at hand, so an exercise holds on any model. */
import { muteWarnings, quote } from "../core/host/options.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { literal, table } from "../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../view/text.ts";
import { makeView, TINT, type View } from "../view/view.ts";
import { EXERCISES } from "./exercises/all.ts";
import type { Exercise, Failure } from "./exercises/checks.ts";

function findFailure({ check }: Exercise, answer: unknown, tokenizer: Tokenizer): Failure | undefined {
  if (answer === null || answer === undefined) return { why: "Put your answer in place of null." };
  if (answer instanceof Error) return { why: `It throws: ${answer.message}` };
  const unmute = muteWarnings();
  try {
    return check(answer, tokenizer);
  } finally {
    unmute();
  }
}

function valueHtml([name, value]: string[]): string {
  const style = "font-family:monospace;font-size:13px;margin-top:4px;padding-left:2ch;text-indent:-2ch";
  return `<div style="${style}"><b>${escapeHtml(name)}:</b> ${escapeHtml(value)}</div>`;
}

export function exerciseView(id: string, answer: unknown, tokenizer: Tokenizer): View {
  if (!Object.hasOwn(EXERCISES, id)) {
    throw new Error(`There is no exercise ${quote(id)}. Restore the cell's last line.`);
  }
  const { hint } = EXERCISES[id];
  const failure = findFailure(EXERCISES[id], answer, tokenizer);
  const solved = !failure;
  const verdict = oneLine(solved ? "✓ Solved." : `Not yet. ${failure.why}`);
  const values = Object.entries(failure?.values ?? {})
    .map(([name, value]) => [name, shorten(oneLine(literal(value)), 900)]);
  const lines = [verdict, ...values.map(([name, value]) => `  ${name}: ${value}`), `Hint: ${hint}`];
  const help = solved
    ? ""
    : `<details style="margin-top:4px"><summary>Hint</summary>${escapeHtml(hint)}</details>`;
  const tint = solved ? TINT.green : TINT.orange;
  const style =
    `padding:8px 12px;white-space:pre-wrap;overflow-wrap:anywhere;border-radius:4px;background-color:${tint}`;
  return makeView({
    table: () => table([{ id, solved }]),
    text: () => solved ? verdict : lines.join("\n"),
    html: () => `<div style="${style}">${escapeHtml(verdict)}${values.map(valueHtml).join("")}${help}</div>`,
    data: { "application/vnd.tokenwalk.exercise+json": { id, solved } },
  });
}
