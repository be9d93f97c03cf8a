/** The questions that tell which forms of a message a template accepts. `TemplateFormat` keeps their answers. */
import { stringifyJson } from "../jinja/json.ts";
import { describeTemplate } from "../jinja/render.ts";
import { type Message, type Messages, REASONING_FIELDS } from "../messages/messages.ts";
import type { Probe } from "./probe.ts";
import {
  ANSWER,
  ARGUMENTS,
  FOLLOW_UP,
  QUESTION,
  REASONING,
  replyWithCalls,
  RESULT,
  SYSTEM,
  TOOL,
  TOOLS,
  withReasoning,
} from "./samples.ts";

/** The form in which a template accepts a reply that calls a tool. */
export interface CallInput {
  /** The tools to probe with. They are null if the template writes a call only when it is given no tools. */
  tools: object[] | null;
  /** The content of a reply that has only calls. Some templates look for calls only where it is null. */
  emptyContent: "" | null;
  /** What becomes of arguments that are an object. `python` means that they are printed as a Python dict. */
  objectArguments: "written" | "python" | "dropped" | "refused";
  /** Whether arguments that are a JSON string are written properly: not lost, and not quoted a second time. */
  takesStringArguments: boolean;
  /** The sample call in this form, with an object as its arguments wherever the template writes one. */
  sample: Message;
}

const CALL_SETUPS = [TOOLS, null].flatMap((tools) =>
  (["", null] as const).map((emptyContent) => ({ tools, emptyContent }))
);

const withoutSpaces = (text = "") => text.replace(/\s+/g, "");

export function findCallInput(probe: Probe): CallInput {
  const tried = [];
  for (const setup of CALL_SETUPS) {
    const calls = [ARGUMENTS, stringifyJson(ARGUMENTS)].map((given) => ({
      ...replyWithCalls(given),
      content: setup.emptyContent,
    }));
    const [asObject, asString] = calls.map((call) =>
      probe.attempt([QUESTION, call], { tools: setup.tools })?.text
    );
    const objectArguments = fateOfObject(asObject);
    const writesString = asString?.includes(ARGUMENTS.port) === true;
    // A string is written properly if it gives what an object gives. Without that to go by, it must not be escaped.
    const takesStringArguments = objectArguments === "written"
      ? withoutSpaces(asString) === withoutSpaces(asObject)
      : writesString && !asString!.includes('\\"port\\"');
    const needsString = objectArguments === "refused" || (objectArguments === "dropped" && writesString);
    const input = { ...setup, objectArguments, takesStringArguments, sample: calls[needsString ? 1 : 0] };
    if (writesString || asObject?.includes(ARGUMENTS.port)) return input;

    const reply = (asObject ?? asString)?.split(QUESTION.content).at(-1);
    tried.push({ input, isAccepted: reply !== undefined, writesName: reply?.includes(TOOL.name) });
  }
  // No form gets the arguments written, so the one that comes nearest is taken.
  return (tried.find((one) => one.writesName) ?? tried.find((one) => one.isAccepted) ?? tried[0]).input;
}

function fateOfObject(prompt: string | undefined): CallInput["objectArguments"] {
  if (prompt === undefined) return "refused";
  if (prompt.includes(`{'port': '${ARGUMENTS.port}'`)) return "python";
  return prompt.includes(ARGUMENTS.port) ? "written" : "dropped";
}

/** A template that prints a list of parts as data, with its brackets and keys, has not accepted the parts. */
function writesAsText(probe: Probe, messages: Messages, texts: string[], tools?: object[] | null): boolean {
  const prompt = probe.attempt(messages, tools === undefined ? {} : { tools })?.text ?? "";
  const printsParts = /['"]type['"]: ['"](text|thinking)['"]/.test(prompt);
  return !printsParts && texts.every((text) => prompt.includes(text));
}

/** Whether a message of this role is written in full when its content is a list of text parts. */
export function takesParts(probe: Probe, role: string, call: () => CallInput): boolean {
  const texts = [FOLLOW_UP.content, REASONING];
  const message = { role, content: texts.map((text) => ({ type: "text", text })) };
  if (role === "user") return writesAsText(probe, [message], texts);
  if (role === "system" || role === "developer") return writesAsText(probe, [message, QUESTION], texts);
  if (role === "assistant") return writesAsText(probe, [QUESTION, message], texts);
  if (role !== "tool") return false;
  const reply = probe.attempt([QUESTION, call().sample]) ? call().sample : ANSWER;
  return writesAsText(probe, [QUESTION, reply, { ...RESULT, ...message }], texts);
}

/** Whether `content: null` may stand beside tool calls. A template that prints it as `None` has not accepted it. */
export function takesNullContent(probe: Probe, { sample, emptyContent }: CallInput): boolean {
  if (emptyContent === null) return true;
  return [[], [RESULT, ANSWER]].every((later) => {
    const [withText, withNull] = ["", null].map((content) =>
      probe.attempt([QUESTION, { ...sample, content }, ...later])?.text
    );
    if (withText === undefined) return later.length > 0;
    return withNull?.includes(ARGUMENTS.port) === true &&
      withNull.split("None").length === withText.split("None").length;
  });
}

/** Many templates copy any role into a header that the model never saw, so the source has to name this one too. */
export function takesDeveloperRole(probe: Probe): boolean {
  return describeTemplate(probe.setting.template).literals.includes("developer") &&
    probe.writes([{ ...SYSTEM, role: "developer" }, QUESTION], [SYSTEM.content]);
}

/** Some templates refuse a second system message, and others leave it out. */
export function takesSecondSystem(probe: Probe, secondRole: string): boolean {
  const second = { role: secondRole, content: FOLLOW_UP.content };
  // A template that writes no system message at all gains nothing if they are joined.
  return probe.writes([SYSTEM, second, QUESTION], [SYSTEM.content, second.content]) ||
    !probe.writes([SYSTEM, QUESTION], [SYSTEM.content]);
}

/** Whether a tool's result that is an object, not a string, is written as JSON. */
export function takesDataResults(probe: Probe, { sample, tools }: CallInput): boolean {
  const result = { ...RESULT, content: { report: RESULT.content } } as unknown as Message;
  return probe.writes([QUESTION, sample, result], [`"${RESULT.content}"`], { tools });
}

/** The fields from which the reasoning of this sample reply is written. `content` stands for a thinking part. */
export function findReasoningFields(probe: Probe, reply: Message, tools?: object[] | null): string[] {
  return [...REASONING_FIELDS, "content"].filter((field) =>
    writesAsText(probe, [QUESTION, withReasoning(reply, field)], [REASONING], tools)
  );
}
