/** The strips that show sources: one for a rendered prompt, and one for traced tokens with their training mask. */
import { isContent, type Prompt } from "../core/format/prompt.ts";
import type { TokenOrigin, Trace, TracedToken } from "../explain/trace.ts";
import { printable } from "../core/host/options.ts";
import { isTrained, type Reason } from "../steps/mask.ts";
import { caption, type Chip, chipsHtml, runsOf } from "./chips.ts";
import { table, tableText } from "./table.ts";
import { escapeHtml, shorten, visible } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

/** How each reason of the training mask is drawn. The sign repeats the colour's meaning for those who cannot see it. */
export const REASONS: Record<Reason, { tint: string; sign: string; meaning: string }> = {
  "template": { tint: TINT.grey, sign: "", meaning: "the framing around what was said, roles included" },
  "input": { tint: TINT.blue, sign: "", meaning: "the model reads it, and does not have to write it" },
  "reply": { tint: TINT.green, sign: "✓", meaning: "the model has to write it" },
  "generation block": { tint: TINT.green, sign: "✓", meaning: "the template marks it as the model's" },
  "end of turn": { tint: TINT.green, sign: "✓", meaning: "the model has to write it, in order to stop" },
  "earlier reply": { tint: TINT.orange, sign: "earlier", meaning: "only the last reply is trained" },
  "left out": { tint: TINT.red, sign: "left out", meaning: "a flag in the data, such as weight: 0, says so" },
  "unsure": { tint: TINT.orange, sign: "?", meaning: "it may or may not be the model's to write" },
  "padding": { tint: "transparent", sign: "pad", meaning: "it only fills the row" },
};

export const reasonNote = (reason: Reason): string =>
  `${isTrained(reason) ? "trained" : "not trained"}: ${reason} (${REASONS[reason].meaning})`;

/** Each reason that occurs, in its colour, with its number of tokens. */
export function reasonsLegend(reasons: readonly Reason[]): string {
  const entries = Object.entries(REASONS).flatMap(([reason, { tint }]) => {
    const count = reasons.filter((one) => one === reason).length;
    const style = `display:inline-block;margin:0 4px 3px 0;padding:0 6px;background-color:${tint}`;
    const name = `${count} ${reason}${isTrained(reason as Reason) ? " ✓" : ""}`;
    return count ? [`<span style="${style}">${escapeHtml(name)}</span>`] : [];
  });
  return `<div style="font-size:13px;margin-bottom:4px">${entries.join(" ")}</div>`;
}

export const HOW_TO_OPEN = "Tap one for more, or reach it with Tab and press Space.";

export const sourceName = ({ path, line }: TokenOrigin): string => path ?? `template:${line}`;
export const sourceNames = (token: TracedToken): string =>
  [...new Set(token.sources.map(sourceName))].join(" + ");

/** `m2` for anything in `messages[2]`, `L14` for line 14 of the template. */
function shortName({ path, line }: TokenOrigin): string {
  if (path === null) return `L${line}`;
  return shorten(path.replace(/^messages\[(\d+)\].*/s, "m$1").replace(/[.[].*/s, ""), 10);
}

const linesOf = (template: string): string[] => template ? template.split(/\r\n?|\n/) : [];

/** Describes a source and quotes its template line. A long line is quoted from just before the source's column. */
function sourceNote({ path, from, to, line, column }: TokenOrigin, lines: string[]): string {
  const input = path === null ? "" : `${shorten(path, 120)} [${from}:${to}], written by `;
  const whole = lines[line - 1];
  if (whole === undefined) return `${input}template line ${line}`;
  const code = whole.length > 160 && column > 40 ? `…${whole.slice(column - 30)}` : whole;
  return `${input}template line ${line}: ${shorten(code.trim(), 160)}`;
}

/** Chips for traced tokens. Each one's note has its reason, its place, and its sources with their template lines. */
export function tracedChips(tokens: readonly TracedToken[], template = ""): Chip[] {
  const lines = linesOf(template);
  function labelOf({ reason, sources }: TracedToken): string {
    return `${[...new Set(sources.map(shortName))].join("+")} ${REASONS[reason].sign}`.trim();
  }
  function noteOf(run: TracedToken[]): string {
    const reasons = run.map(({ reason }) => reasonNote(reason));
    const sources = run.flatMap((token) => token.sources).map((source) => sourceNote(source, lines));
    const place = sources.length ? [`text [${run[0].start}:${run.at(-1)!.end}]`] : [];
    return printable([...new Set([...reasons, ...sources]), ...place].join("\n"));
  }
  return runsOf(tokens, (previous, next) => next.start < previous.end && next.end > 0).map((run) => {
    const [{ reason, special, spelling }] = run;
    const text = run.map(({ text, start }, i) => text.slice(i ? run[i - 1].end - start : 0)).join("");
    return {
      text: text || spelling,
      tokens: run.map((token) => [String(token.id), labelOf(token)]),
      special,
      tint: REASONS[reason].tint,
      marked: run.some((token) => token.trained),
      note: () => noteOf(run),
    };
  });
}

export function traceStrip(
  { tokens, template, warnings }: Pick<Trace, "tokens" | "template" | "warnings">,
): View {
  const rows = tokens.map((token, position) => {
    const { id, spelling, text, special, trained, reason } = token;
    return { position, id, spelling, text, special, source: sourceNames(token), trained, reason };
  });
  const trained = tokens.filter((token) => token.trained).length;
  const legend =
    `${tokens.length} tokens${trained ? `, ${trained} trained (✓)` : ""}. Under each are its ID ` +
    `and its source: m0 is message 0, L4 is line 4 of the template. ◆ is special. ${HOW_TO_OPEN}`;
  return makeView({
    table: () => table(rows),
    text() {
      const shown = rows.map(({ spelling: _, ...row }, i) => {
        return { ...row, text: visible(row.text), place: `${tokens[i].start}:${tokens[i].end}` };
      });
      return [tableText(shown), ...warnings.map(printable)].join("\n");
    },
    html: () =>
      caption(legend) + reasonsLegend(tokens.map(({ reason }) => reason)) +
      chipsHtml(tracedChips(tokens, template)) + warnings.map(printable).map(caption).join(""),
  });
}

/** A prompt has no tokens yet, so a chip is a span of text with one source. */
export function promptStrip({ text, origins, template }: Prompt): View {
  const lines = linesOf(template);
  const spans = runsOf(
    origins.filter(({ start, end }) => start < end),
    (a, b) => sourceName(a) === sourceName(b),
  ).map((run) => ({ ...run[0], end: run.at(-1)!.end, to: run.at(-1)!.to }));
  const rows = spans.map((origin) => {
    const { start, end, line } = origin;
    return { start, end, text: text.slice(start, end), source: sourceName(origin), line };
  });
  const chips = spans.map((origin, i): Chip => ({
    text: shorten(rows[i].text, 600),
    tokens: [[origin.path === null ? `line ${origin.line}` : shorten(visible(origin.path), 60)]],
    tint: isContent(origin) ? TINT.blue : TINT.grey,
    note: () => printable(`${sourceNote(origin, lines)}\ntext [${origin.start}:${origin.end}]`),
  }));
  const isCut = chips.some((chip, i) => chip.text !== rows[i].text);
  const legend = "One text, in spans by source. Blue is what was said, and grey the template's framing. " +
    `· is a space, ↵ a newline. ${HOW_TO_OPEN}${
      isCut ? " Where one ends in …, prompt.text has the rest." : ""
    }`;
  return makeView({
    table: () => table(rows),
    text: () => tableText(rows),
    html: () => caption(legend) + chipsHtml(chips),
  });
}
