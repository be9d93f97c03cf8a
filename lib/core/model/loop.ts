/** The generation loop: score every token, choose one, check whether to stop, and repeat. */
import { interruptSignal } from "../host/interrupt.ts";
import { warn } from "../host/options.ts";
import { type Cache, readTokens } from "./decoder.ts";
import { type ModelInputs, readInputs, toSequences } from "./inputs.ts";
import { decoderOf, type Model } from "./load.ts";
import { endsAtString, processScores } from "./processors.ts";
import { applyFilters, argmax, draw, seededRandom, softmax } from "./sampling.ts";
import { type GenerateOptions, resolveSettings } from "./settings.ts";

export type StopReason = "eos_token" | "stop_string" | "max_new_tokens" | "max_length";

/** Checks a call's input, and gathers all that the loop needs. `caller` names the function in errors. */
export function prepareGeneration(
  caller: string,
  model: Model,
  inputs: ModelInputs,
  options: GenerateOptions,
) {
  const decoder = decoderOf(caller, model);
  const given = readInputs(caller, inputs, decoder.vocabulary);
  const width = given.ids[0].length;
  const settings = resolveSettings(caller, options, model.generation_config, decoder, width);
  return {
    decoder,
    settings,
    // The copies of a row stand together, as in Python.
    rows: toSequences(caller, given, settings).flatMap((row) =>
      Array.from({ length: settings.copies }, () => structuredClone(row))
    ),
    random: options.seed == null ? Math.random : seededRandom(options.seed),
    signals: [interruptSignal(), options.signal],
  };
}

export type Generation = ReturnType<typeof prepareGeneration>;

/** The token that one row got in one step. */
interface Choice {
  id: number;
  stop: StopReason | null;
  scores: Float32Array;
  /** Whether the row had ended already, so that this token only fills it. */
  padding: boolean;
}

export interface LoopStep {
  step: number;
  ms: number;
  choices: Choice[];
}

/**
 * Adds one token to every row, and yields those choices, until all rows have ended. A `kept` cache holds a
 * beginning of the prompt, without its last token. It is left to the caller, with all that was read.
 */
export async function* generationLoop(
  { decoder, settings, rows, random, signals }: Generation,
  kept?: Cache,
): AsyncGenerator<LoopStep> {
  const { length, limit, sampling, processing, stopStrings, eos, pad, cached } = settings;
  const ended = rows.map(() => false);

  function pick(scores: Float32Array): number {
    return sampling ? draw(softmax(scores), random()) : argmax(scores);
  }

  function reasonToStop(ids: number[]): StopReason | null {
    if (eos.includes(ids.at(-1)!)) return "eos_token";
    if (stopStrings && endsAtString(ids, stopStrings.strings, stopStrings.tokenizer)) return "stop_string";
    return ids.length === length ? limit : null;
  }

  function choose(scores: Float32Array, row: number): Choice {
    const { ids, mask, positions } = rows[row];
    const padding = ended[row];
    if (sampling) applyFilters(scores, sampling);
    // Python pads only if there is a stop token. Without one, a row that reached a stop string keeps generating.
    const id = padding && eos.length ? pad! : pick(scores);
    ids.push(id);
    mask.push(1);
    positions.push(positions.at(-1)! + 1);
    const stop = reasonToStop(ids);
    if (stop) ended[row] = true;
    return { id, scores, stop, padding };
  }

  const cache = kept ?? decoder.newCache(rows.length);
  try {
    for (let step = 0; ended.includes(false); step++) {
      const started = performance.now();
      const width = rows[0].ids.length;
      if (settings.endsAtWindow && width + 1 === length) {
        warn(
          `Generation stops here, because the text fills this model's context window of ${length} tokens.`,
        );
      }
      if (!cached) cache.truncate(0);
      for await (const logits of readTokens(decoder, rows, cache, width - 1, signals)) {
        const choices = processScores(rows.map(({ ids }) => ids), logits, processing).map(choose);
        yield { step, ms: performance.now() - started, choices };
      }
    }
  } finally {
    if (!kept) cache.free();
  }
}
