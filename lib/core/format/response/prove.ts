/** Checks a reading: the template has to write the same reply again, and no call may be left behind as content. */
import { isRecord } from "../../host/options.ts";
import { stringifyJson } from "../../jinja/json.ts";
import { escapeRegex, markersIn, patternOf, PROBE, search, squeeze } from "./framing.ts";
import type { Format } from "./learn.ts";
import { typed } from "./message.ts";
import { problem, type ResponseProblem } from "./problems.ts";
import { type Reading, readReply } from "./read.ts";
import { argumentTypes, type Schemas } from "./schema.ts";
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

/** Where a call would have a tool's name: in quotes as a field, in a tag, or before arguments. */
const IN_FRAMING = `[:=]\\s*["']${PROBE.name}["']|=(\\w+\\.)?${PROBE.name}\\b`;
const IN_ANY_CALL = `${IN_FRAMING}|\\b${PROBE.name}["']?:?\\s*(\\{|\\(\\w+=)`;

function namesTool(pattern: string, content: string, schemas: Schemas): boolean {
  return [...schemas.keys()].some((name) =>
    search(pattern.replaceAll(PROBE.name, () => escapeRegex(name)), content)
  );
}

function findMistyped({ name, arguments: given }: FunctionCall, schemas: Schemas): ResponseProblem[] {
  return Object.keys(given).flatMap((key) => {
    const types = argumentTypes(schemas, name, key);
    const isMistyped = types.length && !types.includes("string") &&
      typeof typed(given[key], types) === "string";
    return isMistyped ? [problem("wrong_type", `${key}: ${given[key]}`)] : [];
  });
}

export function prove(format: Format, text: string, reading: Reading, schemas: Schemas): ResponseProblem[] {
  const { content, calls } = reading;
  if (!format.calls) {
    const isMarked = format.callMarkers.some((marker) => content.includes(marker)) ||
      markersIn(content).some((marker) => /tool|function/i.test(marker) && /[{=]/.test(content));
    const places = format.aroundName ? `${IN_ANY_CALL}|${patternOf(format.aroundName)}` : IN_ANY_CALL;
    if (isMarked || namesTool(places, content, schemas)) return [problem("unknown_format", content)];
  } else if (namesTool(calls.length ? IN_FRAMING : IN_ANY_CALL, content, schemas)) {
    // Prose beside a call may announce it, but has none of its framing.
    return [problem("bad_call", content)];
  }

  // In JSON a string is a string. Elsewhere it may be a value in a notation that was not understood.
  const style = format.calls?.call;
  const hasBareText = style?.style === "pairs" || (style?.style === "named" && style.quoteMarker);
  const mistyped = hasBareText ? calls.flatMap((call) => findMistyped(call, schemas)) : [];
  if (mistyped.length) return mistyped;

  const stops = format.endings.filter((ending) => markersIn(ending).length);
  const close = format.reasoning ? [format.reasoning.close] : [];
  if ([...stops, ...close].some((marker) => content.includes(marker))) {
    return [problem("stray_marker", content)];
  }

  return roundTrip(format, text, reading, schemas);
}

export function roundTrip(
  format: Format,
  text: string,
  { reasoning, content, calls }: Parts,
  schemas: Schemas,
): ResponseProblem[] {
  // That a template drops reasoning is by design, and says nothing of the reading.
  const probe = calls.length ? { calls: [probeCall()] } : { content: PROBE.content };
  const keepsReasoning = format.write({ reasoning: PROBE.reasoning, ...probe })?.includes(PROBE.reasoning);
  const parts = { content, calls, reasoning: keepsReasoning ? reasoning : "" };
  if (!content.trim() && !calls.length && !parts.reasoning) return [];
  const written = format.write(parts);
  if (written === undefined) return [problem("no_round_trip", text)];
  if (squeeze(written) === squeeze(text)) return [];

  // A model may spell the same values otherwise: "é" as "\u00e9", or the keys in another order.
  const again = readReply(format, { text: written, stopped: true, given: 0 }, schemas);
  if (summary(again) !== summary(parts)) return [problem("no_round_trip", text)];
  const framing = [...format.contentOpens, format.reasoning?.open ?? "", ...format.calls?.closes ?? []];
  const isStray = markersIn(framing.join(" ")).some((marker) => content.trimStart().startsWith(marker));
  return isStray ? [problem("stray_marker", content)] : [];
}
