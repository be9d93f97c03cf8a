/** The token strip: of plain text or IDs, or of a trace with its sources and mask. */
import type { Source, Trace, TracedToken } from "../explain/trace.ts";
import { printable } from "../options.ts";
import { decode, decodeStream } from "../tokens/decode.ts";
import { encode } from "../tokens/encode.ts";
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

/** Text is encoded with no special tokens added. */
export function tokenStrip(tokenizer: Tokenizer, tokens: string | readonly number[]): View;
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
const shortName = ({ path, line }: Source): string =>
  path === null
    ? `L${line}`
    : shorten(path.replace(/^messages\[(\d+)\].*/s, "m$1").replace(/[.[].*/s, ""), 10);

/** Chips for traced tokens. Hovering shows each source, with its line of the template. */
export function tracedChips(tokens: readonly TracedToken[], template = ""): Chip[] {
  const lines = template.split(/\r\n?|\n/);
  const describe = (source: Source) =>
    (source.path === null ? "" : `${source.path} [${source.from}:${source.to}], written by `) +
    `template line ${source.line}${
      template ? `: ${shorten(lines[source.line - 1]?.trim() ?? "", 160)}` : ""
    }`;
  return runsOf(tokens, (previous, next) => next.start < previous.end && next.end > 0).map((run) => {
    const sources = run.flatMap((token) => token.sources);
    const [{ reason, special, spelling }] = run;
    const text = run.map(({ text, start }, i) => text.slice(i ? run[i - 1].end - start : 0)).join("");
    return {
      text: text || spelling,
      tokens: run.map((token) => [
        String(token.id),
        (reason === "padding" ? "pad" : [...new Set(token.sources.map(shortName))].join("+")) +
        (token.trained ? " ✓" : token.reason === "unsure" ? " ?" : ""),
      ]),
      special,
      tint: sources.some(({ path }) => path !== null) ? TINT.blue : undefined,
      marked: run.some((token) => token.trained),
      hover: printable(
        [`${run[0].trained ? "trained" : "not trained"}: ${reason}`, ...new Set(sources.map(describe))].join(
          "\n",
        ),
      ),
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
    text: () =>
      [
        tableText(rows.map(({ spelling: _, ...row }) => ({ ...row, text: visible(row.text) }))),
        ...warnings.map(printable),
      ]
        .join("\n"),
    html: () =>
      caption(legend) + chipsHtml(tracedChips(tokens, template)) +
      warnings.map(printable).map(caption).join(""),
  });
}
