/** Cuts the header of each kind of tag into expressions, which is all that the parser needs to read. */
import { fail, refuse } from "../errors.ts";
import type { Token } from "./lexer.ts";

export const opens = ({ word }: Token) => word === "(" || word === "[" || word === "{";
export const closes = ({ word }: Token) => word === ")" || word === "]" || word === "}";

const nesting = (token: Token) => Number(opens(token)) - Number(closes(token));

/** Where `word` first stands outside all brackets, from `start` on, or -1. */
export function find(tokens: Token[], word: string, start = 0): number {
  for (let i = start, depth = 0; i < tokens.length; i++) {
    if (depth === 0 && tokens[i].word === word && tokens[i - 1]?.word !== ".") return i;
    depth += nesting(tokens[i]);
  }
  return -1;
}

/** Where the bracket that opens `tokens` closes. The lexer has already checked that it is closed. */
function closingBracket(tokens: Token[]): number {
  let depth = 0;
  return tokens.findIndex((token) => {
    depth += nesting(token);
    return depth === 0;
  });
}

/** The tokens before and after `word`, or all of them as one part. */
function around(tokens: Token[], word: string): Token[][] {
  const i = find(tokens, word);
  return i < 0 ? [tokens] : [tokens.slice(0, i), tokens.slice(i + 1)];
}

function invented(word: string, at: number): Token {
  return { type: /\w/.test(word) ? "name" : "symbol", word, at };
}

/** The text of a `filter` or `set` block is piped into its filters under this name, which no template can spell. */
export const BODY = "block body";
const piped = (filters: Token[], at: number) => [invented(BODY, at), invented("|", at), ...filters];
export const nothing = (tokens: Token[]) =>
  tokens.length ? fail(`unexpected '${tokens[0].word}'`, tokens[0].at) : [];

/** `capture` is the block form of `set`. */
export const HEADERS = new Map(Object.entries<(tokens: Token[], at: number) => Token[][]>({
  if: (tokens) => {
    const inline = tokens[find(tokens, "if")];
    return inline ? fail("an inline 'if' in a condition needs brackets", inline.at) : [tokens];
  },
  print: (tokens, at) => find(tokens, ",") < 0 ? [tokens] : refuse("'print' with several values", at),
  macro: (tokens) => [tokens],
  filter: (tokens, at) => [piped(tokens, at)],
  set: (tokens) => around(tokens, "="),
  capture: (tokens, at) => {
    const [target, filters] = around(tokens, "|");
    return [target, filters ? piped(filters, at) : [invented(BODY, at)]];
  },
  for: (tokens, at) => {
    const [target, rest] = around(tokens, "in");
    return [target, ...around(rest ?? fail("expected 'in' after the loop's variable", at), "if")];
  },
  with: (tokens, at) => {
    const parts = [];
    for (let start = 0; start < tokens.length;) {
      const equals = find(tokens, "=", start);
      if (equals < 0) fail("expected '=' after the name", at);
      const comma = find(tokens, ",", equals);
      const end = comma < 0 ? tokens.length : comma;
      parts.push(tokens.slice(start, equals), tokens.slice(equals + 1, end));
      start = end + 1;
    }
    return parts;
  },
  call: (tokens, at) => {
    const end = tokens[0]?.word === "(" ? closingBracket(tokens) + 1 : 0;
    const parameters = end ? tokens.slice(0, end) : [invented("(", at), invented(")", at)];
    return [[invented("caller", at), ...parameters], tokens.slice(end)];
  },
  block: (tokens) => tokens.map((token) => [token]),
  generation: nothing,
  break: nothing,
  continue: nothing,
}));
