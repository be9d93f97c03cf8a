/** The methods of `str`, except for `format`, which needs the lookups in members.ts. */
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { concat, cut, instead, joinWith, marked, repeat, substitute, Text } from "../text.ts";
import { escapeHtml } from "./print.ts";
import { asInteger, asText, builtins, given, integerFlag, optionalText } from "./signatures.ts";
import type { BuiltinBody } from "./signatures.ts";
import * as strings from "./strings.ts";
import * as py from "./values.ts";
import type { Value } from "./values.ts";

const ALL = py.int(-1);

/** What is put into `Markup` is escaped first. */
const inserted = (self: Text, value: Value) => self.markup ? escapeHtml(value) : asText(value);

/** The part that `start` and `end` select, and its first code point; nothing if they cross. */
function within(text: Text, start?: Value, end?: Value): { part: Text; first: number } | undefined {
  if (!start && !end) return { part: text, first: 0 };
  const bound = (index: number) => index < 0 ? Math.max(index + text.size, 0) : index;
  const first = given(start) ? bound(asInteger(start)) : 0;
  const last = Math.min(given(end) ? bound(asInteger(end)) : Infinity, text.size);
  return first <= last ? { part: cut(text, text.offset(first), text.offset(last)), first } : undefined;
}

function finder(backwards: boolean, otherwise: () => number): BuiltinBody<Text> {
  return (self, sub, start, end) => {
    const needle = asText(sub);
    const range = within(self, start, end);
    if (!range) return otherwise();
    const [at] = strings.occurrences(range.part, needle, 1, backwards);
    return at === undefined ? otherwise() : range.first + cut(range.part, 0, at).size;
  };
}

function affix(method: "startsWith" | "endsWith"): BuiltinBody<Text> {
  return (self, affixes, start, end) => {
    const string = within(self, start, end)?.part.read();
    const has = (affix: Value) => {
      const sought = asText(affix).read();
      return string !== undefined && string[method](sought);
    };
    return affixes.kind === "tuple" ? py.iterate(affixes).some(has) : has(affixes);
  };
}

const removePrefix = (self: Text, prefix: string) =>
  self.read().startsWith(prefix) ? cut(self, prefix.length) : self;
const removeSuffix = (self: Text, suffix: string) =>
  self.read().endsWith(suffix) ? cut(self, 0, self.string.length - suffix.length) : self;

function partition(self: Text, separator: Text, backwards: boolean): Value {
  const [before, after] = strings.split(self, separator, 1, backwards);
  if (after) {
    return py.tuple(before, cut(self, before.string.length, self.string.length - after.string.length), after);
  }
  const empty = new Text("", undefined, self.markup);
  return backwards ? py.tuple(empty, empty, self) : py.tuple(self, empty, empty);
}

function padder(side: strings.StripSide): BuiltinBody<Text> {
  return (self, width, fill) => strings.pad(self, asInteger(width), side, fill && inserted(self, fill));
}

function expandTabs(self: Text, size: number): Text {
  let column = 0;
  return strings.mapMatches(self, /\t|[\r\n]|[^\t\r\n]+/g, (part) => {
    if (part.string === "\t") {
      part = instead(repeat(new Text(" "), size > 0 ? size - column % size : 0).string, part);
    }
    column = part.string === "\r" || part.string === "\n" ? 0 : column + part.size;
    return part;
  });
}

function translate(self: Text, table: Value): Text {
  if (!(table instanceof py.Dict)) fail(`translate() needs a dict, not ${table.kind}`);
  return strings.mapMatches(self, /./gsu, (char) => {
    const to = table.get(char.string.codePointAt(0)) ?? char;
    if (!py.isInteger(to)) return py.isNone(to) ? cut(char, 0, 0) : asText(to);
    if (to.number < 0 || to.number > 0x10ffff) fail("no such character");
    return instead(String.fromCodePoint(Number(to.number)), char);
  });
}

function makeTable(from: Value, to?: Value, dropped?: Value): Value {
  const code = (char: Value) =>
    char instanceof Text && char.size === 1 ? py.int(char.string.codePointAt(0)!) : py.int(asInteger(char));
  if (!to && from instanceof py.Dict) {
    return py.Dict.of(from.entries().map(([key, value]) => [code(key), value]));
  }
  const codes = (text: Value) => py.iterate(asText(text)).map(code);
  const [olds, news, gone] = [from, to ?? py.NONE, dropped ?? new Text("")].map(codes);
  if (olds.length !== news.length) fail("the first two maketrans arguments must have equal length");
  return py.Dict.of([...olds, ...gone].map((old, i) => [old, news[i] ?? py.NONE]));
}

/** Makes a test that passes if the string does not match `wrong`, and does match `needed`. */
function lacks(wrong: RegExp, needed = /./s): BuiltinBody<Text> {
  return ({ string }) => {
    spend(string.length >> 1);
    return !wrong.test(string) && needed.test(string);
  };
}

const CASE_RUN = /(\p{Uppercase}+)|\p{Lowercase}+/gu;
const swapCase = (run: Text, [, isUpper]: string[]) => isUpper ? strings.lower(run) : strings.upper(run);
const foldCase = (char: string) => char.toUpperCase().toLowerCase();

const DIGITS = "\\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨⑴-⑼⒈-⒐⓪⓵-⓽⓿❶-❾➀-➈➊-➒፩-፱";
const NUMERALS = "\\p{N}零一二三四五六七八九十百千万萬亿億兆廿卅壹贰貳叁參肆伍陆陸柒捌玖拾佰仟";

export const STRING_METHODS = builtins<Text>({
  "strip(chars?, /)": (self, chars) => strings.strip(self, "both", optionalText(chars)),
  "lstrip(chars?, /)": (self, chars) => strings.strip(self, "left", optionalText(chars)),
  "rstrip(chars?, /)": (self, chars) => strings.strip(self, "right", optionalText(chars)),
  "removeprefix(prefix, /)": (self, prefix) => removePrefix(self, asText(prefix).string),
  "removesuffix(suffix, /)": (self, suffix) => removeSuffix(self, asText(suffix).string),

  "split(sep?, maxsplit?)": (self, sep, most = ALL) =>
    strings.split(self, optionalText(sep), asInteger(most)),
  "rsplit(sep?, maxsplit?)": (self, sep, most = ALL) =>
    strings.split(self, optionalText(sep), asInteger(most), true),
  "splitlines(keepends?)": (self, keep) => strings.splitLines(self, integerFlag(keep)),
  "partition(sep, /)": (self, sep) => partition(self, asText(sep), false),
  "rpartition(sep, /)": (self, sep) => partition(self, asText(sep), true),
  "join(iterable, /)": (self, items) => joinWith(self, py.iterate(items).map((item) => inserted(self, item))),
  "replace(old, new, count?, /)": (self, old, by, most = ALL) =>
    strings.replace(self, asText(old), inserted(self, by), asInteger(most)),
  "translate(table, /)": translate,
  "maketrans(x, y?, z?, /)": (_, from, to, dropped) => makeTable(from, to, dropped),

  "startswith(prefix, start?, end?, /)": affix("startsWith"),
  "endswith(suffix, start?, end?, /)": affix("endsWith"),
  "find(sub, start?, end?, /)": finder(false, () => -1),
  "rfind(sub, start?, end?, /)": finder(true, () => -1),
  "index(sub, start?, end?, /)": finder(false, () => fail("substring not found")),
  "rindex(sub, start?, end?, /)": finder(true, () => fail("substring not found")),
  "count(sub, start?, end?, /)": (self, sub, start, end) => {
    const [needle, range] = [asText(sub), within(self, start, end)];
    return range ? strings.occurrences(range.part, needle).length : 0;
  },

  "upper()": strings.upper,
  "lower()": strings.lower,
  "capitalize()": strings.capitalize,
  "title()": (self) => strings.mapMatches(self, /\p{Cased}+/gu, strings.capitalize),
  "swapcase()": (self) => strings.mapMatches(self, CASE_RUN, swapCase),
  "casefold()": (self) => substitute(strings.lower(self), /\p{Changes_When_Casefolded}/gu, foldCase),

  "center(width, fillchar?, /)": padder("both"),
  "ljust(width, fillchar?, /)": padder("right"),
  "rjust(width, fillchar?, /)": padder("left"),
  "zfill(width, /)": (self, width) => {
    const sign = /^[-+]/.test(self.read()) ? 1 : 0;
    const digits = strings.pad(cut(self, sign), asInteger(width) - sign, "left", new Text("0"));
    return marked(concat([cut(self, 0, sign), digits]), self.markup);
  },
  "expandtabs(tabsize?)": (self, size = py.int(8)) => expandTabs(self, asInteger(size)),

  "isalpha()": lacks(/\P{L}/u),
  "isalnum()": lacks(/[^\p{L}\p{N}]/u),
  "isdecimal()": lacks(/\P{Nd}/u),
  "isdigit()": lacks(new RegExp(`[^${DIGITS}]`, "u")),
  "isnumeric()": lacks(new RegExp(`[^${NUMERALS}]`, "u")),
  "isspace()": lacks(new RegExp(`[^${strings.SPACE}]`)),
  "isascii()": lacks(/\P{ASCII}/u, /^/),
  "isprintable()": lacks(/(?! )[\p{C}\p{Z}]/u, /^/),
  "isidentifier()": lacks(/\P{XID_Continue}/u, /^[\p{XID_Start}_]/u),
  "islower()": lacks(/[\p{Uppercase}\p{Lt}]/u, /\p{Lowercase}/u),
  "isupper()": lacks(/[\p{Lowercase}\p{Lt}]/u, /\p{Uppercase}/u),
  "istitle()": lacks(/\p{Cased}[\p{Uppercase}\p{Lt}]|(?<!\p{Cased})\p{Lowercase}/u, /\p{Cased}/u),
});
