/** Checks and compiles a `response_template`: the description of replies that a model's makers may ship. */
import { escapeRegex } from "../../../host/regex.ts";
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  checkValue,
  OBJECT,
  oneOf,
  quote,
  type Rule,
  TEXT,
} from "../../../host/options.ts";
import { CONTENT_PARSERS, type ContentArgs, mapStrings, PLACEHOLDER } from "./content.ts";
import { pythonRegex } from "./regex.ts";

/** `finalTexts` are its literal texts, if none is the start of another. More text cannot change a match of those. */
export type Delimiter = RegExp & { finalTexts?: string[] };

export interface Field {
  name: string;
  /** The one field without an opener takes all the text that no other does. */
  open?: Delimiter;
  close?: Delimiter;
  content?: string;
  content_args?: ContentArgs;
  repeats?: boolean;
  join?: string | null;
  optional?: boolean;
  transform?: unknown;
  transform_each?: boolean;
}

export interface ResponseTemplate {
  defaults: Record<string, unknown>;
  start: RegExp;
  fields: Field[];
}

const LITERALS: Rule = {
  accepts: (value) =>
    [value].flat().length > 0 && [value].flat().every((one) => typeof one === "string" && one),
  remedy: "a string or a list of strings, none of them empty",
};
const RULES = {
  version: oneOf(1),
  defaults: OBJECT,
  fields: OBJECT,
  start_anchor: LITERALS,
  start_anchor_pattern: TEXT,
};
const FIELD_RULES = {
  open: LITERALS,
  open_pattern: TEXT,
  close: LITERALS,
  close_pattern: TEXT,
  content: oneOf(...Object.keys(CONTENT_PARSERS)),
  content_args: OBJECT,
  repeats: BOOLEAN,
  join: TEXT,
  optional: BOOLEAN,
  transform: ANYTHING,
  transform_each: BOOLEAN,
};

type DeclaredFields = Record<string, unknown>;

function anchor(place: string, given: DeclaredFields, name: string): Delimiter | undefined {
  const [literals, pattern] = [given[name], given[`${name}_pattern`]];
  if (literals != null && pattern != null) {
    throw new TypeError(`${place} has ${name} and ${name}_pattern. Keep one.`);
  }
  if (pattern != null) return pythonRegex(`${place}.${name}_pattern`, pattern as string);
  if (literals == null) return undefined;
  const longestFirst = ([literals].flat() as string[]).sort((a, b) => b.length - a.length);
  const mayGrow = longestFirst.some((one) =>
    longestFirst.some((other) => other !== one && other.startsWith(one))
  );
  return Object.assign(new RegExp(longestFirst.map(escapeRegex).join("|"), "g"), {
    finalTexts: mayGrow ? [] : longestFirst,
  });
}

function compileField(name: string, given: DeclaredFields): Field {
  const place = `response_template.fields.${name}`;
  checkOptions(place, given, FIELD_RULES);
  const field: Field = {
    ...given,
    name,
    open: anchor(place, given, "open"),
    close: anchor(place, given, "close"),
  };
  if (field.join != null && !field.repeats) throw new TypeError(`${place} has join. Add repeats: true.`);
  const captures = /\(\?P?<\w/.test(`${given.open_pattern} ${given.close_pattern}`);
  if (field.transform == null && (field.transform_each || captures)) {
    throw new TypeError(`${place} has named groups or transform_each, which only a transform uses. Add one.`);
  }
  mapStrings(field.transform, (text) => {
    if (!PLACEHOLDER.test(text) || PLACEHOLDER.exec(text)![0] === text) return;
    throw new TypeError(
      `${place}.transform has ${quote(text)}. Use a placeholder alone, or text without one.`,
    );
  });
  return field;
}

export function compileTemplate(template: object): ResponseTemplate {
  checkValue("response_template", template, OBJECT);
  checkOptions("response_template", template, RULES);
  const given = template as DeclaredFields;
  const fields = Object.entries(given.fields ?? {}).map(([name, field]) => compileField(name, field));
  const start = anchor("response_template", given, "start_anchor");
  if (!fields.length) throw new TypeError("response_template has no fields. Give at least one.");
  if (!start) {
    throw new TypeError("response_template has no start_anchor. Give the text that a reply follows.");
  }
  const unopened = fields.filter(({ open }) => !open).map(({ name }) => name);
  if (unopened.length > 1) {
    throw new TypeError(
      `response_template: ${unopened.join(" and ")} have no open. Give one to all but one.`,
    );
  }
  return { defaults: given.defaults as DeclaredFields ?? {}, start, fields };
}
