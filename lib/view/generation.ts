/** Pictures of generation: what the model considered, how sampling narrows it, and what a step costs. */
import type { Step } from "../steps/generate.ts";
import { likeliest, probabilities, type SamplingOptions } from "../core/model/sampling.ts";
import { decode } from "../steps/decode.ts";
import { convertIdsToTokens } from "../core/tokenizer/lookup.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { ownChart } from "./chart.ts";
import { caption, heading } from "./chips.ts";
import { COLOUR, imageHtml, labelWidth } from "./image.ts";
import { namesOf, piecesOf } from "./pieces.ts";
import { readable, shorten, visible, wrapLabel } from "./text.ts";
import type { View } from "./view.ts";

/** A label for one token. A token that is only part of a character has no text, so its spelling is used. */
export function nameOf(tokenizer: Tokenizer, id: number): string {
  const spelling = convertIdsToTokens(tokenizer, id);
  if (spelling === null) return `#${id}`;
  const text = decode(tokenizer, [id]);
  return shorten(visible(!text || text.includes("\ufffd") ? spelling : text), 14);
}

/** A heat map draws this many steps or tokens. */
const MOST_LINES = 64;

const cutNote = (lines: number, noun: string) =>
  lines > MOST_LINES
    ? caption(`… and ${lines - MOST_LINES} more ${noun}. This view's .table has them all.`)
    : "";

/** The cells of a heat map. They are translucent, so their text is readable on a light or a dark background. */
function shaded(field: string, color: string, domain?: number[]): object {
  const opacity = { field, type: "quantitative", scale: { domain, range: [0.07, 0.65] }, legend: null };
  return { mark: { type: "rect", color }, encoding: { opacity } };
}
const SPACED = { paddingInner: 0.04 };

/** A rounded percentage. It shows 0% or 100% only if the share is exactly that. */
export function percent(share: number): string {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

/**
 * The likeliest tokens at each step of `generateSteps`, with the one that was chosen.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { candidatesChart, encode, generateSteps, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const model = await loadModel("smollm2");
 * const steps = [];
 * for await (const step of generateSteps(model, encode(tokenizer, "1, 2, 3"), { max_new_tokens: 1 })) {
 *   steps.push(step);
 * }
 * assert.match(String(candidatesChart(tokenizer, steps)), /, +≈[\d.]+ +true/);
 * ```
 */
export function candidatesChart(tokenizer: Tokenizer, steps: readonly Step[]): View {
  const batch = steps.some(({ row }) => row > 0);
  const rows = [...steps].sort((a, b) => a.row - b.row).flatMap(
    ({ step, row, id, probability, candidates }) => {
      const listed = candidates.some((candidate) => candidate.id === id);
      return [...candidates, ...listed ? [] : [{ id, probability }]].map((candidate, rank) => ({
        step: batch ? `row ${row}, ${step}` : step,
        rank: rank < candidates.length ? rank + 1 : "lower",
        id: candidate.id,
        token: nameOf(tokenizer, candidate.id),
        probability: candidate.probability,
        chosen: candidate.id === id,
      }));
    },
  );
  const title = "The candidates at each step";
  const drawn = new Set([...new Set(rows.map(({ step }) => step))].slice(0, MOST_LINES));
  const cells = rows.filter(({ step }) => drawn.has(step)).map((row) => {
    return { ...row, label: `${row.chosen ? "▶ " : ""}${row.token}  ${percent(row.probability)}` };
  });
  return ownChart(title, rows, async () => {
    const widest = cells.reduce((most, { label }) => Math.max(most, labelWidth({}, label)), 60);
    const image = await imageHtml(cells, {
      title: { text: title, subtitle: "▶ was chosen; bluer is likelier; rounded to 1%" },
      width: { step: widest + 6 },
      height: { step: 26 },
      encoding: {
        x: {
          field: "rank",
          type: "ordinal",
          sort: null,
          scale: SPACED,
          axis: { orient: "top", labelAngle: 0 },
        },
        y: { field: "step", type: "ordinal", sort: null, scale: SPACED },
      },
      layer: [shaded("probability", "#2b8fce", [0, 1]), {
        mark: "text",
        encoding: { text: { field: "label" } },
      }],
    }, title);
    return image + cutNote(steps.length, "steps");
  });
}

const SHOWN = 10;

/**
 * What each of several sampling settings makes of one step's scores.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, samplingChart } from "tokenwalk";
 *
 * const view = samplingChart(await loadTokenizer("smollm2"), [2, 1], { greedy: { top_k: 1 } });
 * assert.deepEqual(view.table.array("probability"), [1, 0, 0]); // The two tokens, then all others.
 * ```
 */
export function samplingChart(
  tokenizer: Tokenizer,
  scores: ArrayLike<number>,
  settings: Record<string, SamplingOptions>,
): View {
  const ids = likeliest(Float32Array.from(scores), SHOWN);
  const rows = Object.entries(settings).flatMap(([setting, options]) => {
    const shares = probabilities(scores, options);
    const rest = shares.reduce((sum, share, id) => ids.includes(id) ? sum : sum + share, 0);
    return [
      ...ids.map((id, rank) => ({
        setting,
        token: `${rank + 1}. ${nameOf(tokenizer, id)}`,
        probability: shares[id],
      })),
      { setting, token: "all others", probability: rest },
    ];
  });
  const title = "One distribution under different settings";
  // One image for each setting, so that they wrap.
  async function panelHtml(setting: string): Promise<string> {
    const bars = rows.filter((row) => row.setting === setting)
      .map((row) => ({ ...row, label: row.probability ? percent(row.probability) : "×" }));
    const image = await imageHtml(bars, {
      title: { text: wrapLabel(readable(setting), 24), fontSize: 13 },
      width: 125,
      height: { step: 20 },
      encoding: {
        y: { field: "token", type: "nominal", sort: null, title: null },
        x: { field: "probability", type: "quantitative", scale: { domain: [0, 1.35] }, axis: null },
      },
      layer: [{ mark: "bar" }, {
        mark: { type: "text", align: "left", dx: 3 },
        encoding: { text: { field: "label" } },
      }],
    }, readable(setting));
    return `<span style="display:inline-block;vertical-align:top;margin:0 4px 4px 0">${image}</span>`;
  }
  return ownChart(title, rows, async () => {
    const panels = await Promise.all(Object.keys(settings).map(panelHtml));
    return heading(title) + caption("Rounded to 1%. × can no longer be drawn.") + panels.join("");
  });
}

/**
 * Milliseconds for each token, in each of several runs of `generateSteps`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, generateSteps, loadModel, loadTokenizer, timeChart } from "tokenwalk";
 *
 * const inputs = encode(await loadTokenizer("smollm2"), "1, 2, 3");
 * const model = await loadModel("smollm2");
 * const cached = [];
 * for await (const step of generateSteps(model, inputs, { max_new_tokens: 2 })) cached.push(step);
 * assert.deepEqual(timeChart({ cached }).table.array("step"), [0, 1]);
 * ```
 */
export function timeChart(runs: Record<string, readonly Step[]>): View {
  const rows = Object.entries(runs).flatMap(([run, steps]) =>
    steps.map(({ step, ms }) => ({ run, step, ms }))
  );
  const series = { field: "run", type: "nominal" };
  const title = "Time per token";
  return ownChart(title, rows, () =>
    imageHtml(rows, {
      title: { text: title, subtitle: "step 0 reads the whole prompt" },
      width: 260,
      height: 200,
      mark: { type: "line", point: { size: 60 } },
      encoding: {
        x: { field: "step", type: "quantitative", axis: { tickMinStep: 1 } },
        y: { field: "ms", type: "quantitative", title: "milliseconds" },
        color: { ...series, legend: { columns: 1, labelLimit: 240 } },
        shape: series,
      },
    }, title));
}

/**
 * The loss of each token of one reply, as `tokenLoss` gives it, under each of several prompts.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadTokenizer, lossChart } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const view = lossChart(tokenizer, encode(tokenizer, "Good morning").input_ids, { polite: [2.5, 0.1] });
 * assert.deepEqual(view.table.array("token"), ["0 Good", "1 ·morning"]);
 * ```
 */
export function lossChart(
  tokenizer: Tokenizer,
  reply: readonly number[],
  losses: Record<string, readonly number[]>,
): View {
  const pieces = piecesOf(tokenizer, reply);
  const rows = Object.entries(losses).flatMap(([prompt, values]) =>
    pieces.map(({ position, text }) => ({
      prompt,
      token: `${position} ${shorten(visible(text), 14)}`,
      loss: values[position],
    }))
  );
  const title = "The loss of each token of the reply";
  return ownChart(title, rows, async () => {
    const names = namesOf(tokenizer, pieces, (text) => shorten(visible(text), 14)).slice(0, MOST_LINES);
    const cells = Object.values(losses).flatMap((values, prompt) =>
      names.map((name, position) => ({ prompt, token: `${position} ${name}`, loss: values[position] }))
    );
    const headings = Object.keys(losses).map((prompt) => wrapLabel(readable(prompt), 11));
    const lines = Math.max(1, ...headings.map(({ length }) => length));
    const axis = {
      orient: "top",
      labelAngle: 0,
      labelExpr: "headings[datum.value]",
      labelPadding: lines * 14 - 10,
    };
    const image = await imageHtml(cells, {
      title: {
        text: title,
        subtitle: ["−ln p, rounded to 0.1", "0 is certainty, 4.6 is one chance in a hundred"],
      },
      params: [{ name: "headings", value: headings }],
      width: { step: 84 },
      height: { step: 24 },
      encoding: {
        x: { field: "prompt", type: "ordinal", title: null, scale: SPACED, axis },
        y: { field: "token", type: "ordinal", sort: null, title: null, scale: SPACED },
      },
      layer: [
        shaded("loss", COLOUR.red),
        { mark: "text", encoding: { text: { field: "loss", type: "quantitative", format: ".1f" } } },
      ],
    }, title);
    return image + cutNote(pieces.length, "tokens");
  });
}
