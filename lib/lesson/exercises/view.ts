/** The verdict on a learner's answer. The truth is worked out on the model at hand, so it holds on any model. */
import { redirectWarnings } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { literal, table } from "../../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../../view/text.ts";
import { makeView, TINT, type View } from "../../view/view.ts";
import { inLanguage, type Language, say } from "../wording.ts";
import type { Exercise, Failure } from "./checks.ts";

const CHINESE_LABELS: Record<string, string> = { expected: "应得", got: "实得" };

function findFailure({ check }: Exercise, answer: unknown, tokenizer: Tokenizer): Failure | undefined {
  if (answer === null || answer === undefined) {
    return { why: say("Put your answer in place of null.", "请把 null 换成你的答案。") };
  }
  if (answer instanceof Error) {
    return { why: say(`It throws: ${answer.message}`, `运行时报错：${answer.message}`), thrown: answer };
  }
  // A checker makes wrong calls on purpose, to recognise mistakes. Their warnings are not about the answer.
  const restore = redirectWarnings(() => {});
  try {
    return check(answer, tokenizer);
  } finally {
    restore();
  }
}

/** The line of the notebook that threw, as a label and a text. Only our own kernel can tell. */
function thrownAt(thrown: unknown, language: Language): string[][] {
  const place: { cell: { source: string }; line: number } | undefined = Reflect
    .get(globalThis, Symbol.for("tokenwalk.lineOf"))?.(thrown);
  if (!place) return [];
  const { cell, line } = place;
  return [[say(`line ${line}`, `第 ${line} 行`)[language], cell.source.split("\n")[line - 1].trim()]];
}

function evidenceOf(failure: Failure, language: Language): string[][] {
  const label = (name: string) => say(name, CHINESE_LABELS[name] ?? name)[language];
  return [
    ..."thrown" in failure ? thrownAt(failure.thrown, language) : [],
    ...(failure.warnings ?? []).map((message) => [say("warning", "警告")[language], message]),
    ...Object.entries(failure.values ?? {}).map(([name, value]) => [label(name), literal(value)]),
  ].map(([name, text]) => [name, shorten(oneLine(text), 900)]);
}

function valueHtml([name, value]: string[]): string {
  const style = "font-family:monospace;font-size:13px;margin-top:4px;padding-left:2ch;text-indent:-2ch";
  return `<div style="${style}"><b>${escapeHtml(name)}:</b> ${escapeHtml(value)}</div>`;
}

export function exerciseView(
  id: string,
  checker: Exercise,
  answer: unknown,
  tokenizer: Tokenizer,
  language: Language = "en",
): View {
  const failure = findFailure(checker, answer, tokenizer);
  const solved = !failure;
  const verdict = solved
    ? say("✓ Solved.", "✓ 答对了。")[language]
    : oneLine(say("Not yet. ", "还不对。")[language] + inLanguage(failure.why, language));
  const values = failure ? evidenceOf(failure, language) : [];
  const [hintLabel, hint] = [say("Hint", "提示")[language], inLanguage(checker.hint, language)];
  const lines = [verdict, ...values.map(([name, value]) => `  ${name}: ${value}`), `${hintLabel}: ${hint}`];
  const help = solved
    ? ""
    : `<details style="margin-top:4px"><summary>${hintLabel}</summary>${escapeHtml(hint)}</details>`;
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
