/** Reads a reply by a response_template, as Python does. Where Python raises or drops text, that is a problem. */
import { type Message, REASONING_FIELDS } from "../../../messages/messages.ts";
import { isRecord } from "../../../host/options.ts";
import { type Problem, problem, type ReplyRule } from "../problems.ts";
import { isQuoted } from "../quoting.ts";
import { cast, propertiesOf, type Schemas, typesOf } from "../schema.ts";
import { CONTENT_PARSERS, transform } from "./content.ts";
import type { Field, ResponseTemplate } from "./template.ts";

/** The part of the reply that belongs to one field. `field` is absent for text outside every field. */
interface FieldRegion {
  field?: Field;
  body: string;
  captures: Record<string, string>;
  /** With its delimiters. */
  text: string;
  start: number;
  isCut: boolean;
}

export interface Found {
  start: number;
  end: number;
  captures: Record<string, string>;
}

function find(pattern: RegExp | undefined, text: string, at: number): Found | undefined {
  if (!pattern) return undefined;
  pattern.lastIndex = at;
  const match = pattern.exec(text);
  const captures = Object.entries(match?.groups ?? {}).filter(([, value]) => value !== undefined);
  return match
    ? { start: match.index, end: pattern.lastIndex, captures: Object.fromEntries(captures) }
    : undefined;
}

/** The earliest delimiter counts, then the longest, then an opener before the leftover's closer, then the first name. */
export function findDelimiter(
  fields: Field[],
  delimiterOf: (field: Field) => RegExp | undefined,
  text: string,
  at: number,
): (Found & { field: Field }) | undefined {
  return fields
    .flatMap((field) => {
      const found = find(delimiterOf(field), text, at);
      return found ? [{ field, ...found }] : [];
    })
    .sort((a, b) =>
      a.start - b.start || b.end - a.end || Number(!a.field.open) - Number(!b.field.open) ||
      (a.field.name < b.field.name ? -1 : 1)
    )[0];
}

function* regionsOf(fields: Field[], text: string): Generator<FieldRegion> {
  const leftover = fields.find(({ open }) => !open);
  for (let at = 0; at <= text.length;) {
    const next = findDelimiter(fields, (field) => field.open ?? field.close, text, at);
    const body = text.slice(at, next?.start);
    if (body) yield { field: leftover, body, captures: {}, text: body, start: at, isCut: false };
    if (!next) return;
    const { field, start, end, captures } = next;
    const close = field.open && find(field.close, text, end);
    if (field.open) {
      const isCut = Boolean(field.close && !close);
      yield {
        field,
        body: text.slice(end, close?.start),
        captures,
        text: text.slice(start, close?.end),
        start,
        isCut,
      };
      if (!close) return;
    }
    if ((close?.end ?? end) === at) return;
    at = close?.end ?? end;
  }
}

function parseField(
  { content, content_args, transform: shape, transform_each }: Field,
  { body, captures }: Pick<FieldRegion, "body" | "captures">,
) {
  const value = CONTENT_PARSERS[content ?? "text"](body, content_args ?? {});
  if (shape == null) return value;
  if (!transform_each) return transform(shape, { ...captures, content: value });
  if (!Array.isArray(value) || !value.every(isRecord)) throw new SyntaxError("It is no list of objects.");
  return value.map((item) => transform(shape, { ...captures, ...item }));
}

/** Casts the string arguments of any tool call, in place. */
function castArguments(value: unknown, schemas: Schemas): void {
  if (Array.isArray(value)) return value.forEach((item) => castArguments(item, schemas));
  const call = isRecord(value) && value.function;
  if (!isRecord(call) || !isRecord(call.arguments)) return;
  for (const [key, given] of Object.entries(call.arguments)) {
    const types = typesOf(propertiesOf(schemas, call.name as string)[key]);
    const typed = (item: unknown) => typeof item === "string" ? cast(item, types) : item;
    call.arguments[key] = Array.isArray(given) && !types.includes("array") ? given.map(typed) : typed(given);
  }
}

/** Throws a SyntaxError if the region does not fit its field. */
export function valueOf(
  field: Field,
  region: Pick<FieldRegion, "body" | "captures">,
  schemas: Schemas,
): unknown {
  const value = parseField(field, region);
  castArguments(value, schemas);
  return value;
}

/** What the prompt has written of the reply. */
export function afterAnchor({ start }: ResponseTemplate, prefix: string): string {
  const anchor = [...prefix.matchAll(start)].at(-1);
  return prefix.slice(anchor ? anchor.index + anchor[0].length : 0);
}

const isEmpty = (value: unknown) =>
  value === null || value === "" || ((Array.isArray(value) || isRecord(value)) && !Object.keys(value).length);

function cutRule({ name }: Field): ReplyRule {
  if (REASONING_FIELDS.includes(name)) return "cut-reasoning";
  return name === "tool_calls" ? "cut-call" : "cut-field";
}

export function readDeclared(template: ResponseTemplate, reply: string, schemas: Schemas) {
  const values = new Map(Object.entries(template.defaults));
  const sources = new Map<string, string>();
  const problems: Problem[] = [];
  const unread: string[] = [];

  // The content since the last call, by which a call that is only quoted is known.
  let contentBefore = "";

  for (const region of regionsOf(template.fields, reply)) {
    const { field } = region;
    if (field?.name === "tool_calls") {
      const isShown = isQuoted(contentBefore, reply.slice(region.start + region.text.length));
      if (isShown) problems.push(problem("quoted-call", region.text));
      else contentBefore = "";
    } else if (!field || field.name === "content") contentBefore += region.body;
    if (!field) {
      // Markers between fields are the template's framing. Words there are the model's, and would be lost.
      if (/\S+\s+\S/.test(region.text.replace(/<[^<>]*>/g, ""))) {
        problems.push(problem("dropped-text", region.text));
      }
      continue;
    }
    // A reply that is decoded without its stop token is whole all the same.
    if (region.isCut && field.name !== "content") problems.push(problem(cutRule(field), region.text));
    try {
      const value = valueOf(field, region, schemas);
      const earlier = values.get(field.name);
      if (field.join != null) {
        if (typeof value !== "string") throw new SyntaxError("Only strings can be joined.");
        values.set(field.name, earlier == null ? value : `${earlier}${field.join}${value}`);
      } else if (field.repeats) {
        values.set(field.name, [...earlier as unknown[] ?? [], value]);
      } else {
        if (sources.has(field.name) && !isEmpty(earlier)) {
          problems.push(problem("dropped-text", sources.get(field.name)!));
        }
        values.set(field.name, value);
        sources.set(field.name, region.text);
      }
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      if (!region.isCut) {
        problems.push(problem(field.name === "tool_calls" ? "bad-call" : "bad-field", region.text));
      }
      unread.push(region.text.trim());
    }
  }
  for (const { name, optional } of template.fields) {
    if (optional === false && !values.has(name)) problems.push(problem("missing-field", name));
  }
  if (unread.length) values.set("content", [values.get("content"), ...unread].filter(Boolean).join("\n"));
  const kept = [...values].filter(([name, value]) => name in template.defaults || !isEmpty(value));
  return { message: Object.fromEntries(kept) as Message, problems };
}
