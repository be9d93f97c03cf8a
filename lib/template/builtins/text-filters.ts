/** Jinja's filters on text. Most take any value, and print it first. */
import { fail, refuse } from "../errors.ts";
import { spend } from "../limits.ts";
import { percent } from "../python/format.ts";
import { pairs } from "../python/members.ts";
import { addText } from "../python/operators.ts";
import { escapeHtml, str } from "../python/print.ts";
import {
  asInteger,
  asText,
  type Definition,
  flag,
  given,
  optionalText,
  unpack,
} from "../python/signatures.ts";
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
    // A plain line break is kept as it is, with its origin.
    const ending = i === all.length - 1
      ? []
      : [line.s.slice(bare.s.length) === "\n" ? cut(line, bare.s.length) : new Text("\n")];
    return concat([...(i ? bare.s || flag(blank) : flag(first)) ? [margin] : [], bare, ...ending]);
  });
  return concat(lines, text.markup);
}

function truncate(
  value: Value,
  most: Value = py.int(255),
  midWord?: Value,
  end: Value = new Text("..."),
  slack?: Value,
): Value {
  const room = asInteger(most) - py.length(end);
  const leeway = given(slack) ? asInteger(slack!) : 5;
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
  spend(line.s.length * 4);
  let end = 0;
  const chunks = line.s.split(/([\t-\r ]+)/).flatMap((word) =>
    breakOnHyphens ? word.split(HYPHEN_BREAK) : word
  )
    .filter(Boolean).map(({ length }) => cut(line, end, end += length)).reverse();
  const isBlank = (chunk?: Text) => chunk && !strings.strip(chunk, "left").s;
  const rows: Text[] = [];
  while (chunks.length) {
    const row: Text[] = [];
    let room = width;
    if (rows.length && isBlank(chunks.at(-1))) chunks.pop();
    for (; chunks.length && chunks.at(-1)!.size <= room; room -= row.at(-1)!.size) row.push(chunks.pop()!);
    const long = chunks.at(-1);
    if (long && long.size > width && breakLongWords) {
      const head = long.s.slice(0, long.offset(room));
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

function wordWrap(
  value: Value,
  width: Value = py.int(79),
  long: Value = py.TRUE,
  by?: Value,
  hyphens: Value = py.TRUE,
): Text {
  const separator = optionalText(by) ?? new Text("\n");
  const lines = strings.splitLines(asText(value)).map((line) => {
    if (asInteger(width) <= 0) fail("the width must be more than 0");
    return joinWith(separator, wrap(line, asInteger(width), flag(long), flag(hyphens)));
  });
  return joinWith(separator, lines);
}

function urlEncode(value: Value): Text {
  const bytes = (char: string) =>
    Array.from(
      new TextEncoder().encode(char),
      (byte) => (spend(20), `%${byte.toString(16).toUpperCase().padStart(2, "0")}`),
    ).join("");
  if (value instanceof Text || value instanceof py.Scalar) {
    return substitute(plain(value), /[^\w.~/-]/gu, bytes);
  }
  const query = (part: Value) =>
    substitute(plain(part), /[^\w.~-]/gu, (char) => char === " " ? "+" : bytes(char));
  const entries = py.iterate(value instanceof py.Dict ? pairs(value) : value);
  return joinWith(
    new Text("&"),
    entries.map((entry) => joinWith(new Text("="), unpack(entry, 2).map(query))),
  );
}

function xmlAttributes(dict: Value, leadingSpace: Value = py.TRUE): Text {
  if (!(dict instanceof py.Dict)) fail(`xmlattr needs a dict, not ${dict.kind}`);
  const present = dict.entries().filter(([, value]) => given(value) && !(value instanceof py.Undefined));
  return concat(present.flatMap(([key, value], i) => {
    if (/[\t-\r />=]/.test(asText(key).read())) fail(`Invalid character in attribute name: '${str(key).s}'`);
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
  const bare = strings.mapMatches(
    plain(value),
    /<!--.*?(?:(-->)|$)|<[^>]*(>)?/gs,
    (tag, [, comment, closed]) => comment || closed ? cut(tag, 0, 0) : tag,
  );
  const spaced = joinWith(new Text(" "), strings.split(bare, undefined));
  return substitute(
    spaced,
    /&(?:#\w+;?|\w+;)/g,
    (entity) => ENTITIES.get(entity) ?? refuse(`the filter 'striptags' on ${entity}`),
  );
}

const TITLE_WORD = new RegExp(`[^-${strings.SPACE}({[<]+`, "g");

export const TEXT_FILTERS: Record<string, Definition<Value>> = {
  "string()": str,
  "trim(chars?)": (value, chars) => strings.strip(str(value), "both", optionalText(chars)),
  "upper()": (value) => strings.upper(str(value)),
  "lower()": (value) => strings.lower(str(value)),
  "capitalize()": (value) => strings.capitalize(str(value)),
  "title()": (value) =>
    strings.mapMatches(
      plain(value),
      TITLE_WORD,
      (word) =>
        concat([strings.upper(cut(word, 0, word.offset(1))), strings.lower(cut(word, word.offset(1)))]),
    ),
  "replace(old, new, count?)": (value, old, by, most) =>
    strings.replace(plain(value), str(old), str(by), given(most) ? asInteger(most) : -1),
  "center(width?)": (value, width = py.int(80)) => strings.pad(str(value), asInteger(width), "both"),
  "indent(width?, first?, blank?)": indent,
  "truncate(length?, killwords?, end?, leeway?)": truncate,
  "wordwrap(width?, break_long_words?, wrapstring?, break_on_hyphens?)": wordWrap,
  "wordcount()": (value) => {
    const { s } = str(value);
    spend(s.length);
    return s.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0;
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
