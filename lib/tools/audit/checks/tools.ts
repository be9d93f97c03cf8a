/** Tool calls: against the row's own schemas, and against the results that follow them. */
import { type Message, unwrapJson } from "../../../core/messages/messages.ts";
import { flagOf } from "../../../core/messages/trained.ts";
import { isRecord, nearMiss, quote } from "../../../core/host/options.ts";
import { parseJson } from "../../../core/jinja/json.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { placeOf, type Sample } from "../sample.ts";
import { answerOf, withoutCode } from "./content.ts";
import { argumentProblem, toolsByName } from "../../../core/messages/tool-schema.ts";

interface CheckedCall {
  name: string;
  arguments?: unknown;
}

/** The parser's own words, without its place in the snippet. */
function syntaxProblem(json: string): string | undefined {
  try {
    parseJson(json);
  } catch (error) {
    return (error as Error).message.replace(/^.*?: /, "").replace(/\. [A-Z].*$|\.$/s, "");
  }
}

/** Where the tag opens a call. Anywhere else it is only mentioned. */
const CALL_STARTS = [
  /^[ \t]*<tool_call>/, // It starts a line.
  /(?<!`)<tool_call>(?=\s*(?:[{[]|<(?!\/)))/, // JSON or another tag follows it.
  /(?<=[.!?:。] ?)<tool_call>(?=\s*$(?![^]))/, // The reply was cut off there, after a sentence.
];
/** A call that is not closed runs to the next one, or to the end of the text. */
const CALL_END = /<\/tool_call>|(?=<tool_call>)|$(?![^])/;
const CALL_START = CALL_STARTS.map(({ source }) => source).join("|");
const INLINE_CALL = new RegExp(`(?:${CALL_START})([^]*?)(${CALL_END.source})`, "gm");

/** The calls that a reply spells out in its text. Blocks in a notation other than JSON are not judged. */
function readInline(message: Message): { calls: CheckedCall[]; problem?: string } {
  const calls: CheckedCall[] = [];
  if (!String(message.content).includes("tool_call>")) return { calls };
  const answer = answerOf(message);
  const prose = withoutCode(answer);
  if (!prose.includes("<tool_call>")) {
    return {
      calls,
      problem: /[}\]]\s*<\/tool_call>/.test(prose) ? "is closed, and never opened" : undefined,
    };
  }
  for (const [, body, closing] of answer.matchAll(INLINE_CALL)) {
    if (!closing) return { calls, problem: "is never closed" };
    if (!/^\s*([{["']|```json|$)/.test(body)) continue;
    const syntax = syntaxProblem(body);
    if (syntax) return { calls, problem: `is not JSON: ${syntax}` };
    for (const call of [parseJson<unknown>(body)].flat()) {
      if (!isRecord(call) || typeof call.name !== "string") return { calls, problem: "names no tool" };
      calls.push({ name: call.name, arguments: call.arguments ?? call.parameters });
    }
  }
  return { calls };
}

/** A row with no tools may describe them in its system message, so there any name passes. */
function checkCall(sample: Sample, call: CheckedCall, index: number, position: number): RowDiagnostic[] {
  function fault(rule: RowDiagnostic["rule"], words: string): RowDiagnostic[] {
    const at = placeOf(sample, index, `messages[${index}].tool_calls[${position}].function.name`);
    return [diagnose(rule, `The call of ${quote(call.name)} in messages[${index}] ${words}.`, at)];
  }
  const { value } = unwrapJson(call.arguments || {});
  if (!isRecord(value)) {
    const syntax = typeof value === "string" && syntaxProblem(value);
    const found = syntax ? `not JSON: ${syntax}` : `${quote(value)}, and no object`;
    return fault("arguments-not-json", `has arguments that are ${found}`);
  }
  const tools = toolsByName(sample.prompt.variables.tools as object[] | undefined);
  const tool = tools.get(call.name);
  if (tool) {
    const problem = argumentProblem(tool, value);
    return problem ? fault("arguments-break-schema", problem) : [];
  }
  if (!tools.size) return [];
  const meant = nearMiss(call.name, tools.keys());
  const known = meant ? quote(meant) : [...tools.keys()].slice(0, 6).map(quote).join(", ");
  return fault("tool-not-declared", `names no tool of the row, which has ${known}`);
}

export function checkCalls(sample: Sample): RowDiagnostic[] {
  const found: RowDiagnostic[] = [];
  for (const [index, message] of sample.messages.entries()) {
    // A reply that is flagged as not trained may be a mistake on purpose, from which the next one recovers.
    if (message.role !== "assistant" || flagOf(message) === false) continue;
    const inline = readInline(message);
    if (inline.problem) {
      const at = placeOf(sample, index, `messages[${index}].content`);
      found.push(
        diagnose("inline-call-broken", `A <tool_call> in messages[${index}] ${inline.problem}.`, at),
      );
    }
    const stored = (message.tool_calls ?? []).map((call) => call.function as CheckedCall);
    for (const [position, call] of [...stored, ...inline.calls].entries()) {
      if (call) found.push(...checkCall(sample, call, index, position));
    }
  }
  return found;
}

/** Many datasets write the call into the reply's text, as the model would. */
const CALL_IN_TEXT =
  /tool.?call|function.?call|<function|python_tag|^[ \t]*(\[?\{|\[$|\[\w+\(|```)|^Action:/im;

const makesCall = ({ role, content, tool_calls }: Message): boolean =>
  role === "assistant" && (Boolean(tool_calls) || CALL_IN_TEXT.test(String(content)));

export function checkToolResults(sample: Sample): RowDiagnostic[] {
  const ids = new Set<unknown>();
  let caller: Message | undefined;
  for (const [index, message] of sample.messages.entries()) {
    for (const { id } of message.tool_calls ?? []) if (id != null) ids.add(id);
    if (message.role !== "tool") {
      caller = message;
      continue;
    }
    const id = message.tool_call_id;
    let problem = "";
    if (id != null && ids.size) {
      if (!ids.has(id)) problem = `answers the call ${quote(id)}, which no earlier message makes`;
    } else if (!caller || !makesCall(caller)) problem = "is a tool's result, but no call comes before it";
    if (!problem) continue;
    return [diagnose("tool-result-without-call", `messages[${index}] ${problem}.`, placeOf(sample, index))];
  }
  return [];
}

/** Templates have roles of their own for a result, and some datasets give it as a user's message. */
function isResult({ role, content }: Message): boolean {
  if (role === "user") {
    return /^\s*([{[]|<\w*(tool|function|result|observation)|(observation|\w+ re(sponse|sult))\s*:)/i.test(
      String(content),
    );
  }
  return !["system", "developer", "assistant"].includes(role);
}

/** A call that has had no result yet, with the index of its message. */
interface Waiting {
  index: number;
  id?: string;
  name?: string;
}

function callsIn(message: Message, index: number): Waiting[] {
  const calls: Waiting[] = readInline(message).calls.map(({ name }) => ({ index, name }));
  for (const call of message.tool_calls ?? []) calls.push({ index, id: call.id, name: call.function?.name });
  return calls;
}

/** A row may end on a call. A result with no ID and no name may answer several calls at once, as LLaMA-Factory's do. */
export function checkAnswered(sample: Sample): RowDiagnostic[] {
  let waiting: Waiting[] = [];
  for (const [index, message] of sample.messages.entries()) {
    const calls = message.role === "assistant" ? callsIn(message, index) : [];
    if (!waiting.length || (calls.length && sample.messages[index - 1].role === "assistant")) {
      waiting.push(...calls);
    } else if (isResult(message)) {
      const byId = waiting.findIndex(({ id }) => id != null && id === message.tool_call_id);
      const answered = byId < 0 ? waiting.findIndex(({ name }) => name === message.name) : byId;
      waiting = answered < 0 ? [] : waiting.filter((_, i) => i !== answered);
    } else {
      const [call] = waiting;
      return [
        diagnose(
          "call-without-result",
          `The call of ${quote(call.name)} in messages[${call.index}] has no result, yet the row goes on.`,
          placeOf(sample, call.index),
        ),
      ];
    }
  }
  return [];
}
