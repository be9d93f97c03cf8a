/** Two prompts side by side, around the places where they differ. */
import type { Diff } from "../explain/diff.ts";
import type { TracedToken } from "../explain/trace.ts";
import { caption, chipsHtml } from "./chips.ts";
import { tracedChips } from "./traced.ts";
import { table } from "./table.ts";
import { oneLine, visible } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

type Chunk = Diff["chunks"][number];

/** How many agreeing tokens are shown on each side of a difference. */
const CONTEXT = 5;

const ends = (tokens: TracedToken[]): TracedToken[][] =>
  tokens.length > CONTEXT * 2 + 2 ? [tokens.slice(0, CONTEXT), tokens.slice(-CONTEXT)] : [tokens];

function verdict({ first, is_prefix }: Diff): string {
  if (!first) return "The two prompts have the same tokens.";
  const cache = is_prefix ? "A is a prefix of B, so its KV cache serves B." : "A is not a prefix of B.";
  return oneLine(`Prompts A and B agree for ${first.index} tokens. ${first.explanation} ${cache}`);
}

const spelt = (tokens: TracedToken[]) => tokens.map(({ text, id }) => `${visible(text)}(${id})`).join(" ");

function chunkLines({ same, a, b }: Chunk): string[] {
  if (same) return [`  = ${ends(a).map(spelt).join(" … ")}`];
  const lines = [];
  if (a.length) lines.push(`A - ${spelt(a)}`);
  if (b.length) lines.push(`B + ${spelt(b)}`);
  return lines;
}

function chunkHtml({ same, a, b }: Chunk): string {
  const cell = (html: string, span = 1) =>
    `<td colspan="${span}" style="text-align:left;vertical-align:top">${html}</td>`;
  const strip = (tokens: TracedToken[], tint: string) =>
    tokens.length ? chipsHtml(tracedChips(tokens).map((chip) => ({ ...chip, tint }))) : caption("(nothing)");
  if (same) {
    const gap = caption(`… ${a.length - CONTEXT * 2} more …`);
    return `<tr>${cell("both")}${cell(ends(a).map((part) => strip(part, TINT.grey)).join(gap), 2)}</tr>`;
  }
  const sides = cell(caption("A") + strip(a, TINT.red)) + cell(caption("B") + strip(b, TINT.green));
  return `<tr>${cell("<b>differ</b>")}${sides}</tr>`;
}

function chunkRows({ same, a, b }: Chunk): object[] {
  const rows = (side: string, tokens: TracedToken[]) => tokens.map(({ id, text }) => ({ side, id, text }));
  return same ? rows("both", a) : [...rows("a", a), ...rows("b", b)];
}

/**
 * Two prompts side by side, around the places where they differ. Its table gives each token's side.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { diff, diffView, loadTokenizer, trace } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const ask = (content: string) => trace(tokenizer, [{ role: "user", content }]);
 * const view = diffView(diff(ask("I like tea"), ask("I like coffee")));
 * assert.match(String(view), /A - ·tea\(\d+\)\nB \+ ·coffee/);
 * ```
 */
export function diffView(diff: Diff): View {
  const { chunks } = diff;
  return makeView({
    table: () => table(chunks.flatMap(chunkRows)),
    text: () => [verdict(diff), ...chunks.flatMap(chunkLines)].join("\n"),
    html: () => `${caption(verdict(diff))}<table><tbody>${chunks.map(chunkHtml).join("")}</tbody></table>`,
  });
}
