/** Refuses a prompt that lacks some of its input. A model would answer without it, and nobody would notice. */
import { droppedInput } from "../../core/format/dropped.ts";
import { type InputDiagnostic, isGiven } from "../../core/format/misplaced.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import type { Severity } from "../../core/host/diagnostic.ts";
import { quote } from "../../core/host/options.ts";
import { isMedia, type Message, type Messages, REASONING_FIELDS } from "../../core/messages/messages.ts";

const REMEDY = "Write that into a user's message, or use a model or chat_template that takes it.";

/**
 * Throws if a message's text, an image, a tool call, a tool or a document did not reach the prompt. It returns the
 * smaller losses, which a template may intend. `indices` are the places of the messages in the caller's list.
 */
export function checkNothingLost(
  caller: string,
  given: Messages,
  prompt: Prompt,
  givenIndices: readonly number[] = [...given.keys()],
): InputDiagnostic[] {
  // The system messages at the start may have been joined into one.
  const joined = given.length - prompt.messages.length;
  const [messages, indices] = [given.slice(joined), givenIndices.slice(joined)];
  function refuse(what: string, remedy = REMEDY): never {
    throw new Error(`${caller}: this model's chat template leaves out ${what}. ${remedy}`);
  }
  for (const name of ["tools", "documents"]) {
    if (!isGiven(prompt.variables[name]) || prompt.origins.some(({ keys }) => keys[0] === name)) continue;
    refuse(`the ${name}`, "Write them into a message, or use a model or chat_template that takes them.");
  }
  // Adapting a message to a text-only template removes its images, so the prompt no longer knows of them.
  for (const i of messages.keys()) {
    if (countMedia(prompt.messages[i]) >= countMedia(messages[i])) continue;
    refuse(
      `an image or other file in messages[${indices[i]}].content`,
      "Remove it: the template takes only text.",
    );
  }

  const warnings: InputDiagnostic[] = [];
  for (const loss of droppedInput(prompt)) {
    const [root, index] = loss.data!.keys as [string, number];
    const message = root === "messages" ? prompt.messages[index] : undefined;
    const path = message ? loss.at.path.replace(`[${index}]`, `[${indices[index]}]`) : loss.at.path;
    const severity = message ? severityInMessage(loss, message) : severityInToolOrDocument(loss);
    if (severity === "error") refuse(message ? `${path} (role ${quote(message.role)})` : path);
    if (severity === "warning") {
      warnings.push({ ...loss, message: loss.message.replace(loss.at.path, path), at: { path } });
    }
  }
  return warnings;
}

function severityInMessage({ rule, data }: InputDiagnostic, message: Message): Severity {
  const [, , field, , fieldOfPart] = data!.keys;
  const isReply = message.role === "assistant";
  const hasCalls = isGiven(message.tool_calls);
  if (rule === "encoded-twice") return "warning";
  if (field === undefined) return message.content !== "" || hasCalls ? "error" : "note";
  if (field === "tool_calls") return fieldOfPart === undefined ? "error" : "note";
  if (field === "content") {
    if (fieldOfPart !== undefined && fieldOfPart !== "text") return "note";
    // A template cuts the reasoning from earlier replies.
    if (rule === "cut") return isReply ? "note" : "warning";
    // Some formats have no place for the text that a model wrote beside its call.
    return isReply && hasCalls ? "warning" : "error";
  }
  // Most templates leave out names, IDs and earlier reasoning, on purpose.
  if (REASONING_FIELDS.includes(String(field))) return "note";
  // A message without content has its text under a wrong name.
  if (message.content === undefined && !hasCalls) return "error";
  return rule === "misspelt" ? "warning" : "note";
}

/** A template may write schemas in a notation of its own, which has no place for some of their fields. */
function severityInToolOrDocument({ rule, data }: InputDiagnostic): Severity {
  const [root, , field, innerField] = data!.keys;
  if (field === undefined) return "error";
  if (root === "tools") return "note";
  const isText = (field === "text" || field === "content") && innerField === undefined;
  return isText && rule !== "cut" ? "error" : "warning";
}

export function countMedia({ content }: Message): number {
  return Array.isArray(content) ? content.filter((part) => part && isMedia(part)).length : 0;
}
