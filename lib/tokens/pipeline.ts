/** Builds, from tokenizer.json, everything that turns text into IDs and back. */
import { Unigram, WordPiece } from "@huggingface/tokenizers";
import { Buffer } from "node:buffer";
import { findingAdded } from "./added.ts";
import { bpe, harmlessCuts } from "./bpe.ts";
import { caching } from "./word-cache.ts";
import { type Decoder, decoder } from "./decoders.ts";
import { type AddedToken, build, type Definition, type Part, unfold } from "./definition.ts";
import { type Frame, frame } from "./frame.ts";
import { normalizer, SPELL_BYTES } from "./normalize.ts";
import { splitter } from "./pretokenize.ts";
import { emit, rewriting, type Step } from "./stage.ts";
import { fallbackSpelling, Vocabulary } from "./vocabulary.ts";

export interface Pipeline {
  /** tokenizer.json as it was read, for saving. */
  readonly file: Uint8Array;
  /** `BPE`, `WordPiece`, `WordLevel` or `Unigram`. */
  readonly model: string;
  /** The size of the model's own vocabulary, without added tokens. */
  readonly size: number;
  readonly added: ReadonlyMap<number, AddedToken>;
  readonly run: Step;
  readonly frame: Frame;
  readonly decoder: Decoder;
  id(token: string): number | undefined;
  token(id: number): string | undefined;
}

/** `declared` are the tokens that the other files name. Those that tokenizer.json lacks are added, as Python does. */
export function buildPipeline(
  file: Uint8Array,
  definition: Definition,
  declared: Omit<AddedToken, "id">[],
): Pipeline {
  const vocabulary = new Vocabulary(definition.vocab);
  const byContent = new Map<string, AddedToken>();
  let nextId = vocabulary.size;
  for (const token of [...definition.added_tokens ?? [], ...declared] as AddedToken[]) {
    if (!token.content || byContent.has(token.content)) continue;
    const id = vocabulary.id(token.content) ?? token.id ?? nextId;
    byContent.set(token.content, { ...token, id });
    nextId = Math.max(nextId, id + 1);
  }
  const added = new Map(Array.from(byContent.values(), (token) => [token.id, token]));
  const rewrites = unfold(definition.normalizer).flatMap(normalizer);
  /** A `normalized` token is looked for, and decoded, as the normalizers would write it. */
  const spell = ({ content, normalized }: AddedToken) =>
    normalized ? rewrites.reduce((text, { apply }) => apply(text), content) : content;
  const finding = (normalized: boolean) =>
    findingAdded([...added.values()].filter((token) => !token.normalized !== normalized), spell);
  const stages = [finding(false), ...rewrites.map(rewriting), finding(true)];
  return {
    file,
    model: definition.model.type,
    size: vocabulary.size,
    added,
    run: stages.reduceRight((next, stage) => stage(next), splitAndLookUp(definition, vocabulary)),
    frame: frame(unfold(definition.post_processor)),
    decoder: decoder(definition.decoder),
    id: (token) => byContent.get(token)?.id ?? vocabulary.id(token),
    token: (id) => added.has(id) ? spell(added.get(id)!) : vocabulary.token(id),
  };
}

function splitAndLookUp(definition: Definition, vocabulary: Vocabulary): Step {
  const splitters = unfold(definition.pre_tokenizer);
  // When the spelling of bytes comes last, BPE does it itself, and only for words that are not in the cache.
  const last = splitters[splitters.length - 1];
  const byteLevel = definition.model.type === "BPE" && last?.type === "ByteLevel";
  const spells = (part: Part) => part.type === "ByteLevel" && !(byteLevel && part === last);
  const stages = [
    ...splitters.flatMap((part) => [...splitter(part), ...spells(part) ? [rewriting(SPELL_BYTES)] : []]),
    ...byteLevel ? [] : harmlessCuts(definition, vocabulary),
    caching,
  ];
  const model = build<Step>("model", {
    BPE: () => bpe(definition, vocabulary, byteLevel),
    WordPiece: (part) => wordPiece(part, vocabulary),
    WordLevel: (part) => (text, from, to, _first, out) =>
      emit(out, vocabulary.id(text.slice(from, to)) ?? vocabulary.id(part.unk_token)!, from, to),
    Unigram: (part) => unigram(part, vocabulary),
  }, definition.model);
  return stages.reduceRight((next, stage) => stage(next), model);
}

/** BERT's model: the longest known start of the word, then of its rest. A word with an unknown part is unknown. */
function wordPiece(part: Part, vocabulary: Vocabulary): Step {
  const library = new WordPiece({ ...part, vocab: Object.fromEntries(vocabulary.entries()) } as never);
  return (text, from, to, _first, out) => {
    const pieces: string[] = library.encode([text.slice(from, to)]);
    pieces.forEach((piece, i) => {
      const length = piece.length - (i > 0 ? part.continuing_subword_prefix.length : 0);
      emit(out, vocabulary.id(piece)!, from, from = i === pieces.length - 1 ? to : from + length);
    });
  };
}

/** T5's model: the most probable way to cut the word. Unknown characters in a row are one token. */
function unigram(part: Part, vocabulary: Vocabulary): Step {
  const library = new Unigram(part as never, "");
  return (text, from, to, _first, out) => {
    const pieces: string[] = library.tokenize(text.slice(from, to));
    const ids = pieces.map((piece) => vocabulary.id(piece) ?? part.unk_id);
    for (let i = 0, end = from; i < pieces.length; i++) {
      end += pieces[i].length;
      if (ids[i] === part.unk_id && ids[i + 1] === part.unk_id) continue;
      const bytes = ids[i] === part.unk_id && part.byte_fallback
        ? Array.from(Buffer.from(text.slice(from, end)), (byte) => vocabulary.id(fallbackSpelling(byte)))
        : [undefined];
      for (const id of bytes.includes(undefined) ? [ids[i]] : bytes) emit(out, id!, from, end);
      from = end;
    }
  };
}
