/** Every message should reach the prompt once, whole, in its place, and under its own role. */
import type { Message } from "../../core/messages/messages.ts";
import { isContent, type Prompt } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { quote } from "../../core/host/options.ts";
import { sharedLength } from "../../core/host/shared-length.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { ANSWER, QUESTION, SYSTEM } from "../../core/format/samples.ts";
import { lineAt, lineOf, type TemplateDiagnostic, type TemplateFaultData, type Trial } from "./trial.ts";

/** A text that filters such as `escape`, `lower`, `replace`, `tojson` and `truncate` would change. */
const FRAGILE_TEXT = `If A < b & "C" isn't {d}:\n\n    print('é 潮 🚣\\n',  _x_)\t# ${
  "And so on. ".repeat(400)
}End`;

const textOf = ({ content }: Message): string =>
  typeof content === "string" ? content : String(content?.[0]?.text);
const loopLine = (template: string) => lineOf(template, /\bfor\b.*messages/);

export function checkMessages({ template, twoTurns, attempt, severity }: Trial): TemplateDiagnostic[] {
  let previous = -1;
  for (const [index, message] of twoTurns.messages.entries()) {
    const [{ role }, text] = [message, textOf(message)];
    const name = `${role === "assistant" ? "An" : "A"} ${role} message (${
      index + 1
    } of ${twoTurns.messages.length})`;
    const at = twoTurns.text.indexOf(text);
    if (!twoTurns.origins.some((origin) => origin.message === index && isContent(origin))) {
      // Some templates write the system message only while the last message is a question.
      const isServed = role === "system" && attempt([SYSTEM, QUESTION])?.text.includes(text);
      // If the first question is lost too, that is the fault to report.
      if (isServed && !twoTurns.text.includes(QUESTION.content)) continue;
      const systemSeverity = isServed ? "warning" : severity;
      return [{
        rule: "input-dropped",
        severity: role === "system" ? systemSeverity : "error",
        at: loopLine(template),
        message: `${name} is left out of the prompt${
          isServed ? " of a conversation that ends with a reply" : ""
        }, with no error.`,
        remedy: "Write its content, or refuse it with raise_exception.",
        ...role === "system" && { data: { only_with: "system" } },
      }];
    }
    if (at < 0) continue;
    const again = twoTurns.text.indexOf(text, at + 1);
    if (again >= 0 || at < previous) {
      return [{
        rule: "input-altered",
        severity,
        at: lineAt(twoTurns, Math.max(at, again)),
        message: `${name} is written ${again >= 0 ? "twice" : "before an earlier one"}.`,
        remedy: "Write each message once, in order.",
      }];
    }
    // Some templates move the system message into the last question.
    if (role !== "system") previous = at;
  }
  return [];
}

/** A template that keeps only the last few messages shows that only in a long conversation. */
export function checkLongConversation(
  { template, twoTurns, attempt, severity }: Trial,
): TemplateDiagnostic[] {
  const messages = Array.from(
    { length: 42 },
    (_, i) => ({ ...i % 2 ? ANSWER : QUESTION, content: `Turn ${i}.` }),
  );
  const text = attempt(messages)?.text;
  const lost = messages.filter(({ content }) => text?.includes(content) === false);
  if (!lost.length || !twoTurns.messages.every((message) => twoTurns.text.includes(textOf(message)))) {
    return [];
  }
  return [{
    rule: "input-dropped",
    severity,
    at: loopLine(template),
    message: `Of ${messages.length} messages, ${lost.length} are left out of the prompt, with no error.`,
    remedy: "Write every message, and shorten a conversation before it is rendered.",
  }];
}

export function checkVerbatim({ attempt, severity }: Trial): TemplateDiagnostic[] {
  const messages = [SYSTEM, QUESTION, ANSWER];
  for (const [index, { role }] of messages.entries()) {
    const changed = messages.map((message, i) => i === index ? { role, content: FRAGILE_TEXT } : message);
    const prompt = attempt(role === "system" ? changed : changed.slice(1));
    const written = prompt?.origins.filter((origin) =>
      isContent(origin) && prompt.messages[origin.message]?.role === role
    );
    if (!prompt || !written?.length || prompt.text.includes(FRAGILE_TEXT)) continue;
    const text = prompt.text.slice(written[0].start);
    const same = sharedLength(text, FRAGILE_TEXT);
    const excerpt = (whole: string) => quote(whole.slice(same, same + 12).toWellFormed());
    return [{
      rule: "input-altered",
      severity,
      at: { line: written[0].line },
      message: `The ${role}'s text is changed: after ${same} characters, ${excerpt(FRAGILE_TEXT)} became ${
        excerpt(text)
      }.`,
      remedy: "Write the content with no filter but trim.",
    }];
  }
  return [];
}

export function checkRoles({ attempt, template }: Trial): TemplateDiagnostic[] {
  const [first, second] = ["user", "assistant"].map((role) =>
    attempt([QUESTION, { ...ANSWER, role }, QUESTION])
  );
  if (!first || first.text !== second?.text || !first.text.includes(ANSWER.content)) return [];
  return [{
    rule: "roles-alike",
    severity: "error",
    at: loopLine(template),
    message: "A user's message and a reply are written in the same way, so the model cannot tell who speaks.",
    remedy: "Write each message's role, or a marker for it.",
  }];
}

interface BlockFault {
  position: number;
  fault: TemplateFaultData["fault"];
  description: string;
}

/** The first piece of input that the generation blocks cover and should not, or should cover and do not. */
function findBlockFault(prompt: Prompt): BlockFault | undefined {
  for (const { start, end, message, keys, path } of prompt.origins.filter(isContent)) {
    if (start === end) continue;
    const role = prompt.messages[message]?.role;
    const isCovered = overlapping(prompt.replies, start, end).length > 0;
    if (isCovered && role !== "assistant" && keys[2] !== "tool_call_id") {
      const description = `holds ${role ? `the ${role}'s message` : "the tools"}, which would be trained`;
      return { position: start, fault: "covers", description };
    }
    const isReply = role === "assistant" && (keys[2] === "content" || keys.includes("arguments"));
    if (!isCovered && isReply) {
      return {
        position: start,
        fault: "misses",
        description: `leaves out ${path}, which would not be trained`,
      };
    }
  }
}

export function checkBlocks({ template, format, twoTurns, toolRound }: Trial): TemplateDiagnostic[] {
  if (!describeTemplate(template).hasGeneration) return [];
  const report = (prompt: Prompt, { position, fault, description }: BlockFault): TemplateDiagnostic => ({
    rule: "generation-block-wrong",
    severity: "error",
    at: lineAt(prompt, position),
    message: `The {% generation %} block ${description}.`,
    remedy: "Let it hold each reply, from after its header through its stop token, and nothing else.",
    data: { fault, ...prompt === toolRound && { only_with: "tools" } },
  });
  for (const prompt of [twoTurns, toolRound]) {
    const fault = prompt && findBlockFault(prompt);
    if (fault) return [report(prompt, fault)];
  }
  const { stop, header } = format.turns;
  const covered = twoTurns.replies.map(({ start, end }) => twoTurns.text.slice(start, end)).join("");
  const { start, end } = twoTurns.replies[0] ?? { start: 0, end: 0 };
  if (stop && !covered.includes(stop)) {
    const description = `leaves out the stop token ${quote(stop)}, so the model never learns to stop`;
    return [report(twoTurns, { position: end - 1, fault: "misses", description })];
  }
  if (!header.trim() || !covered.includes(header)) return [];
  const description = `holds the header ${quote(header)}, which the model is given and never writes`;
  return [{ ...report(twoTurns, { position: start, fault: "covers", description }), severity: "warning" }];
}
