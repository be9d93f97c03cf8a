/** The token strip: of plain text or IDs, or of a trace with its sources and mask. */
import type { Source, Trace, TracedToken } from "../explain/trace.ts";
import { printable } from "../options.ts";
import { decode, decodeStream } from "../tokens/decode.ts";
import { encode } from "../steps/encode.ts";
import { convertIdsToTokens } from "../tokens/lookup.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { caption, type Chip, chipsHtml, runsOf } from "./chips.ts";
import { table, tableText } from "./table.ts";
import { shorten, visible } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

export interface Piece {
  position: number;
  id: number;
  spelling: string;
  /** Empty for a token that only begins a character: the token that completes it has all of it. */
  text: string;
  special: boolean;
}

export function piecesOf(tokenizer: Tokenizer, ids: readonly number[]): Piece[] {
  const special = new Set(tokenizer.added_tokens.filter((token) => token.special).map((token) => token.id));
  const stream = decodeStream(tokenizer, { clean_up_tokenization_spaces: false });
  return convertIdsToTokens(tokenizer, ids).map((spelling, position) => {
    const id = Number(ids[position]);
    const text = stream.push(id) + (position === ids.length - 1 ? stream.end() : "");
    return { position, id, spelling: spelling ?? "", text, special: special.has(id) };
  });
}

/**
 * Draws each token of a text, or of a list of IDs, with its spelling and ID. No special tokens are added.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, tokenStrip } from "tokenwalk";
 *
 * const strip = tokenStrip(await loadTokenizer("smollm2"), "Hello world");
 * assert.deepEqual(strip.table.array("spelling"), ["Hello", "Ġworld"]);
 * ```
 */
export function tokenStrip(tokenizer: Tokenizer, tokens: string | readonly number[]): View;
/**
 * Draws each token of a traced prompt, with where it came from and whether it is trained.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, tokenStrip, trace } from "tokenwalk";
 *
 * const strip = tokenStrip(trace(await loadTokenizer("smollm2"), [{ role: "user", content: "Hello" }]));
 * assert.ok(strip.table.array("source").includes("messages[0].content"));
 * ```
 */
export function tokenStrip(trace: Trace): View;
export function tokenStrip(subject: Tokenizer | Trace, tokens: string | readonly number[] = []): View {
  if ("tokens" in subject) return traceStrip(subject);
  const ids = typeof tokens === "string"
    ? encode(subject, tokens, { add_special_tokens: false }).input_ids
    : tokens;
  const pieces = piecesOf(subject, ids);
  // No character is longer than four bytes, so the last four tokens show whether one is still open.
  const isOpen = ({ position }: Piece) =>
    decode(subject, ids.slice(Math.max(0, position - 3), position + 1)).endsWith("\ufffd");
  const chips = runsOf(pieces, (previous, next) => isOpen(previous) && !next.special).map((run): Chip => ({
    text: run.map(({ text }) => text).join(""),
    tokens: run.map(({ id, spelling, special }) => [special ? "special" : visible(spelling), String(id)]),
    special: run[0].special,
    tint: run[0].special ? TINT.orange : undefined,
    hover: `position ${run.map(({ position }) => position).join(", ")}`,
  }));
  return makeView({
    table: () => table(pieces),
    text: () => tableText(pieces.map((piece) => ({ ...piece, text: visible(piece.text) }))),
    html: () =>
      caption(`${pieces.length} tokens: text, spelling, ID. · is a space, ↵ a newline.`) + chipsHtml(chips),
  });
}

export const sourceName = ({ path, line }: Source): string => path ?? `template:${line}`;
const sourceNames = (token: TracedToken): string => [...new Set(token.sources.map(sourceName))].join(" + ");

/** `m2` for anything in `messages[2]`, `L14` for line 14 of the template. */
function shortName({ path, line }: Source): string {
  if (path === null) return `L${line}`;
  return shorten(path.replace(/^messages\[(\d+)\].*/s, "m$1").replace(/[.[].*/s, ""), 10);
}

/** The line beneath a token's ID: its sources, then ✓ if it is trained, or ? if that is in doubt. */
function labelOf({ reason, sources, trained }: TracedToken): string {
  const names = reason === "padding" ? "pad" : [...new Set(sources.map(shortName))].join("+");
  if (trained) return `${names} ✓`;
  return reason === "unsure" ? `${names} ?` : names;
}

/** Chips for traced tokens. Hovering shows each source, with its line of the template. */
export function tracedChips(tokens: readonly TracedToken[], template = ""): Chip[] {
  const lines = template.split(/\r\n?|\n/);
  function describe({ path, from, to, line }: Source): string {
    const input = path === null ? "" : `${path} [${from}:${to}], written by `;
    const code = template ? `: ${shorten(lines[line - 1]?.trim() ?? "", 160)}` : "";
    return `${input}template line ${line}${code}`;
  }
  return runsOf(tokens, (previous, next) => next.start < previous.end && next.end > 0).map((run) => {
    const sources = run.flatMap((token) => token.sources);
    const [{ reason, special, spelling, trained }] = run;
    const mask = `${trained ? "trained" : "not trained"}: ${reason}`;
    const text = run.map(({ text, start }, i) => text.slice(i ? run[i - 1].end - start : 0)).join("");
    return {
      text: text || spelling,
      tokens: run.map((token) => [String(token.id), labelOf(token)]),
      special,
      tint: sources.some(({ path }) => path !== null) ? TINT.blue : undefined,
      marked: run.some((token) => token.trained),
      hover: printable([mask, ...new Set(sources.map(describe))].join("\n")),
    };
  });
}

function traceStrip({ tokens, template, warnings }: Trace): View {
  const rows = tokens.map((token, position) => {
    const { id, spelling, text, special, trained, reason } = token;
    return { position, id, spelling, text, special, source: sourceNames(token), trained, reason };
  });
  const trained = tokens.filter((token) => token.trained).length;
  const legend = `${tokens.length} tokens${trained ? `, ${trained} trained (✓)` : ""}. ` +
    "Blue is from the input (m0 is message 0), grey from the template (L4 is line 4), ◆ special. Hover for more.";
  return makeView({
    table: () => table(rows),
    text() {
      const shown = rows.map(({ spelling: _, ...row }) => ({ ...row, text: visible(row.text) }));
      return [tableText(shown), ...warnings.map(printable)].join("\n");
    },
    html: () =>
      caption(legend) + chipsHtml(tracedChips(tokens, template)) +
      warnings.map(printable).map(caption).join(""),
  });
}
