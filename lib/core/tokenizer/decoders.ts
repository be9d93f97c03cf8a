/** Decoders: from the vocabulary's spellings back to text. */
import { BPEDecoder, CTCDecoder, StripDecoder, WordPieceDecoder } from "@huggingface/tokenizers";
import { build, type Part, unfold } from "./definition.ts";
import { prependScheme } from "./pretokenize.ts";
import { compile } from "./stage.ts";
import { toBytes, toText, writeBytes } from "./utf8.ts";
import { BYTE_SPELLINGS } from "./vocabulary.ts";

export interface TokenDecoder {
  /** The types of its stages, in order. */
  types: string[];
  join(tokens: string[]): string;
}

type Decoding = (tokens: string[]) => string[];

export const FALLBACK_BYTE = /^<0x[\da-fA-F]{2}>$/;

const BYTES: number[] = [];
BYTE_SPELLINGS.forEach((spelling, byte) => BYTES[spelling] = byte);

/** The bytes that byte-level tokens spell. A token with any other character in it stands for itself. */
export function spelledBytes(tokens: string[]): Uint8Array {
  const bytes = new Uint8Array(3 * tokens.reduce((sum, token) => sum + token.length, 0));
  let size = 0;
  for (const token of tokens) {
    let i = 0;
    for (; i < token.length; i++) {
      const byte = BYTES[token.charCodeAt(i)];
      if (byte === undefined) break;
      bytes[size + i] = byte;
    }
    size += i === token.length ? i : writeBytes(token, bytes, size);
  }
  return bytes.subarray(0, size);
}

/** Joins each run of `<0x..>` tokens. A run that is not UTF-8 gives one `�` for each of its bytes. */
function joinFallbackBytes(tokens: string[]): string[] {
  const joined: string[] = [];
  for (let i = 0; i < tokens.length;) {
    const run: number[] = [];
    while (i < tokens.length && FALLBACK_BYTE.test(tokens[i])) {
      run.push(parseInt(tokens[i++].slice(3, 5), 16));
    }
    joined.push(run.length > 0 ? textOfRun(run) : tokens[i++]);
  }
  return joined;
}

function textOfRun(run: number[]): string {
  const text = toText(Uint8Array.from(run));
  const isUtf8 = !text.includes("\ufffd") || toBytes(text).join() === run.join();
  return isUtf8 ? text : "\ufffd".repeat(run.length);
}

const library = (stage: { decode_chain: Decoding }): Decoding => (tokens) => stage.decode_chain(tokens);

const DECODERS: Record<string, (part: Part) => Decoding> = {
  ByteLevel: () => (tokens) => [toText(spelledBytes(tokens))],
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

/** The bytes that a token adds in the middle of a text. They may be part of a character. */
export function bytesOfToken({ types, join }: TokenDecoder, token = ""): Uint8Array {
  if (types.includes("ByteLevel")) return spelledBytes([token]);
  if (types.includes("ByteFallback") && FALLBACK_BYTE.test(token)) {
    return Uint8Array.of(parseInt(token.slice(3), 16));
  }
  return toBytes(join(["a", token]).slice(1));
}

export function decoder(whole: Part | null | undefined): TokenDecoder {
  const parts = unfold(whole);
  const stages = parts.map((part) => build("decoder", DECODERS, part));
  return {
    types: parts.map((part) => part.type),
    join: (tokens) => stages.reduce((tokens, stage) => stage(tokens), tokens).join(whole ? "" : " "),
  };
}
