/** Every message should reach the prompt once, whole, in its place, and under its own role. */
import type { Message } from "../../core/messages/messages.ts";
import { isContent, type Prompt } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { profileOf } from "../../core/format/profile.ts";
import { quote } from "../../core/host/options.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { ANSWER, lineAt, lineOf, QUESTION, SYSTEM, type TemplateFinding, type Trial } from "./trial.ts";

/** What filters such as `escape`, `lower`, `replace`, `tojson` and `truncate` would change. */
const AWKWARD = `If A < b & "C" isn't {d}:\n\n    print('é 潮 🚣\\n',  _x_)\t# ${
  "And so on. ".repeat(400)
}End`;

const textOf = ({ content }: Message): string =>
  typeof content === "string" ? content : String(content?.[0]?.text);
const loopLine = (template: string): number => lineOf(template, /\bfor\b.*messages/);

export function checkMessages({ template, talk, attempt, oddity }: Trial): TemplateFinding[] {
  let previous = -1;
  for (const [index, message] of talk.messages.entries()) {
    const [{ role }, text] = [message, textOf(message)];
    const name = `${role === "assistant" ? "An" : "A"} ${role} message (${
      index + 1
    } of ${talk.messages.length})`;
    const at = talk.text.indexOf(text);
    if (!talk.origins.some((origin) => origin.message === index && isContent(origin))) {
      const isServed = role === "system" && attempt([SYSTEM, QUESTION])?.text.includes(text);
      if (isServed && !talk.text.includes(QUESTION.content)) continue; // The greater loss is reported.
      const ofSystem = isServed ? "warning" : oddity;
      return [{
        rule: "input-dropped",
        severity: role === "system" ? ofSystem : "error",
        line: loopLine(template),
        message: `${name} is left out of the prompt${
          isServed ? " once a reply ends it" : ""
        }, with no error.`,
        remedy: "Write its content, or refuse it with raise_exception.",
        ...role === "system" && { only_with: "system" },
      }];
    }
    if (at < 0) continue;
    const again = talk.text.indexOf(text, at + 1);
    if (again >= 0 || at < previous) {
      return [{
        rule: "input-altered",
        severity: oddity,
        line: lineAt(talk, Math.max(at, again)),
        message: `${name} is written ${again >= 0 ? "twice" : "before an earlier one"}.`,
        remedy: "Write each message once, in order.",
      }];
    }
    // Some templates move the system message into the last question.
    if (role !== "system") previous = at;
  }
  return [];
}

/** A window on the last few messages shows only in a longer talk. */
export function checkLongTalk({ template, talk, attempt, oddity }: Trial): TemplateFinding[] {
  const messages = Array.from(
    { length: 42 },
    (_, i) => ({ ...i % 2 ? ANSWER : QUESTION, content: `Turn ${i}.` }),
  );
  const text = attempt(messages)?.text;
  const lost = messages.filter(({ content }) => text?.includes(content) === false);
  if (!lost.length || !talk.messages.every((message) => talk.text.includes(textOf(message)))) return [];
  return [{
    rule: "input-dropped",
    severity: oddity,
    line: loopLine(template),
    message: `Of ${messages.length} messages, ${lost.length} are left out of the prompt, with no error.`,
    remedy: "Write every message, and shorten a conversation before it is rendered.",
  }];
}

export function checkVerbatim({ attempt, oddity }: Trial): TemplateFinding[] {
  const messages = [SYSTEM, QUESTION, ANSWER];
  for (const [index, { role }] of messages.entries()) {
    const changed = messages.map((message, i) => i === index ? { role, content: AWKWARD } : message);
    const prompt = attempt(role === "system" ? changed : changed.slice(1));
    const written = prompt?.origins.filter((origin) =>
      isContent(origin) && prompt.messages[origin.message]?.role === role
    );
    if (!prompt || !written?.length || prompt.text.includes(AWKWARD)) continue;
    const text = prompt.text.slice(written[0].start);
    let same = 0;
    while (text[same] === AWKWARD[same]) same++;
    const excerpt = (whole: string) => quote(whole.slice(same, same + 12).toWellFormed());
    return [{
      rule: "input-altered",
      severity: oddity,
      line: written[0].line,
      message: `The ${role}'s text is changed: after ${same} characters, ${excerpt(AWKWARD)} became ${
        excerpt(text)
      }.`,
      remedy: "Write the content with no filter but trim.",
    }];
  }
  return [];
}

export function checkRoles({ attempt, template }: Trial): TemplateFinding[] {
  const [first, second] = ["user", "assistant"].map((role) =>
    attempt([QUESTION, { ...ANSWER, role }, QUESTION])
  );
  if (!first || first.text !== second?.text || !first.text.includes(ANSWER.content)) return [];
  return [{
    rule: "roles-alike",
    severity: "error",
    line: loopLine(template),
    message: "A user's message and a reply are written in the same way, so the model cannot tell who speaks.",
    remedy: "Write each message's role, or a marker for it.",
  }];
}

function blockFault(prompt: Prompt): [position: number, fault: string] | undefined {
  const blocks = prompt.replies;
  for (const origin of prompt.origins.filter(isContent)) {
    if (origin.start === origin.end) continue;
    const role = prompt.messages[origin.message]?.role;
    const isCovered = overlapping(blocks, origin.start, origin.end).length > 0;
    if (isCovered && role !== "assistant" && origin.keys[2] !== "tool_call_id") {
      return [origin.start, `holds ${role ? `the ${role}'s message` : "the tools"}, which would be trained`];
    }
    const isReply = role === "assistant" &&
      (origin.keys[2] === "content" || origin.keys.includes("arguments"));
    if (!isCovered && isReply) return [origin.start, `leaves out ${origin.path}, which would not be trained`];
  }
}

export function checkBlocks({ template, talk, toolRound }: Trial): TemplateFinding[] {
  if (!describeTemplate(template).hasGeneration) return [];
  const found = ([position, fault]: [number, string], prompt: Prompt): TemplateFinding[] => [{
    rule: "generation-block-wrong",
    severity: "error",
    line: lineAt(prompt, position),
    message: `The {% generation %} block ${fault}.`,
    remedy: "Let it hold each reply, from after its header through its stop token, and nothing else.",
    ...prompt === toolRound && { only_with: "tools" },
  }];
  for (const prompt of [talk, toolRound]) {
    const fault = prompt && blockFault(prompt);
    if (fault) return found(fault, prompt);
  }
  const { stop, header } = profileOf(talk);
  const covered = talk.replies.map(({ start, end }) => talk.text.slice(start, end)).join("");
  const { start, end } = talk.replies[0] ?? { start: 0, end: 0 };
  if (stop && !covered.includes(stop)) {
    return found(
      [end - 1, `leaves out the stop token ${quote(stop)}, so the model never learns to stop`],
      talk,
    );
  }
  if (!header.trim() || !covered.includes(header)) return [];
  const [finding] = found([
    start,
    `holds the header ${quote(header)}, which the model is given and never writes`,
  ], talk);
  return [{ ...finding, severity: "warning" }];
}
