/** One pass through the model, which is what `generate` repeats for every new token. */
import { interruptSignal } from "../core/host/interrupt.ts";
import { BOOLEAN, checkOptions, checkValue, integerFrom, type Rule } from "../core/host/options.ts";
import { attentionWeights } from "../core/model/attention-weights.ts";
import { type Cache, type Decoder, readTokens, type Sequence } from "../core/model/decoder.ts";
import { type ModelInputs, readInputs } from "../core/model/inputs.ts";
import { decoderOf, type Model } from "../core/model/load.ts";

export interface ForwardOptions {
  /** Also gives `attentions`. */
  output_attentions?: boolean | null;
  /** Gives the logits of only this many tokens, at the end of each row. 0, the default, gives all. */
  logits_to_keep?: number | null;
  /** Also gives `past_key_values`. */
  use_cache?: boolean | null;
  /** Goes on from an earlier call, and adds to its cache. `input_ids` then holds only the new tokens. */
  past_key_values?: PastKeyValues | null;
}

export interface ForwardOutput {
  /** `logits[row][token][id]`: the score of `id` as the token after `token`. At left padding they mean nothing. */
  logits: Float32Array[][];
  /** `attentions[layer][row][head][query][key]`: how much one token looks at another. A query's add up to 1. */
  attentions?: Float32Array[][][][];
  past_key_values?: PastKeyValues;
}

/** The KV cache: what the model has computed for the tokens so far. */
export interface PastKeyValues {
  /** How many tokens of each row it holds. */
  readonly length: number;
  /** Frees its memory now. Otherwise the garbage collector does. */
  dispose(): void;
}

/** What stands behind a `PastKeyValues`. */
interface Past {
  decoder: Decoder;
  cache: Cache;
  rows: Sequence[];
  busy?: boolean;
}

const pasts = new WeakMap<PastKeyValues, Past>();

const FORWARD_RULES: Record<keyof ForwardOptions, Rule> = {
  output_attentions: BOOLEAN,
  logits_to_keep: integerFrom(0),
  use_cache: BOOLEAN,
  past_key_values: {
    accepts: (value) => pasts.get(value as PastKeyValues)?.busy === false,
    remedy: "the one that forward gave with use_cache: true, in one call at a time and before its dispose()",
  },
};

const LARGEST_RESULT = 2 * 2 ** 30;

/**
 * Runs the model once, as Python's `model(**inputs)` does. It chooses no token: it gives a score for every token
 * of the vocabulary, at every position. Without an `attention_mask`, padding is read as if it were text.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decode, encode, forward, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const model = await loadModel("smollm2");
 * const inputs = encode(tokenizer, "The capital of France is");
 * const { logits, attentions } = await forward(model, inputs, { output_attentions: true });
 * const last = logits[0][4];
 * assert.equal(decode(tokenizer, [last.indexOf(last.reduce((a, b) => Math.max(a, b)))]), " Paris");
 * // The first token can look only at itself.
 * assert.deepEqual([...attentions[0][0][0][0]], [1, 0, 0, 0, 0]);
 * await model.dispose();
 * ```
 */
export function forward(
  model: Model,
  inputs: ModelInputs,
  options: ForwardOptions & { output_attentions: true },
): Promise<ForwardOutput & { attentions: Float32Array[][][][] }>;
export function forward(model: Model, inputs: ModelInputs, options?: ForwardOptions): Promise<ForwardOutput>;
export async function forward(
  model: Model,
  inputs: ModelInputs,
  options: ForwardOptions = {},
): Promise<ForwardOutput> {
  checkOptions("forward", options, FORWARD_RULES);
  const decoder = decoderOf("forward", model);
  const earlier = options.past_key_values ? pasts.get(options.past_key_values) : undefined;
  const first = earlier?.rows[0].ids.length ?? 0;
  const rows = readRows(decoder, inputs, earlier);
  const width = rows[0].ids.length;
  const scoreFrom = Math.max(first, width - (options.logits_to_keep || width));
  checkSize(decoder, rows.length, { width, first, scoreFrom }, options);

  const past = earlier ?? { decoder, cache: decoder.newCache(rows.length), rows };
  const output: ForwardOutput = { logits: rows.map(() => []) };
  // The weights need the keys of the earlier tokens too, so those are read again.
  const reading = options.output_attentions ? rows.map((row) => ({ ...row, recorded: [] })) : rows;
  if (options.output_attentions) past.cache.truncate(0);
  past.busy = true;
  try {
    for await (const logits of readTokens(decoder, reading, past.cache, scoreFrom, [interruptSignal()])) {
      logits.forEach((scores, row) => output.logits[row].push(scores));
    }
    past.rows = rows;
    if (earlier || options.use_cache) output.past_key_values = options.past_key_values ?? handOut(past);
  } catch (error) {
    past.cache.truncate(0); // It may hold a part of this call. The next call reads the earlier tokens again.
    throw error;
  } finally {
    past.busy = false;
    if (!earlier && !output.past_key_values) past.cache.free();
  }
  if (options.output_attentions) {
    const architecture = decoder.architecture!;
    output.attentions = Array.from(
      { length: architecture.layers },
      (_, layer) => reading.map((row) => attentionWeights(architecture, row, layer, first)),
    );
  }
  return output;
}

/** Each row's earlier tokens and its new ones. Unlike `generate`, Python counts the padding's positions here. */
function readRows(decoder: Decoder, inputs: ModelInputs, earlier?: Past): Sequence[] {
  const given = readInputs("forward", inputs, decoder.vocabulary, earlier?.rows[0].ids.length);
  if (earlier && earlier.decoder !== decoder) {
    throw new TypeError(
      "forward: past_key_values comes from another model. Start again with use_cache: true.",
    );
  }
  checkValue("forward: the number of rows in input_ids", given.ids.length, {
    accepts: (count) => !earlier || count === earlier.rows.length,
    remedy: `as many as past_key_values has, which is ${earlier?.rows.length}`,
  });
  return given.ids.map((added, row) => {
    const ids = [...earlier?.rows[row].ids ?? [], ...added];
    const mask = [...earlier?.rows[row].mask ?? [], ...given.mask?.[row] ?? added.map(() => 1)];
    if (!mask.includes(1)) {
      throw new RangeError(`forward: row ${row} is all padding. Give it at least one token.`);
    }
    return { ids, mask, positions: [...ids.keys()] };
  });
}

/** Refuses a result that cannot be had, before any time is spent on it. */
function checkSize(
  { architecture, vocabulary, window, place }: Decoder,
  rows: number,
  { width, first, scoreFrom }: { width: number; first: number; scoreFrom: number },
  { output_attentions }: ForwardOptions,
): void {
  if (width > window) {
    throw new RangeError(
      `forward: the text has ${width} tokens, and this model's context window is ${window}. Shorten it.`,
    );
  }
  if (output_attentions && !architecture) {
    throw new TypeError(
      `forward: ${place} is an ONNX export, which gives no attention weights. ` +
        "Use the safetensors of a Llama, Qwen2 or Qwen3 model.",
    );
  }
  const logits = (width - scoreFrom) * vocabulary;
  const weights = output_attentions
    ? architecture!.layers * architecture!.heads * (width - first) * width
    : 0;
  const bytes = 4 * rows * (logits + weights);
  if (bytes <= LARGEST_RESULT) return;
  throw new RangeError(
    `forward: the result for ${rows} × ${width} tokens would take ${
      (bytes / 2 ** 30).toFixed(1)
    } GiB, and the ` +
      `limit is 2. Shorten the text, or ${
        logits > weights ? "pass logits_to_keep: 1" : "leave out output_attentions"
      }.`,
  );
}

function handOut(past: Past): PastKeyValues {
  const handle: PastKeyValues = {
    get length() {
      return past.rows[0].ids.length;
    },
    dispose() {
      // While a call still reads the cache, it is left to the garbage collector.
      if (pasts.delete(handle) && !past.busy) past.cache.free();
    },
  };
  pasts.set(handle, past);
  return handle;
}
