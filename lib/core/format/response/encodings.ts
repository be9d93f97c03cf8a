/**
 * A template may encode values in a way of its own, such as a line break as `<br>`, or null as `~`. The reader does
 * not undo that, and rendering the message again does not show it: `<br>` is written back as `<br>`. So this file
 * asks the template how it writes each character, and names an argument that may hold an encoded one.
 */
import { isRecord, quote } from "../../host/options.ts";
import { stringifyJson } from "../../jinja/json.ts";
import { between, PROBE } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";
import { type Problem, problem } from "./problems.ts";
import { readReply } from "./read.ts";
import { argumentTypes, type Schemas } from "./schema.ts";
import { type FunctionCall, probeCall } from "./writer.ts";

const CHARACTERS = [..."!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ \n\r\té"];

/** A value, and the text that the reader takes it for once the template has written it. */
interface ValueEncoding {
  value: string | boolean | null;
  text: string;
}

const encodingsByFormat = new WeakMap<ReplyFormat, ValueEncoding[]>();

function readBack(format: ReplyFormat, value: unknown): unknown {
  const text = format.write({ calls: [probeCall({ [PROBE.key]: value })] }) ?? "";
  return readReply(format, { text, stopped: true, given: 0 }, new Map()).calls[0]?.arguments[PROBE.key];
}

function learnEncodings(format: ReplyFormat): ValueEncoding[] {
  const framed = (text: string) => PROBE.value + text + PROBE.value;
  // Most templates encode nothing that the reader does not undo, and one probe shows that.
  const all = framed(CHARACTERS.join(PROBE.value));
  const characters = (readBack(format, all) === all ? [] : CHARACTERS).flatMap((value) => {
    const text = between(String(readBack(format, framed(value))), PROBE.value, PROBE.value);
    // A character that is dropped, or becomes a space, leaves nothing to look for.
    return text && text !== value && text !== " " ? [{ value, text }] : [];
  });
  const constants = [null, true, false].flatMap((value) => {
    const text = readBack(format, value);
    return typeof text === "string" ? [{ value, text }] : [];
  });
  return [...characters, ...constants];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(stringsIn) : [];
}

export function findEncodedArguments(format: ReplyFormat, call: FunctionCall, schemas: Schemas): Problem[] {
  const encodings = encodingsByFormat.get(format) ?? learnEncodings(format);
  encodingsByFormat.set(format, encodings);
  return Object.entries(call.arguments).flatMap(([key, given]) => {
    const types = argumentTypes(schemas, call.name, key);
    const found = encodings.find(({ value, text }) => {
      if (typeof value === "string") return stringsIn(given).some((string) => string.includes(text));
      return given === text && (!types.length || types.includes(value === null ? "null" : "boolean"));
    });
    if (!found) return [];
    return [problem("ambiguous-argument", `${key}: ${stringifyJson(given)}`, {
      message: `An argument can be read in two ways: the template writes ${quote(found.value)} as ${
        quote(found.text)
      }.`,
      remedy: "Check the argument, or give a response_template.",
    })];
  });
}
