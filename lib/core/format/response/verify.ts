/** Checks that a reply was read rightly: nothing is left unread, and the template writes the same reply again. */
import { isRecord } from "../../host/options.ts";
import { stringifyJson } from "../../jinja/json.ts";
import { findEncodedArguments } from "./encodings.ts";
import { markersIn, PROBE, squeeze } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";
import { typed } from "./message.ts";
import { type Problem, problem } from "./problems.ts";
import { readReply } from "./read.ts";
import { argumentTypes, type Schemas } from "./schema.ts";
import { findUnreadCall } from "./unread-calls.ts";
import { type FunctionCall, type Parts, probeCall } from "./writer.ts";

/** Some templates sort the keys of arguments. */
function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.keys(value).sort().map((key) => [key, sorted(value[key])]));
}

function summary({ reasoning, content, calls }: Parts): string {
  return stringifyJson([reasoning, content.trim(), calls.map((call) => [call.name, sorted(call.arguments)])]);
}

function findMistyped({ name, arguments: given }: FunctionCall, schemas: Schemas): Problem[] {
  return Object.keys(given).flatMap((key) => {
    const types = argumentTypes(schemas, name, key);
    const isMistyped = types.length && !types.includes("string") &&
      typeof typed(given[key], types) === "string";
    return isMistyped ? [problem("wrong-type", `${key}: ${given[key]}`)] : [];
  });
}

export function verifyReply(format: ReplyFormat, text: string, parts: Parts, schemas: Schemas): Problem[] {
  const { content, calls } = parts;
  const unread = findUnreadCall(format, content, calls.length > 0, schemas);
  if (unread.length) return unread;

  // In JSON a string is a string. Elsewhere it may be a value in a notation that was not understood.
  const style = format.calls?.call;
  const hasBareText = style?.style === "pairs" || (style?.style === "named" && style.quoteMarker);
  const mistyped = hasBareText ? calls.flatMap((call) => findMistyped(call, schemas)) : [];
  if (mistyped.length) return mistyped;
  const encoded = calls.flatMap((call) => findEncodedArguments(format, call, schemas));
  if (encoded.length) return encoded;

  const stops = format.endings.filter((ending) => markersIn(ending).length);
  const close = format.reasoning ? [format.reasoning.close.trim()] : [];
  if ([...stops, ...close].some((marker) => content.includes(marker))) {
    return [problem("stray-marker", content)];
  }

  return roundTrip(format, text, parts, schemas);
}

/** Renders the parts again, and compares the result with the reply's text. */
export function roundTrip(
  format: ReplyFormat,
  text: string,
  { reasoning, content, calls }: Parts,
  schemas: Schemas,
): Problem[] {
  // Many templates drop reasoning by design, which is no sign that the reply was misread.
  const probe = calls.length ? { calls: [probeCall()] } : { content: PROBE.content };
  const keepsReasoning = format.write({ reasoning: PROBE.reasoning, ...probe })?.includes(PROBE.reasoning);
  const parts = { content, calls, reasoning: keepsReasoning ? reasoning : "" };
  if (!content.trim() && !calls.length && !parts.reasoning) return [];
  const written = format.write(parts);
  if (written === undefined) return [problem("no-round-trip", text)];
  if (squeeze(written) === squeeze(text)) return [];

  // A model may spell the same values otherwise: "é" as "\u00e9", or the keys in another order.
  const again = readReply(format, { text: written, stopped: true, given: 0 }, schemas);
  if (summary(again) !== summary(parts)) return [problem("no-round-trip", text)];
  const framing = [...format.contentOpens, format.reasoning?.open ?? "", ...format.calls?.closes ?? []];
  const isStray = markersIn(framing.join(" ")).some((marker) => content.trimStart().startsWith(marker));
  return isStray ? [problem("stray-marker", content)] : [];
}
