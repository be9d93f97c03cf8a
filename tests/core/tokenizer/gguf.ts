// Small GGUF files that hold only a vocabulary.
import { Buffer } from "node:buffer";
import { writeFileSync } from "node:fs";
import { BYTE_SPELLINGS } from "../../../lib/core/tokenizer/vocabulary.ts";

/** A header with no tensors. Numbers are written as 32-bit integers, unsigned unless they stand in a list. */
export function writeGguf(path, metadata) {
  const number = (value, bytes = 4) => Buffer.from(new BigUint64Array([BigInt(value)]).buffer, 0, bytes);
  const text = (value) => Buffer.concat([number(Buffer.byteLength(value), 8), Buffer.from(value)]);
  const typed = (value) => {
    if (typeof value === "string") return [number(8), text(value)];
    if (typeof value === "boolean") return [number(7), number(value, 1)];
    if (!Array.isArray(value)) return [number(4), number(value)];
    const isText = typeof value[0] === "string";
    const items = Buffer.concat(value.map((item) => isText ? text(item) : number(item)));
    return [number(9), number(isText ? 8 : 5), number(value.length, 8), items];
  };
  const entries = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const head = [Buffer.from("GGUF"), number(3), number(0, 8), number(entries.length, 8)];
  writeFileSync(
    path,
    Buffer.concat([...head, ...entries.flatMap(([key, value]) => [text(key), ...typed(value)])]),
  );
  return path;
}

/** Every two neighbouring bytes of the texts merge, so a cut in another place all but surely changes the IDs. */
export function pairsOf(texts, pre, more = {}) {
  const letters = Array.from(BYTE_SPELLINGS, (code) => String.fromCharCode(code));
  const merges = new Set(texts.flatMap((text) => {
    const spelled = Array.from(Buffer.from(text), (byte) => letters[byte]);
    return spelled.slice(1).map((right, i) => `${spelled[i]} ${right}`);
  }));
  const tokens = [
    "<s>",
    "<|im_end|>",
    "<think>",
    "the",
    ...letters,
    ...[...merges].map((pair) => pair.replace(" ", "")),
  ];
  return {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": pre,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": tokens.map((_, id) => [3, 1, 4][id] ?? 1),
    "tokenizer.ggml.merges": [...merges],
    "tokenizer.ggml.bos_token_id": 0,
    "tokenizer.ggml.eos_token_id": 1,
    ...more,
  };
}
