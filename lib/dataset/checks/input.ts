/** What the row holds and the prompt does not, and tool use that does not add up. */
import { droppedInput } from "../../explain/dropped.ts";
import { type Message, REASONING_FIELDS } from "../../chat/messages.ts";
import type { Ignored } from "../../chat/misplaced.ts";
import type { Range } from "../../chat/ranges.ts";
import { quote } from "../../options.ts";
import type { Flaw, RuleName } from "../rules.ts";
import type { Sample } from "../sample.ts";

/** Bookkeeping, which most templates have no use for. */
const BOOKKEEPING = /^messages\[\d+\](\.tool_calls\[\d+\])?\.(id|tool_call_id|index|annotations|timestamp)$/;
/** A template that writes schemas in a notation of its own says `required` or `type` in other ways. */
const SCHEMA_DETAIL = /^tools\[\d+\]\.(?!(.*\.)?description$)/;

const indexIn = (path: string): number => Number(/^messages\[(\d+)\]/.exec(path)?.[1] ?? -1);

/** Where the prompt has the input at a path or, failing that, the start of its message. */
function placeOf({ prompt }: Sample, index: number, path = ""): Range | undefined {
  const origins = prompt.origins.filter((origin) => (origin.path ? origin.message : origin.turn) === index);
  return origins.find((origin) => origin.path === path) ??
    origins.find((origin) => origin.path && origin.keys.at(-1) !== "role") ?? origins.at(-1);
}

/** The rule that a loss falls under, or nothing if it does no harm. */
function ruleFor({ kind, path, dropped = "" }: Ignored, { messages, replies }: Sample): RuleName | undefined {
  if (kind === "encoded twice") return "arguments-encoded-twice";
  if (BOOKKEEPING.test(path) || SCHEMA_DETAIL.test(path)) return;
  const index = indexIn(path);
  const [role, field] = [messages[index]?.role, path.replace(/^messages\[\d+\]\.?/, "")];
  if (role === "tool" && field === "name") return;
  if (
    role === "assistant" && (REASONING_FIELDS.includes(field) || (kind === "cut" && /think/i.test(dropped)))
  ) {
    const matters = dropped.replace(/<\/?think>|…/g, "").trim() &&
      replies.some(({ message }) => message === index);
    return matters ? "reasoning-dropped" : undefined;
  }
  return kind !== "cut" && /^(|content|tool_calls(\[\d+\])?)$/.test(field)
    ? "message-dropped"
    : "field-dropped";
}

export function checkDropped(sample: Sample): Flaw[] {
  const { prompt } = sample;
  const flaws: Flaw[] = [];
  for (const loss of droppedInput(prompt)) {
    const [rule, index] = [ruleFor(loss, sample), indexIn(loss.path)];
    if (!rule || flaws.some((flaw) => flaw.rule === rule)) continue;
    // The finding has a remedy of its own.
    const message = loss.message.replace(/ Give an object: .*$/, "");
    flaws.push({ rule, message, at: index < 0 ? undefined : placeOf(sample, index, loss.path) });
  }
  for (const name of ["tools", "documents"]) {
    if (!prompt.variables[name] || prompt.origins.some(({ keys }) => keys[0] === name)) continue;
    flaws.push({ rule: "field-dropped", message: `${name}: the template leaves them out.` });
  }
  return flaws;
}

/** Many datasets write the call into the reply's text, as the model would. */
const CALL_IN_TEXT =
  /tool.?call|function.?call|<function|python_tag|^[ \t]*(\[?\{|\[$|\[\w+\(|```)|^Action:/im;

const makesCall = ({ role, content, tool_calls }: Message): boolean =>
  role === "assistant" && (Boolean(tool_calls) || CALL_IN_TEXT.test(String(content)));

export function checkToolResults(sample: Sample): Flaw[] {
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
    return [{
      rule: "tool-result-without-call",
      message: `messages[${index}] ${problem}.`,
      at: placeOf(sample, index),
    }];
  }
  return [];
}
