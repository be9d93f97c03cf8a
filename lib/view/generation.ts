/** Pictures of generation: what the model considered, how sampling narrows it, and what a step costs. */
import type { Step } from "../model/generate.ts";
import { likeliest, probabilities, type SamplingOptions } from "../model/sampling.ts";
import { decode } from "../tokens/decode.ts";
import { convertIdsToTokens } from "../tokens/lookup.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { chart, COLOUR } from "./chart.ts";
import { piecesOf } from "./pieces.ts";
import { shorten, visible } from "./text.ts";
import type { View } from "./view.ts";

/** One token by itself. Part of a character has no text, so it goes by its spelling. */
function nameOf(tokenizer: Tokenizer, id: number): string {
  const spelling = convertIdsToTokens(tokenizer, id);
  if (spelling === null) return `#${id}`;
  const text = decode(tokenizer, [id]);
  return shorten(visible(!text || text.includes("\ufffd") ? spelling : text), 14);
}

/** The cells of a heat map. */
function shaded(field: string, scale: object): object {
  const color = { field, type: "quantitative", scale, legend: null };
  return { mark: { type: "rect", stroke: "#ffffff" }, encoding: { color } };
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
 * assert.match(String(candidatesChart(tokenizer, steps)), /, +[\d.]+ +true/);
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
  return chart(rows, {
    title: { text: "The candidates at each step", subtitle: "darker is likelier; ▶ was chosen" },
    width: { step: 140 },
    height: { step: 26 },
    transform: [{
      calculate: "(datum.chosen ? '▶ ' : '') + datum.token + '  ' + format(datum.probability, '.0%')",
      as: "label",
    }],
    encoding: {
      x: { field: "rank", type: "ordinal", sort: null, axis: { orient: "top", labelAngle: 0 } },
      y: { field: "step", type: "ordinal", sort: null },
    },
    layer: [
      shaded("probability", { domain: [0, 1], range: ["#f0f5f9", "#56b4e9"] }),
      { mark: "text", encoding: { text: { field: "label" } } },
    ],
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
  const label =
    "datum.probability == 0 ? '×' : datum.probability < 0.005 ? '<1%' : format(datum.probability, '.0%')";
  return chart(rows, {
    title: { text: "One distribution under different settings", subtitle: "× can no longer be drawn" },
    transform: [{ calculate: label, as: "label" }],
    facet: { column: { field: "setting", sort: Object.keys(settings), header: { labelAnchor: "start" } } },
    spec: {
      width: 115,
      height: { step: 20 },
      encoding: {
        y: { field: "token", type: "nominal", sort: null, title: null },
        x: { field: "probability", type: "quantitative", scale: { domain: [0, 1.3] }, axis: null },
      },
      layer: [{ mark: "bar" }, {
        mark: { type: "text", align: "left", dx: 3 },
        encoding: { text: { field: "label" } },
      }],
    },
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
  return chart(rows, {
    title: { text: "Time per token", subtitle: "step 0 reads the whole prompt" },
    width: 480,
    height: 220,
    mark: { type: "line", point: { size: 60 } },
    encoding: {
      x: { field: "step", type: "quantitative", axis: { tickMinStep: 1 } },
      y: { field: "ms", type: "quantitative", title: "milliseconds" },
      color: series,
      shape: series,
    },
  });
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
  return chart(rows, {
    title: {
      text: "The loss of each token of the reply",
      subtitle: "−ln p: 0 is certainty, 4.6 is one chance in a hundred",
    },
    width: { step: 44 },
    height: { step: 30 },
    encoding: {
      x: { field: "token", type: "ordinal", sort: null, title: null, axis: { labelAngle: -40 } },
      y: { field: "prompt", type: "nominal", sort: null, title: null },
    },
    layer: [
      shaded("loss", { range: ["#fdf6ec", COLOUR.orange] }),
      { mark: "text", encoding: { text: { field: "loss", type: "quantitative", format: ".1f" } } },
    ],
  });
}
