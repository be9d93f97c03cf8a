/** Decoders: from the vocabulary's spellings back to text. */
import { BPEDecoder, CTCDecoder, StripDecoder, WordPieceDecoder } from "@huggingface/tokenizers";
import { Buffer, isUtf8 } from "node:buffer";
import { build, type Part, unfold } from "./definition.ts";
import { prependScheme } from "./pretokenize.ts";
import { compile } from "./stage.ts";
import { BYTE_SPELLINGS } from "./vocabulary.ts";

export interface Decoder {
  /** The types of its stages, in order. */
  types: string[];
  join(tokens: string[]): string;
}

type Stage = (tokens: string[]) => string[];

export const FALLBACK_BYTE = /^<0x[\da-fA-F]{2}>$/;

const BYTES: number[] = [];
BYTE_SPELLINGS.forEach((spelling, byte) => BYTES[spelling] = byte);

/** The bytes that byte-level tokens spell. A token with any other character in it stands for itself. */
export function spelledBytes(tokens: string[]): Buffer {
  const bytes = Buffer.allocUnsafe(3 * tokens.reduce((sum, token) => sum + token.length, 0));
  let size = 0;
  for (const token of tokens) {
    let i = 0;
    for (let byte; i < token.length && (byte = BYTES[token.charCodeAt(i)]) !== undefined;) {
      bytes[size + i++] = byte;
    }
    size += i === token.length ? i : bytes.write(token, size);
  }
  return bytes.subarray(0, size);
}

/** Joins each run of `<0x..>` tokens. A run that is not UTF-8 gives one `�` for each of its bytes. */
function joinFallbackBytes(tokens: string[]): string[] {
  const joined: string[] = [];
  for (let i = 0; i < tokens.length;) {
    let hex = "";
    while (i < tokens.length && FALLBACK_BYTE.test(tokens[i])) hex += tokens[i++].slice(3, 5);
    const bytes = hex && Buffer.from(hex, "hex");
    joined.push(!bytes ? tokens[i++] : isUtf8(bytes) ? bytes.toString() : "\ufffd".repeat(bytes.length));
  }
  return joined;
}

const library = (stage: { decode_chain: Stage }): Stage => (tokens) => stage.decode_chain(tokens);

const DECODERS: Record<string, (part: Part) => Stage> = {
  ByteLevel: () => (tokens) => [spelledBytes(tokens).toString()],
  ByteFallback: () => joinFallbackBytes,
  Fuse: () => (tokens) => [tokens.join("")],
  Replace({ pattern, content }) {
    const regex = compile(pattern);
    return (tokens) => tokens.map((token) => token.replace(regex, () => content));
  },
  Metaspace: (part) => (tokens) =>
    tokens.map((token, i) =>
      token.replaceAll(part.replacement, i || prependScheme(part) === "never" ? " " : "")
    ),
  Strip: (part) => library(new StripDecoder(part as never)),
  WordPiece: (part) => library(new WordPieceDecoder(part as never)),
  BPEDecoder: (part) => library(new BPEDecoder(part as never)),
  CTC: (part) => library(new CTCDecoder(part as never)),
};

export function decoder(whole: Part | null | undefined): Decoder {
  const parts = unfold(whole);
  const stages = parts.map((part) => build("decoder", DECODERS, part));
  return {
    types: parts.map((part) => part.type),
    join: (tokens) => stages.reduce((tokens, stage) => stage(tokens), tokens).join(whole ? "" : " "),
  };
}
