/** The generation loop: score, choose a token, check whether to stop, and go round again. */
import { interruptSignal } from "../core/host/interrupt.ts";
import { checkOptions, integerFrom, warn } from "../core/host/options.ts";
import { forward } from "../core/model/decoder.ts";
import { type ModelInputs, readInputs, toSequences } from "../core/model/inputs.ts";
import { decoderOf, type Model } from "../core/model/load.ts";
import { endsAtString, processScores } from "../core/model/processors.ts";
import { applyFilters, argmax, draw, likeliest, seededRandom, softmax } from "../core/model/sampling.ts";
import { GENERATE_RULES, type GenerateOptions, resolveSettings } from "../core/model/settings.ts";

export type { GenerateOptions, ModelInputs };

/** What `generate` gives with `return_dict_in_generate`. */
export interface GenerateOutput {
  /** Each row's prompt and new tokens. */
  sequences: number[][];
  /** With `output_scores`: `scores[step][row][id]`, after the processors and the sampling filters. */
  scores?: Float32Array[][];
}

/** One new token of one row. Probabilities are those after the processors and the sampling filters. */
export interface Step {
  /** Counts from 0. */
  step: number;
  row: number;
  id: number;
  probability: number;
  /** The likeliest tokens, likeliest first. A sampled token need not be among them. */
  candidates: { id: number; probability: number }[];
  /** How long the step took, for all rows together. Step 0 includes reading the prompt. */
  ms: number;
  /** Why the row ends here, if it does. */
  stop: null | "eos_token" | "stop_string" | "max_new_tokens" | "max_length";
}

export interface StepOptions extends Omit<GenerateOptions, "return_dict_in_generate" | "output_scores"> {
  /** How many candidates each step lists; 5 by default. */
  candidates?: number | null;
}

const { return_dict_in_generate: _, output_scores: __, ...LOOP_RULES } = GENERATE_RULES;
const STEP_RULES = { ...LOOP_RULES, candidates: integerFrom(0) };

/**
 * Continues each row of token IDs. The result has the prompt too; rows that stop early are padded.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decode, encode, generate, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const model = await loadModel("smollm2");
 * const [ids] = await generate(model, encode(tokenizer, "The capital of France is"), { max_new_tokens: 1 });
 * assert.equal(decode(tokenizer, ids), "The capital of France is Paris");
 * await model.dispose();
 * ```
 */
export function generate(
  model: Model,
  inputs: ModelInputs,
  options: GenerateOptions & { return_dict_in_generate: true; output_scores: true },
): Promise<Required<GenerateOutput>>;
export function generate(
  model: Model,
  inputs: ModelInputs,
  options: GenerateOptions & { return_dict_in_generate: true },
): Promise<GenerateOutput>;
export function generate(
  model: Model,
  inputs: ModelInputs,
  options?: GenerateOptions & { return_dict_in_generate?: false | null },
): Promise<number[][]>;
export function generate(
  model: Model,
  inputs: ModelInputs,
  options?: GenerateOptions,
): Promise<number[][] | GenerateOutput>;
export async function generate(
  model: Model,
  inputs: ModelInputs,
  options: GenerateOptions = {},
): Promise<number[][] | GenerateOutput> {
  checkOptions("generate", options, GENERATE_RULES);
  const generation = prepare("generate", model, inputs, options);
  const { asObject, withScores } = generation.settings;
  const scores: Float32Array[][] = [];
  for await (const { choices } of loop(generation)) {
    if (withScores) scores.push(choices.map((choice) => choice.scores));
  }
  const sequences = generation.rows.map((row) => row.ids);
  if (!asObject) return sequences;
  return withScores ? { sequences, scores } : { sequences };
}

/**
 * Generates as `generate` does, and yields each new token as it is chosen, with the candidates that it beat.
 * The padding of a row that has ended yields nothing.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decode, encode, generateSteps, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const model = await loadModel("smollm2");
 * const prompt = encode(tokenizer, "The capital of France is");
 * const { value: step } = await generateSteps(model, prompt, { max_new_tokens: 1 }).next();
 * assert.ok(step);
 * assert.equal(decode(tokenizer, [step.id]), " Paris");
 * assert.equal(step.candidates[0].id, step.id);
 * assert.equal(step.stop, "max_new_tokens");
 * await model.dispose();
 * ```
 */
export async function* generateSteps(
  model: Model,
  inputs: ModelInputs,
  options: StepOptions = {},
): AsyncGenerator<Step, void> {
  checkOptions("generateSteps", options, STEP_RULES);
  for await (const { step, ms, choices } of loop(prepare("generateSteps", model, inputs, options))) {
    for (const [row, { id, scores, stop, padding }] of choices.entries()) {
      if (padding) continue;
      const shares = softmax(scores);
      const ids = likeliest(scores, options.candidates ?? 5);
      const candidates = ids.map((id) => ({ id, probability: shares[id] }));
      yield { step, row, id, probability: shares[id], candidates, ms, stop };
    }
  }
}

function prepare(caller: string, model: Model, inputs: ModelInputs, options: GenerateOptions) {
  const decoder = decoderOf(caller, model);
  const given = readInputs(caller, inputs, decoder.vocabulary);
  const width = given.ids[0].length;
  const settings = resolveSettings(caller, options, model.generation_config, decoder, width);
  return {
    decoder,
    settings,
    rows: toSequences(caller, given, settings),
    random: options.seed == null ? Math.random : seededRandom(options.seed),
    signals: [interruptSignal(), options.signal],
  };
}

interface Choice extends Pick<Step, "id" | "stop"> {
  scores: Float32Array;
  padding: boolean;
}

/** Adds one token to every row for each time that it yields. */
async function* loop(
  { decoder, settings, rows, random, signals }: ReturnType<typeof prepare>,
): AsyncGenerator<{ step: number; ms: number; choices: Choice[] }> {
  const { length, limit, sampling, processing, stopStrings, eos, pad, cached } = settings;
  const { window } = decoder;
  const ended = rows.map(() => false);

  function pick(scores: Float32Array): number {
    return sampling ? draw(softmax(scores), random()) : argmax(scores);
  }

  function reasonToStop(ids: number[]): Step["stop"] {
    if (eos.includes(ids.at(-1)!)) return "eos_token";
    if (stopStrings && endsAtString(ids, stopStrings.strings, stopStrings.tokenizer)) return "stop_string";
    return ids.length === length ? limit : null;
  }

  function choose(scores: Float32Array, row: number): Choice {
    const { ids, mask, positions } = rows[row];
    const padding = ended[row];
    if (sampling) applyFilters(scores, sampling);
    // Without a stop token Python pads nothing, so a row that a string has ended goes on until all have.
    const id = padding && eos.length ? pad! : pick(scores);
    ids.push(id);
    mask.push(1);
    positions.push(positions.at(-1)! + 1);
    const stop = reasonToStop(ids);
    if (stop) ended[row] = true;
    return { id, scores, stop, padding };
  }

  const cache = decoder.newCache(rows.length, length);
  try {
    for (let step = 0; ended.includes(false); step++) {
      const started = performance.now();
      const width = rows[0].ids.length;
      const passesWindow = step === 0 ? width > window : width === window + 1;
      if (passesWindow) {
        warn(`The text is longer than the ${window} tokens that this model was made for. Expect nonsense.`);
      }
      if (!cached) cache.clear();
      for await (const logits of forward(decoder, rows, cache, width - 1, signals)) {
        const choices = processScores(rows.map(({ ids }) => ids), logits, processing).map(choose);
        yield { step, ms: performance.now() - started, choices };
      }
    }
  } finally {
    cache.free();
  }
}
