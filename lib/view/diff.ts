/** Two prompts, one above the other, around the places where they differ. */
import { align, type Diff, templatesOf } from "../explain/diff.ts";
import type { TracedToken } from "../explain/trace.ts";
import { checkOptions, TEXT } from "../core/host/options.ts";
import { caption, chipsHtml, heading, runsOf } from "./chips.ts";
import { table } from "./table.ts";
import { oneLine, visible } from "./text.ts";
import { HOW_TO_OPEN, tracedChips } from "./traced.ts";
import { makeView, TINT, type View } from "./view.ts";

type Chunk = Diff["chunks"][number];

/** How many agreeing tokens are shown on each side of a difference. */
const CONTEXT = 5;

/** A run of up to this many plain tokens may agree by chance. */
const MOST_BY_CHANCE = 2;

/** The picture stops at these limits. The view's table still has every token. */
const MOST_CHUNKS = 24;
const MOST_IN_CHUNK = 60;

const firstAndLast = (tokens: TracedToken[]): TracedToken[][] =>
  tokens.length > CONTEXT * 2 + 2 ? [tokens.slice(0, CONTEXT), tokens.slice(-CONTEXT)] : [tokens];

function verdict({ first, first_in_text, is_prefix }: Diff): string {
  if (!first) return "The two prompts have the same tokens.";
  const cache = is_prefix ? "A is a prefix of B, so its KV cache serves B." : "A is not a prefix of B.";
  const ofTokens = `Prompts A and B agree for ${first.index} tokens. ${first.explanation} ${cache}`;
  if (first.cause !== "same text") return oneLine(ofTokens);
  const ofText = first_in_text
    ? `The texts differ after ${first_in_text.position} characters: ${first_in_text.explanation}`
    : "The two texts are the same.";
  return oneLine(`${ofText} ${ofTokens}`);
}

/** Two unrelated passages share a word or two by chance. These count as part of the difference around them. */
function joinPassages(chunks: Chunk[]): Chunk[] {
  const isAnchor = (chunk: Chunk) =>
    chunk.same &&
    (chunk === chunks[0] || chunk === chunks.at(-1) || chunk.a.length > MOST_BY_CHANCE ||
      chunk.a.some(({ special }) => special));
  return runsOf(chunks, (previous, next) => !isAnchor(previous) && !isAnchor(next)).map((run) => ({
    same: run[0].same,
    a: run.flatMap(({ a }) => a),
    b: run.flatMap(({ b }) => b),
  }));
}

/** With two vocabularies hardly an ID agrees, so the picture pairs the tokens that have the same text. */
function chunksToDraw({ first, chunks }: Diff): { chunks: Chunk[]; both: string } {
  const hasOtherIds = first?.cause === "same text" && first.a!.text === first.b!.text;
  if (!hasOtherIds) return { chunks, both: "Both" };
  const [a, b] = [chunks.flatMap(({ a }) => a), chunks.flatMap(({ b }) => b)];
  const byText = align(a, b, (x, y) => x.text === y.text);
  return { chunks: joinPassages(byText), both: "The same text in both, with A's IDs" };
}

const tokensText = (tokens: TracedToken[]) =>
  tokens.map(({ text, id }) => `${visible(text)}(${id})`).join(" ");

function chunkLines({ same, a, b }: Chunk): string[] {
  if (same) return [`  = ${firstAndLast(a).map(tokensText).join(" … ")}`];
  const lines = [];
  if (a.length) lines.push(`A - ${tokensText(a)}`);
  if (b.length) lines.push(`B + ${tokensText(b)}`);
  return lines;
}

function chunkHtml({ same, a, b }: Chunk, templates: string[], names: string[], both: string): string {
  const strip = (tokens: TracedToken[], side: number, tint: string) =>
    chipsHtml(tracedChips(tokens, templates[side]).map((chip) => ({ ...chip, tint })), true, MOST_IN_CHUNK);
  const part = (title: string, line: string, html: string) =>
    `<div style="margin:4px 0;padding-left:8px;border-left:4px solid ${line}">${title}${html}</div>`;
  if (same) {
    const gap = caption(`… ${a.length - CONTEXT * 2} more that agree …`);
    return part(
      caption(both),
      TINT.grey,
      firstAndLast(a).map((tokens) => strip(tokens, 0, TINT.grey)).join(gap),
    );
  }
  return [a, b].map((tokens, side) => {
    const tint = side ? TINT.green : TINT.red;
    if (!tokens.length) return part(caption(`Nothing here in ${names[side]}`), tint, "");
    return part(heading(`Only in ${names[side]}`), tint, strip(tokens, side, tint));
  }).join("");
}

function chunkRows({ same, a, b }: Chunk): object[] {
  const rows = (side: string, tokens: TracedToken[]) => tokens.map(({ id, text }) => ({ side, id, text }));
  return same ? rows("both", a) : [...rows("a", a), ...rows("b", b)];
}

/**
 * Two prompts around the places where they differ, under the `names` that you give them. Its table gives each
 * token's side.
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
export function diffView(diff: Diff, names: { a?: string; b?: string } = {}): View {
  const { chunks } = diff;
  // In `diffs.map(diffView)`, the second argument is an index and not the names.
  const given = typeof names === "number" ? {} : names;
  checkOptions("diffView", given, { a: TEXT, b: TEXT });
  const { a = "the first prompt", b = "the second prompt" } = given;
  const lengthOf = (side: "a" | "b") => chunks.reduce((sum, chunk) => sum + chunk[side].length, 0);
  const key = oneLine(`A is ${a} (${lengthOf("a")} tokens), and B is ${b} (${lengthOf("b")} tokens).`);

  function html(): string {
    const sides = [`A, ${oneLine(a)}`, `B, ${oneLine(b)}`];
    const { chunks, both } = chunksToDraw(diff);
    const parts = chunks.slice(0, MOST_CHUNKS).map((chunk) =>
      chunkHtml(chunk, templatesOf.get(diff) ?? [], sides, both)
    );
    const hidden = chunks.length - parts.length;
    const rest = hidden ? caption(`… and ${hidden} more spans. This view's .table has every token.`) : "";
    const legend = `Under each token are its ID and its source. ${HOW_TO_OPEN}`;
    return heading(key) + caption(verdict(diff)) + parts.join("") + rest + caption(legend);
  }
  return makeView({
    table: () => table(chunks.flatMap(chunkRows)),
    text: () => [verdict(diff), key, ...chunks.flatMap(chunkLines)].join("\n"),
    html,
  });
}
