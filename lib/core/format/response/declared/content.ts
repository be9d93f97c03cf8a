/** Turns the text of one field of a response_template into its value. What does not fit throws a SyntaxError. */
import { escapeRegex } from "../../../host/regex.ts";
import { checkValue, isRecord, quote, TEXT } from "../../../host/options.ts";
import { parseJson } from "../../../jinja/json.ts";
import { SPACE } from "../../../jinja/python/strings.ts";
import { pythonFloat, pythonInt } from "../schema.ts";
import { tryJson } from "../values.ts";
import { pythonRegex } from "./regex.ts";

export interface ContentArgs {
  strip?: boolean;
  string_delims?: [string, string][];
  unquoted_keys?: boolean;
  allow_non_json?: boolean;
  tag_pattern?: string;
  merge_duplicates?: boolean;
  line_sep?: string;
  kv_sep?: string;
  value_parser?: { name?: string; args?: ContentArgs } | null;
}

const EDGES = new RegExp(`^[${SPACE}]+|(?<![${SPACE}])[${SPACE}]+$`, "g");
const stripped = (text: string, { strip = true }: ContentArgs) => strip ? text.replace(EDGES, "") : text;

function fail(message: string): never {
  throw new SyntaxError(message);
}

function json(text: string, args: ContentArgs): unknown {
  // The strings are set aside, so that nothing in them is taken for a key.
  const strings: string[] = [];
  let rest = text;
  for (const [open, close] of args.string_delims ?? []) {
    const delimited = new RegExp(`${escapeRegex(open)}(.*?)${escapeRegex(close)}`, "gs");
    rest = rest.replace(delimited, (_, string) => `\0${strings.push(string) - 1}\0`);
  }
  if (args.unquoted_keys) rest = rest.replace(pythonRegex("", "(?<=[{,])(\\w+):"), '"$1":');
  if (strings.length) {
    rest = rest.split("\0").map((part, i) => i % 2 ? JSON.stringify(strings[+part]) : part).join("");
  }
  return args.allow_non_json && !tryJson(rest) ? stripped(text, args) : parseJson(rest);
}

function inner(text: string, { value_parser }: ContentArgs): unknown {
  return value_parser ? CONTENT_PARSERS[value_parser.name ?? "text"](text, value_parser.args ?? {}) : text;
}

function xmlInline(text: string, args: ContentArgs): unknown {
  checkValue("response_template: content_args.tag_pattern", args.tag_pattern, TEXT);
  const entries = new Map<string, unknown>();
  for (
    const { groups = {} } of text.matchAll(pythonRegex("response_template: tag_pattern", args.tag_pattern!))
  ) {
    const key = groups.key ?? fail("The tag_pattern has no group named key.");
    const value = inner(groups.value ?? "", args);
    entries.set(
      key,
      args.merge_duplicates && entries.has(key) ? [...[entries.get(key)].flat(), value] : value,
    );
  }
  return Object.fromEntries(entries);
}

function keyValueLines(text: string, args: ContentArgs): unknown {
  const { line_sep = "\n", kv_sep = ":" } = args;
  const lines = text.split(line_sep).map((line) => stripped(line, args)).filter((line) =>
    line.includes(kv_sep)
  );
  return Object.fromEntries(lines.map((line) => {
    const [key, ...value] = line.split(kv_sep);
    return [stripped(key, args), inner(stripped(value.join(kv_sep), args), args)];
  }));
}

export const CONTENT_PARSERS: Record<string, (text: string, args: ContentArgs) => unknown> = {
  text: stripped,
  int: (text) => pythonInt(text) ?? fail(`${quote(text)} is no integer.`),
  float: (text) => pythonFloat(text) ?? fail(`${quote(text)} is no number.`),
  bool: (text, args) => ["true", "1"].includes(stripped(text, args).toLowerCase()),
  json,
  "xml-inline": xmlInline,
  "kv-lines": keyValueLines,
};

/** Copies a transform, with each string put through `fill`. */
export function mapStrings(shape: unknown, fill: (text: string) => unknown): unknown {
  if (typeof shape === "string") return fill(shape);
  if (Array.isArray(shape)) return shape.map((item) => mapStrings(item, fill));
  if (!isRecord(shape)) return shape;
  return Object.fromEntries(Object.entries(shape).map(([key, value]) => [key, mapStrings(value, fill)]));
}

export const PLACEHOLDER = /\{(\w+(?:\.\w+)*)\}/;

/** Fills each `"{name}"` or `"{content.key}"` of a transform. */
export function transform(shape: unknown, scope: unknown): unknown {
  return mapStrings(shape, (text) => {
    const [, path] = PLACEHOLDER.exec(text) ?? [];
    let value = path ? scope : text;
    for (const key of path?.split(".") ?? []) {
      value = isRecord(value) && Object.hasOwn(value, key) ? value[key] : fail(`There is no ${text}.`);
    }
    return value;
  });
}
