/** Jinja's filters on text. Most take any value, and print it first. */
import { fail, refuse } from "../errors.ts";
import { spend } from "../limits.ts";
import { percent } from "../python/format.ts";
import { pairs } from "../python/members.ts";
import { addText } from "../python/operators.ts";
import { escapeHtml, str } from "../python/print.ts";
import { asInteger, asText, flag, given, optionalText, unpack } from "../python/signatures.ts";
import type { BuiltinBody } from "../python/signatures.ts";
import * as strings from "../python/strings.ts";
import * as py from "../python/values.ts";
import type { Value } from "../python/values.ts";
import { concat, cut, joinWith, marked, repeat, substitute, Text } from "../text.ts";

const plain = (value: Value) => marked(str(value), false);

/** A width in spaces, or the very string to indent with. */
export function indentation(width: Value): Text {
  return width instanceof Text ? width : repeat(new Text(" "), asInteger(width));
}

function indent(value: Value, width: Value = py.int(4), first?: Value, blank?: Value): Text {
  const text = asText(py.defined(value));
  const margin = indentation(width);
  const lines = strings.splitLines(concat([text, new Text("\n")]), true).map((line, i, all) => {
    const [bare] = strings.splitLines(line);
    const isIndented = i === 0 ? flag(first) : bare.string !== "" || flag(blank);
    const parts = isIndented ? [margin, bare] : [bare];
    if (i === all.length - 1) return concat(parts);
    // A plain line break is kept as it is, with its origin.
    const ending = cut(line, bare.string.length);
    return concat([...parts, ending.string === "\n" ? ending : new Text("\n")]);
  });
  return concat(lines, text.markup);
}

function truncate(
  value: Value,
  most: Value = py.int(255),
  midWord?: Value,
  end?: Value,
  slack?: Value,
): Value {
  end ??= new Text("...");
  const room = asInteger(most) - py.length(end);
  const leeway = given(slack) ? asInteger(slack) : 5;
  if (room < 0 || leeway < 0) fail("truncate needs room for its ending, and a leeway of 0 or more");
  if (py.length(value) <= asInteger(most) + leeway) return value;
  const head = cut(asText(value), 0, asText(value).offset(room));
  return addText(flag(midWord) ? head : strings.split(head, new Text(" "), 1, true)[0], asText(end));
}

const LETTER = String.raw`[\p{L}\p{Nl}\p{No}_]`;
const WORDLIKE = String.raw`[\p{L}\p{N}_]`;
const BEFORE_DASH = String.raw`(?<=[\p{L}\p{N}_!"'&.,?])`;
/** Where `textwrap` may break besides at spaces: after a hyphen between words, and around a dash. */
const HYPHEN_BREAK = new RegExp(
  `(?<=${LETTER}{2}-|${LETTER}-${LETTER}-)(?=${LETTER}-?${LETTER})|${BEFORE_DASH}(?=--+${WORDLIKE})|(?=${WORDLIKE})(?<=${BEFORE_DASH}--+)`,
  "u",
);

/** Python's `textwrap.wrap`, on one line. */
function wrap(line: Text, width: number, breakLongWords: boolean, breakOnHyphens: boolean): Text[] {
  spend(line.string.length * 4);
  const words = line.string.split(/([\t-\r ]+)/).flatMap((word) =>
    breakOnHyphens ? word.split(HYPHEN_BREAK) : word
  );
  /** What is left to place, with the next chunk last. */
  const chunks: Text[] = [];
  let end = line.string.length;
  for (const { length } of words.filter(Boolean).reverse()) {
    chunks.push(cut(line, end - length, end));
    end -= length;
  }
  const isBlank = (chunk?: Text) => chunk && !strings.strip(chunk, "left").string;
  const rows: Text[] = [];
  while (chunks.length) {
    const row: Text[] = [];
    let room = width;
    if (rows.length && isBlank(chunks.at(-1))) chunks.pop();
    while (chunks.length && chunks.at(-1)!.size <= room) {
      room -= chunks.at(-1)!.size;
      row.push(chunks.pop()!);
    }
    const long = chunks.at(-1);
    if (long && long.size > width && breakLongWords) {
      const head = long.string.slice(0, long.offset(room));
      const hyphen = breakOnHyphens ? head.lastIndexOf("-") : -1;
      const at = hyphen > 0 && /[^-]/.test(head.slice(0, hyphen)) ? hyphen + 1 : head.length;
      row.push(cut(long, 0, at));
      chunks[chunks.length - 1] = cut(long, at);
    } else if (long && long.size > width && !row.length) row.push(chunks.pop()!);
    if (isBlank(row.at(-1))) row.pop();
    if (row.length) rows.push(concat(row));
  }
  return rows;
}

function wordWrap(value: Value, width: Value = py.int(79), long?: Value, by?: Value, hyphens?: Value): Text {
  const separator = optionalText(by) ?? new Text("\n");
  const lines = strings.splitLines(asText(value)).map((line) => {
    if (asInteger(width) <= 0) fail("the width must be more than 0");
    return joinWith(separator, wrap(line, asInteger(width), flag(long ?? py.TRUE), flag(hyphens ?? py.TRUE)));
  });
  return joinWith(separator, lines);
}

function percentEncode(char: string): string {
  const bytes = new TextEncoder().encode(char);
  spend(20 * bytes.length);
  return Array.from(bytes, (byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");
}

function urlEncode(value: Value): Text {
  const isPath = value instanceof Text || value instanceof py.Scalar;
  if (isPath) return substitute(plain(value), /[^\w.~/-]/gu, percentEncode);
  const query = (part: Value) =>
    substitute(plain(part), /[^\w.~-]/gu, (char) => char === " " ? "+" : percentEncode(char));
  const parameter = (entry: Value) => joinWith(new Text("="), unpack(entry, 2).map(query));
  return joinWith(new Text("&"), py.iterate(value instanceof py.Dict ? pairs(value) : value).map(parameter));
}

function xmlAttributes(dict: Value, leadingSpace: Value = py.TRUE): Text {
  if (!(dict instanceof py.Dict)) fail(`xmlattr needs a dict, not ${dict.kind}`);
  const present = dict.entries().filter(([, value]) => given(value) && !(value instanceof py.Undefined));
  return concat(present.flatMap(([key, value], i) => {
    if (/[\t-\r />=]/.test(asText(key).read())) {
      fail(`Invalid character in attribute name: '${str(key).string}'`);
    }
    const space = new Text(i || flag(leadingSpace) ? " " : "");
    return [space, escapeHtml(key), new Text('="'), escapeHtml(value), new Text('"')];
  }));
}

const ENTITIES = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\xa0", "#34": '"', "#39": "'" })
    .map(([name, char]) => [`&${name};`, char]),
);

function stripTags(value: Value): Text {
  // An unclosed tag matches to the end, and is kept.
  const dropClosed = (tag: Text, [, comment, closed]: string[]) => comment || closed ? cut(tag, 0, 0) : tag;
  const bare = strings.mapMatches(plain(value), /<!--.*?(?:(-->)|$)|<[^>]*(>)?/gs, dropClosed);
  const spaced = joinWith(new Text(" "), strings.split(bare, undefined));
  const unescape = (entity: string) => ENTITIES.get(entity) ?? refuse(`the filter 'striptags' on ${entity}`);
  return substitute(spaced, /&(?:#\w+;?|\w+;)/g, unescape);
}

const TITLE_WORD = new RegExp(`[^-${strings.SPACE}({[<]+`, "g");

function titleWord(word: Text): Text {
  return concat([strings.upper(cut(word, 0, word.offset(1))), strings.lower(cut(word, word.offset(1)))]);
}

export const TEXT_FILTERS: Record<string, BuiltinBody<Value>> = {
  "string()": str,
  "trim(chars?)": (value, chars) => strings.strip(str(value), "both", optionalText(chars)),
  "upper()": (value) => strings.upper(str(value)),
  "lower()": (value) => strings.lower(str(value)),
  "capitalize()": (value) => strings.capitalize(str(value)),
  "title()": (value) => strings.mapMatches(plain(value), TITLE_WORD, titleWord),
  "replace(old, new, count?)": (value, old, by, most) =>
    strings.replace(plain(value), str(old), str(by), given(most) ? asInteger(most) : -1),
  "center(width?)": (value, width = py.int(80)) => strings.pad(str(value), asInteger(width), "both"),
  "indent(width?, first?, blank?)": indent,
  "truncate(length?, killwords?, end?, leeway?)": truncate,
  "wordwrap(width?, break_long_words?, wrapstring?, break_on_hyphens?)": wordWrap,
  "wordcount()": (value) => {
    const { string } = str(value);
    spend(string.length);
    return string.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0;
  },
  "format(*)": (value, args, keywords) => {
    if (flag(args) && flag(keywords)) fail("can't handle positional and keyword arguments at the same time");
    return percent(str(value), flag(keywords) ? keywords : args);
  },
  "safe()": (value) => marked(str(value), true),
  "escape|e()": escapeHtml,
  "forceescape()": (value) => escapeHtml(plain(value)),
  "striptags()": stripTags,
  "urlencode()": urlEncode,
  "xmlattr(autospace?)": xmlAttributes,
};
