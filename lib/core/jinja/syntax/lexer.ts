/** Cuts a template into text and tags, with Jinja's whitespace rules (`trim_blocks`, `lstrip_blocks`). */
import { fail, refuse } from "../errors.ts";
import { readInteger } from "../python/numbers.ts";
import { pythonEscape } from "../python/print.ts";
import { SPACE, strip } from "../python/strings.ts";
import { float, type Value } from "../python/values.ts";
import { concat, sourced, Text } from "../text.ts";

export interface Token {
  type: "name" | "constant" | "symbol";
  /** The token's text, as it stands in the source. */
  word: string;
  at: number;
  value?: Value;
}

export type Lexeme =
  | { type: "text"; at: number; text: Text }
  | { type: "{{" | "{%"; at: number; tokens: Token[]; end: number };

const NEWLINE = /\r\n?|\n/y;
const SPACES = new RegExp(`[${SPACE}]*`, "y");
const RAW = new RegExp(`[${SPACE}]*raw[${SPACE}]*(-?)%\\}`, "y");
const END_RAW = new RegExp(`\\{%([-+]?)[${SPACE}]*endraw[${SPACE}]*([-+]?)%\\}`, "g");
const DIGITS = String.raw`\d+(?:_\d+)*`;
const FLOAT = new RegExp(`(?<!\\.)${DIGITS}(?:(?:\\.${DIGITS})?e[-+]?${DIGITS}|\\.${DIGITS})`, "iy");
const INTEGER = /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/iy;
const NAME = /[\p{XID_Start}_]\p{XID_Continue}*/uy;
const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy;
const SYMBOL = /\/\/|\*\*|[=!<>]=|[-+*/%~[\](){}<>=.:|,]/y;
const BRACKETS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };

export function lex(whole: string): Lexeme[] {
  // Jinja drops the line break that ends the template.
  const source = whole.replace(/(\r\n|\r|\n)$/, "");
  const pieces: Lexeme[] = [];
  let at = 0;

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    if (match) at = pattern.lastIndex;
    return match;
  }

  /**
   * The text before a tag. A `-` in the tag strips its trailing whitespace, and a block tag strips its own
   * indentation.
   */
  function text(start: number, end: number, sign: string, isBlock: boolean): void {
    const bare = start + strip(new Text(source.slice(start, end)), "right").string.length;
    if (sign === "-") end = bare;
    else if (isBlock && sign !== "+") {
      let line = end;
      while (line > bare && !"\r\n".includes(source[line - 1])) line--;
      if (line === 0 || "\r\n".includes(source[line - 1])) end = line;
    }
    if (end > start) pieces.push({ type: "text", at: start, text: decode(source, start, end, /\r\n?/g) });
  }

  function afterTag(sign: string, isBlock: boolean): void {
    if (sign === "-") take(SPACES);
    else if (isBlock && sign !== "+") take(NEWLINE);
  }

  function token(): Token {
    const start = at;
    const word = () => source.slice(start, at);
    const made = (type: Token["type"], value?: Value) => ({ type, word: word(), at: start, value });
    if (take(NAME)) return made("name");
    if (take(SYMBOL)) return made("symbol");
    if (take(STRING)) return made("constant", decode(source, start + 1, at - 1, ESCAPE));
    if (take(FLOAT)) return made("constant", float(Number(word().replaceAll("_", ""))));
    if (take(INTEGER)) {
      return made("constant", readInteger(word(), 0) ?? fail("the integer is too long", start));
    }
    fail(/['"]/.test(source[at]) ? "the string is never closed" : `unexpected character '${source[at]}'`, at);
  }

  function tag(type: "{{" | "{%", start: number): void {
    const closer = type === "{{" ? /(-?)\}\}/y : /([-+]?)%\}/y;
    const tokens: Token[] = [];
    const open: string[] = [];
    for (take(SPACES); at < source.length; take(SPACES)) {
      const close = open.length ? null : take(closer);
      if (close) {
        pieces.push({ type, at: start, tokens, end: close.index });
        return afterTag(close[1], type === "{%");
      }
      const next = token();
      tokens.push(next);
      if (next.type !== "symbol") continue;
      if (BRACKETS[next.word]) open.push(BRACKETS[next.word]);
      else if (")]}".includes(next.word)) {
        const due = open.pop();
        if (due !== next.word) fail(`unexpected '${next.word}'${due ? `, expected '${due}'` : ""}`, next.at);
      }
    }
    fail(`the tag is never closed: expected '${type === "{{" ? "}}" : "%}"}'`, start);
  }

  while (true) {
    const start = at;
    const opening = take(/(\{[{%#])([-+]?)/g);
    if (!opening) break;
    const [, type, sign] = opening;
    text(start, opening.index, sign, type !== "{{");
    const raw = type === "{%" && take(RAW);
    if (raw) {
      afterTag(raw[1], false);
      const body = at;
      const end = take(END_RAW) ?? fail("'raw' is never closed: expected 'endraw'", opening.index);
      text(body, end.index, end[1], true);
      afterTag(end[2], true);
    } else if (type === "{#") {
      const end = take(/([-+]?)#\}/g) ?? fail("the comment is never closed: expected '#}'", opening.index);
      afterTag(end[1], true);
    } else tag(type as "{{" | "{%", opening.index);
  }
  text(at, source.length, "", false);
  return pieces;
}

const ESCAPE = /\r\n?|\\(?:\r\n?|[\n\\'"abfnrtvN]|[0-7]{1,3}|x.{0,2}|u.{0,4}|U.{0,8}|\P{ASCII})/gu;
const CONTROLS = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The source from `start` to `end`, in which each match of `special` is a piece of its own. */
function decode(source: string, start: number, end: number, special: RegExp): Text {
  const parts: Text[] = [];
  let done = start;
  const copyUpTo = (to: number) => sourced(source.slice(done, to), null, done, to);
  for (const { 0: written, index = 0 } of source.slice(start, end).matchAll(special)) {
    const at = start + index;
    if (at > done) parts.push(copyUpTo(at));
    done = at + written.length;
    parts.push(sourced(unescape(written, at), null, at, done));
  }
  if (done < end || !parts.length) parts.push(copyUpTo(end));
  return parts.length === 1 ? parts[0] : concat(parts);
}

function unescape(written: string, at: number): string {
  const [first, letter] = written;
  if (first === "\r") return "\n";
  if (letter === "\r" || letter === "\n") return "";
  if (letter === "N") refuse("the escape \\N{…}", at);
  if (/[0-7]/.test(letter)) return String.fromCharCode(parseInt(written.slice(1), 8));
  // Jinja turns non-ASCII characters into escapes before it reads escapes. So after a backslash, the escape's text
  // is printed.
  if (letter > "\x7f") return pythonEscape(letter);
  if (!/[xuU]/.test(letter)) return CONTROLS[letter as keyof typeof CONTROLS] ?? letter;
  const isWhole = /^\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})$/.test(written);
  const code = parseInt(written.slice(2), 16);
  if (!isWhole || code > 0x10ffff) fail(`invalid escape ${written}`, at);
  return String.fromCodePoint(code);
}
