/** Decodes IDs one token at a time, for the views that have no prompt to take each token's text from. */
import { decode, decodeStream } from "../steps/decode.ts";
import { convertIdsToTokens } from "../core/tokenizer/lookup.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { runsOf } from "./chips.ts";

export interface Piece {
  position: number;
  id: number;
  spelling: string;
  /** Empty for a token that only begins a character: the token that completes it has all of it. */
  text: string;
  special: boolean;
}

export function piecesOf(tokenizer: Tokenizer, ids: readonly number[]): Piece[] {
  const special = new Set(tokenizer.added_tokens.filter((token) => token.special).map((token) => token.id));
  const stream = decodeStream(tokenizer, { clean_up_tokenization_spaces: false });
  return convertIdsToTokens(tokenizer, ids).map((spelling, position) => {
    const id = Number(ids[position]);
    const text = stream.push(id) + (position === ids.length - 1 ? stream.end() : "");
    return { position, id, spelling: spelling ?? "", text, special: special.has(id) };
  });
}

/** Groups the tokens that share a character. */
export function wholeCharacters(tokenizer: Tokenizer, pieces: Piece[]): Piece[][] {
  // No character is longer than four bytes, so the last four tokens show whether one is incomplete.
  function endsInsideCharacter({ position }: Piece): boolean {
    const ids = pieces.slice(Math.max(0, position - 3), position + 1).map(({ id }) => id);
    return decode(tokenizer, ids).endsWith("\ufffd");
  }
  return runsOf(pieces, (previous, next) => endsInsideCharacter(previous) && !next.special);
}

export const textOf = (pieces: Piece[]): string => pieces.map(({ text }) => text).join("");

/** A name for each token by itself. One that shares a character says which part it is: `🚣 2/3`. */
export function namesOf(tokenizer: Tokenizer, pieces: Piece[], show: (text: string) => string): string[] {
  return wholeCharacters(tokenizer, pieces).flatMap((run) => {
    const name = show(textOf(run) || run[0].spelling);
    return run.length === 1 ? [name] : run.map((_, i) => `${name} ${i + 1}/${run.length}`);
  });
}
