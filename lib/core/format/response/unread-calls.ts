/**
 * Finds a call that was left in the content: because it is cut, because it is malformed, or because the template's
 * format of calls could not be learnt. Even then, the template shows how its calls start.
 */
import { escapeRegex } from "../../host/regex.ts";
import { after, isStartOf, markersIn, patternOf, PROBE, search } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";
import { type Problem, problem } from "./problems.ts";
import { propertiesOf, type Schemas } from "./schema.ts";
import { probeCall } from "./writer.ts";

/** How a call starts: the text before its first name, key or ID, which of those it is, and the sign after that. */
interface CallStart {
  lead: string;
  probe: string;
  sign: string;
}

const FIRST_PROBE = new RegExp(`^([^]*?)(${PROBE.name}|${PROBE.key}|${PROBE.id})\\s*([^\\w\\s]?)`);
const startsByFormat = new WeakMap<ReplyFormat, CallStart[]>();

function callStarts(format: ReplyFormat): CallStart[] {
  const starts = startsByFormat.get(format) ?? [probeCall(), probeCall({})].flatMap((call) => {
    const written = format.write({ calls: [call] }) ?? "";
    const withoutReasoning = (format.reasoning && after(written, format.reasoning.close.trim())) ?? written;
    const [, lead, probe, sign] = FIRST_PROBE.exec(withoutReasoning) ?? [];
    // A call may start with its values alone. Then only what follows the last of them is known.
    return probe ? [{ lead: lead.split(PROBE.value).at(-1)!.trimStart(), probe, sign }] : [];
  });
  startsByFormat.set(format, starts);
  return starts;
}

/** The names or keys that the tools declare for this place. */
function declaredFor({ probe }: CallStart, schemas: Schemas): string[] {
  const names = [...schemas.keys()];
  if (probe === PROBE.id) return [];
  return probe === PROBE.name ? names : names.flatMap((name) => Object.keys(propertiesOf(schemas, name)));
}

function patternFor(start: CallStart, schemas: Schemas): string {
  const { lead, probe, sign } = start;
  const declared = declaredFor(start, schemas).map(escapeRegex);
  const value = probe === PROBE.id && /\w/.test(lead) ? "\\w+" : declared.join("|") || "(?!)";
  // With nothing around it, a name is a call only at the start of a line.
  const boundary = !lead && !sign ? "(?<![^\\n])" : /^\W/.test(lead) ? "" : "(?<![\\w.-])";
  return `${boundary}${lead && `${patternOf(lead)}\\s*`}(?:${value})(?![\\w-])\\s*${escapeRegex(sign)}`;
}

/** Where any format would have a tool's name: in quotes as a field, in a tag, or before arguments. */
const IN_FRAMING = `[:=]\\s*["']${PROBE.name}["']|=(\\w+\\.)?${PROBE.name}\\b`;
const IN_ANY_CALL = `${IN_FRAMING}|\\b${PROBE.name}["']?:?\\s*(\\{|\\(\\w+=)`;

/** `hasCalls` says that other calls were read. Prose beside those may announce them, but has none of their framing. */
export function findUnreadCall(
  format: ReplyFormat,
  content: string,
  hasCalls: boolean,
  schemas: Schemas,
): Problem[] {
  const inAnyFormat = [...schemas.keys()].map((name) =>
    (hasCalls ? IN_FRAMING : IN_ANY_CALL).replaceAll(PROBE.name, () => escapeRegex(name))
  );
  const inThisFormat = callStarts(format).map((start) => patternFor(start, schemas));
  const namesTool = [...inAnyFormat, ...inThisFormat].some((pattern) => search(pattern, content));
  if (format.calls) return namesTool ? [problem("bad-call", content)] : [];
  const isMarked = format.callMarkers.some((marker) => content.includes(marker)) ||
    markersIn(content).some((marker) => /tool|function/i.test(marker) && /[{=]/.test(content));
  return namesTool || isMarked ? [problem("unknown-format", content)] : [];
}

/** Whether a reply that ends in `end` may have been about to write a call. */
export function mayStartCall(format: ReplyFormat, end: string, schemas: Schemas): boolean {
  return callStarts(format).some((start) =>
    (start.probe === PROBE.id ? [""] : declaredFor(start, schemas))
      .some((value) => isStartOf(`${start.lead}${value}${start.sign || "."}`, end))
  );
}
