/** The BPE model: a word's characters (or bytes) become symbols, and the symbols merge into tokens. */
import { byteAt, Characters, spelledLength } from "./characters.ts";
import type { Definition } from "./definition.ts";
import { Merges, Word } from "./merges.ts";
import { splitting } from "./pretokenize.ts";
import { after, emit, type Segmenter, type Stage } from "./stage.ts";
import { toBytes, toText } from "./utf8.ts";
import { BYTE_SPELLINGS, fallbackSpelling, type Vocabulary } from "./vocabulary.ts";

/**
 * Buffers for a word of up to `length` UTF-16 code units. Each unit takes at most 6 bytes in the vocabulary's
 * spelling.
 */
class WordBuffer {
  /** The word as the vocabulary would spell it, in UTF-8. */
  readonly bytes: Uint8Array;
  /** For each of those bytes, the index of its character in the text. */
  readonly sources: Int32Array;
  readonly word: Word;
  size = 0;

  constructor(length: number) {
    this.bytes = new Uint8Array(6 * length);
    this.sources = new Int32Array(6 * length);
    this.word = new Word(6 * length);
  }

  spell(text: string, from: number, to: number, byteLevel: boolean): void {
    this.size = 0;
    this.word.count = 0;
    for (let at = from; at < to; at = after(text, at)) {
      const code = text.codePointAt(at)!;
      const more = continuationBytes(code);
      for (let i = more; i >= 0; i--) {
        const byte = i === more ? UTF8_LEADS[more] | (code >> 6 * i) : 0x80 | ((code >> 6 * i) & 63);
        const spelling = BYTE_SPELLINGS[byte];
        if (byteLevel && spelling > 127) {
          this.#put(0xc0 | (spelling >> 6), at);
          this.#put(0x80 | (spelling & 63), at);
        } else this.#put(byte, at);
      }
    }
  }

  #put(byte: number, source: number): void {
    this.bytes[this.size] = byte;
    this.sources[this.size++] = source;
  }
}

/** How many bytes follow the first in a character's UTF-8. */
function continuationBytes(code: number): number {
  if (code < 0x80) return 0;
  if (code < 0x800) return 1;
  return code < 0x10000 ? 2 : 3;
}

const UTF8_LEADS = [0, 0xc0, 0xe0, 0xf0];
const USUAL_LENGTH = 1024;

export interface Bpe {
  readonly vocabulary: Vocabulary;
  readonly merges: Merges;
  readonly run: Segmenter;
  /** The IDs of a word before any merge. */
  symbols(word: string): number[];
}

/** With `byteLevel`, the symbols are the bytes of the word and not its characters. */
export function bpe(
  { model, merges: rules }: Definition,
  vocabulary: Vocabulary,
  byteLevel: boolean,
): Bpe {
  if (!rules) throw new Error("model.merges is missing, and BPE needs them");
  const prefix: string = model.continuing_subword_prefix ?? "";
  const suffix: string = model.end_of_word_suffix ?? "";
  const merges = new Merges(rules, vocabulary, toBytes(prefix).length);
  const unknown = model.unk_token == null ? undefined : vocabulary.id(model.unk_token);
  const fallback = model.byte_fallback
    ? BYTE_SPELLINGS.map((_, b) => vocabulary.id(fallbackSpelling(b)))
    : [];
  const characters = byteLevel && !prefix && !suffix ? new Characters(rules, merges, vocabulary) : undefined;
  const usual = new WordBuffer(USUAL_LENGTH);

  /** One symbol for each character. One that the vocabulary lacks becomes its bytes, `unk_token`, or nothing. */
  function addSymbols({ bytes, size, word }: WordBuffer): void {
    for (let start = 0, end = 1, fusing = false; start < size; start = end++) {
      while (end < size && bytes[end] >> 6 === 2) end++;
      const id = prefix || suffix
        ? vocabulary.id(
          (start ? prefix : "") + toText(bytes, start, end) + (end < size ? "" : suffix),
        )
        : vocabulary.find(bytes, start, end);
      if (id !== undefined && id >= 0) {
        word.add(id, end - start);
        fusing = false;
      } else if (bytes.subarray(start, end).every((byte) => fallback[byte] !== undefined)) {
        for (let i = start; i < end; i++) word.add(fallback[bytes[i]]!, 1);
        fusing = false;
      } else if (unknown !== undefined) {
        if (fusing) word.sizes[word.count - 1] += end - start;
        else word.add(unknown, end - start);
        fusing = model.fuse_unk;
      }
    }
  }

  /** Like `addSymbols`, but with whole characters where that is safe. It gives up on a byte that has no token. */
  function addCharacters(
    text: string,
    { bytes, size, sources, word }: WordBuffer,
    known: Characters,
  ): boolean {
    for (let start = 0; start < size;) {
      const byte = byteAt(bytes, start);
      let length = spelledLength(byte);
      let id = length
        ? known.wholeId(text.charCodeAt(sources[start]), bytes, start, start + length, size)
        : -1;
      if (id < 0) {
        id = known.byteIds[byte];
        length = bytes[start] < 128 ? 1 : 2;
      }
      if (id < 0) {
        word.count = 0;
        return false;
      }
      word.add(id, length);
      start += length;
    }
    return true;
  }

  function symbols(text: string): number[] {
    const buffer = new WordBuffer(text.length);
    buffer.spell(text, 0, text.length, byteLevel);
    addSymbols(buffer);
    return [...buffer.word.ids.subarray(0, buffer.word.count)];
  }

  const run: Segmenter = (text, from, to, _first, out) => {
    const buffer = to - from <= USUAL_LENGTH ? usual : new WordBuffer(to - from);
    buffer.spell(text, from, to, byteLevel);
    const whole = model.ignore_merges ? vocabulary.find(buffer.bytes, 0, buffer.size) : -1;
    if (whole >= 0) return emit(out, whole, from, to);
    if (!characters || !addCharacters(text, buffer, characters)) addSymbols(buffer);
    const { word, sources } = buffer;
    merges.apply(word);
    for (let i = 0, at = 0; i < word.count; at += word.sizes[i], i = word.next[i]) {
      emit(out, word.ids[i], sources[at], after(text, sources[at + word.sizes[i] - 1]));
    }
  };
  return { vocabulary, merges, run, symbols };
}

/**
 * SentencePiece's BPE takes a whole text as one word, so the word cache would never hit. But few merges join a character
 * to the `▁` after it, so cutting before `▁` after any other character changes no token.
 */
export function harmlessCuts({ model, merges }: Definition, vocabulary: Vocabulary): Stage[] {
  const marksWords = model.ignore_merges || model.continuing_subword_prefix || model.end_of_word_suffix;
  if (!merges || !model.byte_fallback || marksWords || vocabulary.id("▁") === undefined) return [];
  const { bytes, bounds } = merges;
  const mark = toBytes("▁");
  const joined = new Set<number>();
  for (let k = 1; k < bounds.length; k += 2) {
    if (mark.every((byte, i) => bytes[bounds[k] + i] === byte)) joined.add(bytes[bounds[k] - 1]);
  }
  let ends = "";
  for (let code = 33; code < 127; code++) {
    const known = vocabulary.id(String.fromCharCode(code)) !== undefined;
    if (known && !joined.has(code)) ends += `\\x${code.toString(16)}`;
  }
  return [splitting(new RegExp(`[^]*?(?:[${ends}](?=▁)|$)`, "gu"), "Isolated")];
}
