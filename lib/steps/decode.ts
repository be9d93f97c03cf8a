/** IDs back to text, all at once or as they are generated. */
import { BOOLEAN, checkOptions, isRecord, warn } from "../core/host/options.ts";
import { FALLBACK_BYTE, spelledBytes } from "../core/tokenizer/decoders.ts";
import { checkId, checkIds, type Id, type Ids, untensor } from "../core/tokenizer/lookup.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";

export interface DecodeOptions {
  /** Leaves out the tokens marked special, such as `<|im_end|>`. Other added tokens, such as `<think>`, stay. */
  skip_special_tokens?: boolean;
  /** Removes the space before punctuation and contractions. BPE keeps the spaces of its input, and ignores it. */
  clean_up_tokenization_spaces?: boolean | null;
}

const RULES = { skip_special_tokens: BOOLEAN, clean_up_tokenization_spaces: BOOLEAN };

/**
 * The text of one ID or one sequence, or the texts of a batch. An ID that the vocabulary lacks gives nothing:
 * many models have more output rows than tokens.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decode, encode, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const { input_ids } = encode(tokenizer, "Hi there<|im_end|>");
 * assert.equal(decode(tokenizer, input_ids), "Hi there<|im_end|>");
 * assert.equal(decode(tokenizer, input_ids, { skip_special_tokens: true }), "Hi there");
 * ```
 */
export function decode(
  tokenizer: Tokenizer,
  ids: Id | Ids | { tolist(): Ids },
  options?: DecodeOptions,
): string;
/** The text of each sequence of a batch. */
export function decode(
  tokenizer: Tokenizer,
  batch: readonly Ids[] | { tolist(): Ids[] },
  options?: DecodeOptions,
): string[];
export function decode(tokenizer: Tokenizer, given: unknown, options: DecodeOptions = {}): string | string[] {
  const { spell, cleans } = prepare("decode", tokenizer, options);
  function text(ids: number[]): string {
    const joined = tokenizer.pipeline.decoder.join(ids.map(spell).filter((token) => token !== undefined));
    return cleans ? cleanUp(joined) : joined;
  }
  const ids = untensor(isRecord(given) && "input_ids" in given ? given.input_ids : given);
  if (typeof ids !== "object") return text([checkId("decode: ids", ids)]);
  if (!Array.isArray(ids) || typeof ids[0] !== "object") return text(checkIds("decode: ids", ids));
  return ids.map((row, i) => text(checkIds(`decode: ids[${i}]`, untensor(row))));
}

export interface DecodeStream {
  /** The text that this token completes. It is empty while a character still lacks some of its bytes. */
  push(id: Id): string;
  /** Whatever was still held back. */
  end(): string;
}

/**
 * Decodes one token at a time. The pieces, joined, are what `decode` gives for the whole sequence. None holds
 * half a character, though a token can.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decodeStream, encode, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const stream = decodeStream(tokenizer);
 * const pieces = encode(tokenizer, "🦀").input_ids.map((id) => stream.push(id));
 * assert.deepEqual([pieces[0], pieces.at(-1), stream.end()], ["", "🦀", ""]);
 * ```
 */
export function decodeStream(tokenizer: Tokenizer, options: DecodeOptions = {}): DecodeStream {
  const { spell, cleans } = prepare("decodeStream", tokenizer, options);
  const { decoder } = tokenizer.pipeline;
  const read = decoder.types.join() === "ByteLevel" ? byteReader() : contextReader(tokenizer);
  const clean = cleans ? cleaner() : (text: string) => text;
  return {
    push(id) {
      const token = spell(checkId("decodeStream: id", id));
      return token === undefined ? "" : clean(read(token), false);
    },
    end: () => clean(read(), true),
  };
}

/** Takes the next token, or none at the end, and gives the text that is now certain. */
type Reader = (token?: string) => string;

function byteReader(): Reader {
  const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
  return (token) =>
    token === undefined ? utf8.decode() : utf8.decode(spelledBytes([token]), { stream: true });
}

/** A token loses its leading space at the start of a text, so each token is decoded together with the one before it. */
function contextReader({ pipeline: { decoder } }: Tokenizer): Reader {
  const fallsBack = decoder.types.includes("ByteFallback");
  let before: string[] = [];
  let held: string[] = [];
  return (token) => {
    if (token !== undefined) held.push(token);
    // One invalid byte turns a whole run of byte tokens into `�`, so wait until the run ends.
    if (token !== undefined && fallsBack && FALLBACK_BYTE.test(token)) return "";
    const text = decoder.join(before.concat(held)).slice(decoder.join(before).length);
    before = held.slice(-1);
    held = [];
    return text;
  };
}

/** `cleanUp` matches a space and up to three more characters, so text is held back while its last three hold a space. */
function cleaner(): (text: string, last: boolean) => string {
  let held = "";
  let tail = "";
  return (text, last) => {
    held += text;
    tail = (tail + text).slice(-3);
    if (!last && tail.includes(" ")) return "";
    const certain = cleanUp(held);
    held = "";
    return certain;
  };
}

function cleanUp(text: string): string {
  return text.replace(/ ([.?!,])/g, "$1").replaceAll(" ' ", "'").replace(/ (n't|'m|'s|'ve|'re)/g, "$1");
}

function prepare(caller: string, tokenizer: Tokenizer, options: DecodeOptions) {
  checkTokenizer(caller, tokenizer);
  checkOptions(caller, options, RULES);
  const { config, pipeline } = tokenizer;
  const cleanable = pipeline.model !== "BPE" ||
    config.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output;
  if (options.clean_up_tokenization_spaces && !cleanable) {
    warn(
      "clean_up_tokenization_spaces has no effect on a BPE tokenizer, whose spaces are those of the text.",
    );
  }
  return {
    cleans: cleanable && (options.clean_up_tokenization_spaces ?? config.clean_up_tokenization_spaces),
    spell: (id: number) =>
      options.skip_special_tokens && pipeline.added.get(id)?.special ? undefined : pipeline.token(id),
  };
}
