/** Step 7. The model continues the token IDs, one token at a time. The loop itself is in `core/model/loop.ts`. */
import { checkOptions, integerFrom, warn } from "../core/host/options.ts";
import type { ModelInputs } from "../core/model/inputs.ts";
import type { Model } from "../core/model/load.ts";
import { generationLoop, type LoopStep, prepareGeneration, type StopReason } from "../core/model/loop.ts";
import { likeliest, softmax } from "../core/model/sampling.ts";
import { GENERATE_RULES, type GenerateOptions } from "../core/model/settings.ts";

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
  stop: StopReason | null;
}

export interface StepOptions extends Omit<GenerateOptions, "return_dict_in_generate" | "output_scores"> {
  /** How many candidates each step lists; 5 by default. */
  candidates?: number | null;
}

const { return_dict_in_generate: _, output_scores: __, ...LOOP_RULES } = GENERATE_RULES;
export const STEP_RULES = { ...LOOP_RULES, candidates: integerFrom(0) };
export const DEFAULT_CANDIDATES = 5;

/**
 * Continues each row of token IDs. The result has the prompt too, and rows that stop early are padded. A batch must
 * be padded on the left, so that each row ends with its own text.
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
  const generation = prepareGeneration("generate", model, inputs, options);
  const { asObject, withScores, warnings } = generation.settings;
  warnings.forEach(warn);
  const scores: Float32Array[][] = [];
  for await (const { choices } of generationLoop(generation)) {
    if (withScores) scores.push(choices.map((choice) => choice.scores));
  }
  const sequences = generation.rows.map((row) => row.ids);
  if (!asObject) return sequences;
  return withScores ? { sequences, scores } : { sequences };
}

/**
 * Generates as `generate` does, and yields each new token as it is chosen, with the candidates that it beat.
 * A row that has ended yields nothing more.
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
  const generation = prepareGeneration("generateSteps", model, inputs, options);
  generation.settings.warnings.forEach(warn);
  for await (const one of generationLoop(generation)) {
    yield* stepsOf(one, options.candidates ?? DEFAULT_CANDIDATES);
  }
}

/** One step of the loop, for each row that had not ended. */
export function stepsOf({ step, ms, choices }: LoopStep, count: number): Step[] {
  return choices.flatMap(({ id, scores, stop, padding }, row) => {
    if (padding) return [];
    const probabilities = softmax(scores);
    const candidates = likeliest(scores, count).map((id) => ({ id, probability: probabilities[id] }));
    return [{ step, row, id, probability: probabilities[id], candidates, ms, stop }];
  });
}
