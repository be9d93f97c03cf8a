/** Builds, from tokenizer.json, everything that turns text into IDs and back. */
import { Unigram, WordPiece } from "@huggingface/tokenizers";
import { quote } from "../host/options.ts";
import { findingAdded } from "./added.ts";
import { type Bpe, bpe, harmlessCuts } from "./bpe.ts";
import { caching } from "./word-cache.ts";
import { bytesOfToken, decoder, type TokenDecoder } from "./decoders.ts";
import {
  type AddedToken,
  build,
  type Definition,
  type NamedToken,
  type Part,
  type Stages,
  unfold,
  withStages,
} from "./definition.ts";
import { frame, type SpecialTokenFrame } from "./frame.ts";
import { normalizer, SPELL_BYTES } from "./normalize.ts";
import { splitter } from "./pretokenize.ts";
import { emit, rewriting, type Segmenter, type Stage } from "./stage.ts";
import { toBytes } from "./utf8.ts";
import { fallbackSpelling, Vocabulary } from "./vocabulary.ts";

export interface Pipeline {
  /** A tokenizer.json that states these stages, for saving and for worker threads. */
  readonly file: Uint8Array;
  /** `BPE`, `WordPiece`, `WordLevel` or `Unigram`. */
  readonly model: string;
  /** The size of the model's own vocabulary, without added tokens. */
  readonly size: number;
  readonly added: ReadonlyMap<number, AddedToken>;
  readonly run: Segmenter;
  /** The model's parts, if it is BPE. */
  readonly bpe?: Bpe;
  /** The stages before the model, with another model after them. */
  withModel(model: Segmenter): Segmenter;
  readonly frame: SpecialTokenFrame;
  readonly decoder: TokenDecoder;
  id(token: string): number | undefined;
  token(id: number): string | undefined;
  bytesOf(id: number): Uint8Array;
}

/**
 * Gives each token its ID: the vocabulary's, or else the stated one, or else the next that is free. Of two
 * tokens with the same text, the first counts. Every flag is spelled out, as the Rust tokenizer demands.
 */
export function numberTokens(tokens: NamedToken[], vocabulary: Vocabulary): AddedToken[] {
  const byContent = new Map<string, AddedToken>();
  let nextId = vocabulary.size;
  for (const token of tokens) {
    const {
      content,
      single_word = false,
      lstrip = false,
      rstrip = false,
      normalized = false,
      special = false,
    } = token;
    if (!content || byContent.has(content)) continue;
    const id = vocabulary.id(content) ?? token.id ?? nextId;
    byContent.set(content, { id, content, single_word, lstrip, rstrip, normalized, special });
    nextId = Math.max(nextId, id + 1);
  }
  return [...byContent.values()];
}

/** The definition's added tokens must have been through `numberTokens`. */
export function buildPipeline(
  file: Uint8Array,
  definition: Definition,
  vocabulary = new Vocabulary(definition.vocab),
): Pipeline {
  const byContent = new Map(definition.added_tokens.map((token) => [token.content, token]));
  const added = new Map(definition.added_tokens.map((token) => [token.id, token]));
  const rewrites = unfold(definition.normalizer).flatMap(normalizer);
  /** A `normalized` token is looked for, and decoded, as the normalizers would write it. */
  const spell = ({ content, normalized }: AddedToken) =>
    normalized ? rewrites.reduce((text, { apply }) => apply(text), content) : content;
  const finding = (normalized: boolean) =>
    findingAdded([...added.values()].filter((token) => Boolean(token.normalized) === normalized), spell);
  const stages = [
    finding(false),
    ...rewrites.map(rewriting),
    finding(true),
    ...wordStages(definition, vocabulary),
  ];
  const withModel = (model: Segmenter) => stages.reduceRight((next, stage) => stage(next), model);
  const merging = definition.model.type === "BPE"
    ? bpe(definition, vocabulary, mergesBytes(definition))
    : undefined;
  const model = build<Segmenter>("model", {
    BPE: () => merging!.run,
    WordPiece: (part) => wordPiece(part, vocabulary),
    WordLevel: (part) => wordLevel(part, vocabulary),
    Unigram: (part) => unigram(part, vocabulary),
  }, definition.model);
  const decoding = decoder(definition.decoder);
  const token = (id: number) => added.has(id) ? spell(added.get(id)!) : vocabulary.token(id);
  return {
    file,
    model: definition.model.type,
    size: vocabulary.size,
    added,
    run: withModel(caching(model)),
    bpe: merging,
    withModel,
    frame: frame(unfold(definition.post_processor)),
    decoder: decoding,
    id: (token) => byContent.get(token)?.id ?? vocabulary.id(token),
    token,
    bytesOf: (id) => bytesOfToken(decoding, token(id)),
  };
}

/** Saving and worker threads read `file`, so it must state the rebuilt stages. It is made on first use. */
export function withOwnFile(pipeline: Pipeline, stages: Stages): Pipeline {
  let file: Uint8Array | undefined;
  return {
    ...pipeline,
    get file() {
      file ??= withStages(pipeline.file, stages);
      return file;
    },
  };
}

/** The added tokens, as a tokenizer lists them. */
export function listAdded({ added }: Pipeline): Pick<AddedToken, "id" | "content" | "special">[] {
  return Array.from(added.values(), ({ id, content, special }) => ({ id, content, special }));
}

/** If ByteLevel is the last pre-tokenizer, BPE maps bytes to characters itself, which cached words then skip. */
function mergesBytes({ model, pre_tokenizer }: Definition): boolean {
  return model.type === "BPE" && unfold(pre_tokenizer).pop()?.type === "ByteLevel";
}

/** The stages that cut a normalized text into words. */
function wordStages(definition: Definition, vocabulary: Vocabulary): Stage[] {
  const stages = unfold(definition.pre_tokenizer).flatMap((part) =>
    part.type === "ByteLevel" ? [...splitter(part), rewriting(SPELL_BYTES)] : splitter(part)
  );
  return mergesBytes(definition) ? stages.slice(0, -1) : [...stages, ...harmlessCuts(definition, vocabulary)];
}

function unknownId({ unk_token }: Part, vocabulary: Vocabulary): number {
  const id = vocabulary.id(unk_token);
  if (id === undefined) {
    throw new Error(`model.unk_token is ${quote(unk_token)}, which is not in model.vocab`);
  }
  return id;
}

function wordLevel(part: Part, vocabulary: Vocabulary): Segmenter {
  const unknown = unknownId(part, vocabulary);
  return (text, from, to, _first, out) => emit(out, vocabulary.id(text.slice(from, to)) ?? unknown, from, to);
}

/**
 * BERT's model: takes the longest known prefix of the word, and repeats on the rest. A word with an unknown part
 * is unknown.
 */
function wordPiece(part: Part, vocabulary: Vocabulary): Segmenter {
  unknownId(part, vocabulary);
  const library = new WordPiece({ ...part, vocab: Object.fromEntries(vocabulary.entries()) } as never);
  return (text, from, to, _first, out) => {
    const pieces: string[] = library.encode([text.slice(from, to)]);
    pieces.forEach((piece, i) => {
      const length = piece.length - (i > 0 ? part.continuing_subword_prefix.length : 0);
      const end = i === pieces.length - 1 ? to : from + length;
      emit(out, vocabulary.id(piece)!, from, end);
      from = end;
    });
  };
}

/** T5's model: the most probable way to cut the word. Unknown characters in a row are one token. */
function unigram(part: Part, vocabulary: Vocabulary): Segmenter {
  const library = new Unigram(part as never, "");
  return (text, from, to, _first, out) => {
    const pieces: string[] = library.tokenize(text.slice(from, to));
    const ids = pieces.map((piece) => vocabulary.id(piece) ?? part.unk_id);
    for (let i = 0, end = from; i < pieces.length; i++) {
      end += pieces[i].length;
      if (ids[i] == null) {
        throw new Error(`${quote(pieces[i])} has no token, and model.unk_id names none for it.`);
      }
      if (ids[i] === part.unk_id && ids[i + 1] === part.unk_id) continue;
      const bytes = ids[i] === part.unk_id && part.byte_fallback
        ? Array.from(toBytes(text.slice(from, end)), (byte) => vocabulary.id(fallbackSpelling(byte)))
        : [undefined];
      for (const id of bytes.includes(undefined) ? [ids[i]] : bytes) emit(out, id!, from, end);
      from = end;
    }
  };
}
