/** A reply's text while it is generated, up to its first stop string. */
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type DecodeStream, decodeStream } from "../decode.ts";

/** People read a reply without its special tokens. The parser needs them, since they may mark a tool call. */
export interface ReplyPiece {
  text: string;
  raw: string;
}

/** A SentencePiece decoder drops the space at the start of a text. After a prefill it must stay, so decode that first. */
export function replyStream(
  tokenizer: Tokenizer,
  prefillIds: number[],
  skip_special_tokens: boolean,
): DecodeStream {
  const stream = decodeStream(tokenizer, { skip_special_tokens });
  for (const id of prefillIds) stream.push(id);
  return stream;
}

/** Decodes a reply. Text that may be the start of a stop string is held back until that is known. */
export class ReplyDecoder {
  /** Whether a stop string was found. Nothing from its start on is given. */
  isStopped = false;
  readonly #streams: DecodeStream[];
  readonly #stops: string[];
  readonly #longest: number;
  readonly #held: ReplyPiece[] = [];
  /** The text before what is held. A stop string may begin in the prompt. */
  #before: string;

  constructor(tokenizer: Tokenizer, prefillIds: number[], prompt: string, stops: string[]) {
    this.#streams = [true, false].map((skips) => replyStream(tokenizer, prefillIds, skips));
    this.#stops = stops;
    this.#longest = Math.max(1, ...stops.map(({ length }) => length));
    this.#before = prompt.slice(-this.#longest);
  }

  /** Takes the next token, or none at the end, and gives the text that is now certain. */
  push(id?: number): ReplyPiece {
    if (this.isStopped) return { text: "", raw: "" };
    const [text, raw] = this.#streams.map((stream) => id === undefined ? stream.end() : stream.push(id));
    this.#held.push({ text, raw });
    const offset = this.#before.length;
    const seen = this.#before + this.#held.map((piece) => piece.raw).join("");
    const starts = this.#stops.map((stop) => seen.indexOf(stop, offset - stop.length + 1)).filter((at) =>
      at >= 0
    );
    this.isStopped = starts.length > 0;
    let end = this.isStopped
      ? Math.min(...starts)
      : id === undefined
      ? seen.length
      : seen.length - this.#longest;
    const mayStart = (at: number) => this.#stops.some((stop) => stop.startsWith(seen.slice(Math.max(at, 0))));
    while (!this.isStopped && end < seen.length && !mayStart(end)) end++;
    return this.#release(Math.max(0, end - offset), end >= seen.length);
  }

  #release(length: number, isAll: boolean): ReplyPiece {
    const given = { text: "", raw: "" };
    while (this.#held.length && (isAll || given.raw.length < length)) {
      const { text, raw } = this.#held.shift()!;
      const room = length - given.raw.length;
      const cut = room < raw.length ? room : Infinity;
      given.text += text.slice(0, cut);
      given.raw += raw.slice(0, cut);
      if (cut < Infinity) this.#held.unshift({ text: text.slice(cut), raw: raw.slice(cut) });
    }
    this.#before = (this.#before + given.raw).slice(-this.#longest);
    return given;
  }
}
