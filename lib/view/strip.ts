/** The token strip: of plain text or IDs, of what a step gives, or of a trace. */
import { isPrompt, type Prompt } from "../core/format/prompt.ts";
import { type Trace, traceTokens } from "../explain/trace.ts";
import { checkValue, isRecord } from "../core/host/options.ts";
import { encode } from "../steps/encode.ts";
import { IGNORED, type Labels, mask } from "../steps/mask.ts";
import type { Tokens } from "../core/tokenizer/sequences.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { caption, type Chip, chipsHtml } from "./chips.ts";
import { type Piece, piecesOf, textOf, wholeCharacters } from "./pieces.ts";
import { table, tableText } from "./table.ts";
import { visible } from "./text.ts";
import { HOW_TO_OPEN, promptStrip, reasonNote, REASONS, reasonsLegend, traceStrip } from "./traced.ts";
import { makeView, TINT, type View } from "./view.ts";

/** One row, as `encode`, `mask` or `truncate` gives it. */
type StripTokens = Pick<Tokens, "input_ids"> & Partial<Pick<Tokens, "offset_mapping"> & Labels>;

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
/**
 * Draws a prompt from `render`, divided into spans that each have one source.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, render, tokenStrip } from "tokenwalk";
 *
 * const prompt = render(await loadTokenizer("smollm2"), [{ role: "user", content: "Hello" }]);
 * assert.equal(tokenStrip(prompt).table.array("text").join(""), prompt.text);
 * ```
 */
export function tokenStrip(prompt: Prompt): View;
/**
 * Draws one row from `encode`, `mask` or `truncate`. With its prompt, each token also has its source and its mask.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadTokenizer, mask, render, tokenStrip } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const prompt = render(tokenizer, [{ role: "user", content: "Hi" }, { role: "assistant", content: "Ahoy" }]);
 * const strip = tokenStrip(tokenizer, mask(encode(tokenizer, prompt), prompt), prompt);
 * assert.ok(strip.table.array("reason").includes("end of turn"));
 * ```
 */
export function tokenStrip(tokenizer: Tokenizer, encoding: StripTokens, prompt?: Prompt): View;
export function tokenStrip(
  subject: Tokenizer | Trace | Prompt,
  given: string | readonly number[] | StripTokens = [],
  prompt?: Prompt,
): View {
  if (isPrompt(subject)) return promptStrip(subject);
  if (isRecord(subject) && "tokens" in subject) return traceStrip(subject as Trace);
  const tokenizer = subject as Tokenizer;
  checkTokenizer("tokenStrip", tokenizer);
  const row = rowOf(tokenizer, given);
  if (!prompt) return plainStrip(tokenizer, row);
  const masked = mask(row as Tokens, prompt);
  const tokens = traceTokens(tokenizer, prompt, { ...masked, reasons: row.reasons ?? masked.reasons });
  return traceStrip({ tokens, template: prompt.template, warnings: [] });
}

function rowOf(tokenizer: Tokenizer, given: string | readonly number[] | StripTokens): StripTokens {
  if (typeof given === "string") {
    return encode(tokenizer, given, { add_special_tokens: false, return_offsets_mapping: true });
  }
  const row = (isRecord(given) && "input_ids" in given ? given : { input_ids: given }) as StripTokens;
  checkValue("tokenStrip: the tokens", row.input_ids, {
    accepts: (ids) => ArrayBuffer.isView(ids) || Array.isArray(ids) && !Array.isArray(ids[0]),
    remedy: "a text, a list of IDs or one encoding. batchMap draws a batch",
  });
  return row;
}

/** For IDs that come without offsets: the start and end of each token in the decoded text. */
function decodedPlaces(runs: Piece[][]): [number, number][] {
  let end = 0;
  return runs.flatMap((run) => {
    const start = end;
    end += textOf(run).length;
    return run.map((): [number, number] => [start, end]);
  });
}

function plainStrip(tokenizer: Tokenizer, { input_ids, offset_mapping, labels, reasons }: StripTokens): View {
  const pieces = piecesOf(tokenizer, input_ids);
  const runs = wholeCharacters(tokenizer, pieces);
  const places = offset_mapping ?? decodedPlaces(runs);
  const rows = pieces.map((piece, i) => ({
    ...piece,
    ...labels && { trained: labels[i] !== IGNORED },
    ...reasons && { reason: reasons[i] },
  }));

  function linesOf({ position }: Piece): string[] {
    const { id, spelling, special, trained, reason } = rows[position];
    const sign = reason ? REASONS[reason].sign : trained && "✓";
    return [special ? "special" : visible(spelling), sign ? `${id} ${sign}` : String(id)];
  }
  function noteOf({ position }: Piece): string {
    const place = `position ${position}, text [${places[position].join(":")}]`;
    return reasons ? `${place}\n${reasonNote(reasons[position])}` : place;
  }
  function chipOf(run: Piece[]): Chip {
    const { special, trained, reason } = rows[run[0].position];
    const plainTint = special ? TINT.orange : TINT.grey;
    const tint = reason ? REASONS[reason].tint : plainTint;
    const note = () => run.map(noteOf).join("\n");
    return { text: textOf(run), tokens: run.map(linesOf), special, tint, marked: trained, note };
  }

  const legend = `${pieces.length} tokens: text, spelling, ID. · is a space, ↵ a newline` +
    `${labels ? ", ✓ trained" : ""}. ${HOW_TO_OPEN}`;
  return makeView({
    table: () => table(rows),
    text: () =>
      tableText(rows.map((row, i) => ({ ...row, text: visible(row.text), place: places[i].join(":") }))),
    html: () => caption(legend) + (reasons ? reasonsLegend(reasons) : "") + chipsHtml(runs.map(chipOf)),
  });
}
