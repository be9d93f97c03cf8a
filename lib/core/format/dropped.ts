/** Finds the parts of the messages, tools and documents that a prompt leaves out or changes. */
import { isMedia, type Message, unwrapJson } from "../messages/messages.ts";
import { type InputDiagnostic, type InputRule, isGiven } from "./misplaced.ts";
import type { Key, Origin, Rendering } from "./prompt.ts";
import { TRAIN_FLAGS } from "../messages/trained.ts";
import { isRecord, nearMiss, quote } from "../host/options.ts";
import { describeTemplate, render, TemplateError } from "../jinja/render.ts";

/** A tree with the shape of the input. It has a node for each value of which the prompt holds some text. */
interface Written {
  origins: Origin[];
  children: Map<Key, Written>;
}

const emptyNode = (): Written => ({ origins: [], children: new Map() });

function findWritten(origins: Origin[]): Written {
  const root = emptyNode();
  for (const origin of origins) {
    if (origin.path === null || origin.is_key) continue;
    let node = root;
    for (const key of origin.keys) {
      if (!node.children.has(key)) node.children.set(key, emptyNode());
      node = node.children.get(key)!;
    }
    node.origins.push(origin);
  }
  return root;
}

/** The path of every variable and field that the template looks up for a prompt, present or not. */
export function lookupsOf({ template, variables, messages }: Rendering): Set<string> {
  try {
    return render(template, { ...variables, messages }, { watch: true }).read;
  } catch (error) {
    // A prefill is rendered with an extra word, so the template may refuse an empty one here.
    if (error instanceof TemplateError) return new Set();
    throw error;
  }
}

/** The pieces of a string that the prompt does not copy. Whitespace, and tags that the template writes again, do not count. */
function cutPieces(value: string, origins: Origin[], { template, text }: Rendering): string[] {
  if (origins.length === 1 && origins[0].to - origins[0].from === value.length) return [];
  const copied = [...origins].sort((a, b) => a.from - b.from);
  const pieces = [];
  let covered = 0;
  for (const { from, to } of copied) {
    pieces.push(value.slice(covered, from).trim());
    covered = Math.max(covered, to);
  }
  pieces.push(value.slice(covered).trim());
  const isRewritten = (word: string) => /^\W/.test(word) && template.includes(word) && text.includes(word);
  return pieces.filter((piece) => piece && !piece.split(/\s+/).every(isRewritten));
}

/** A role or a type only chooses a branch of the template, and a training flag is only for the mask. */
function needsNoWriting(value: unknown, keys: Key[]): boolean {
  const key = keys[keys.length - 1];
  if (key === "role" || (key === "type" && typeof value === "string")) return true;
  const isOnMessageOrPart = keys[0] === "messages" && (keys.length === 3 || keys.length === 5);
  return isOnMessageOrPart && TRAIN_FLAGS.includes(String(key));
}

/** An image's placeholder is the template's own text. To see whether there is one, render without the image. */
function hasPlaceholder({ template, variables, messages }: Rendering, keys: Key[]): boolean {
  const [root, index, field, part] = keys as [Key, number, Key, number];
  const content = root === "messages" && field === "content" && keys.length === 4 && messages[index].content;
  if (!Array.isArray(content)) return false;
  const without = [...messages];
  without[index] = { ...messages[index], content: content.filter((_, i) => i !== part) };
  const now = new Date();
  try {
    const [whole, lacking] = [messages, without].map((messages) =>
      render(template, { ...variables, messages }, { now }).text
    );
    return whole !== lacking;
  } catch (error) {
    if (error instanceof TemplateError) return true;
    throw error;
  }
}

/** These are never taken for misspellings, however near they are to a field that the template reads. */
const STANDARD_FIELDS = ["tool_call_id", "tool_calls", "name", "type", "reasoning_content"];

function pathOf([root, ...keys]: Key[]): string {
  const isName = (key: Key) => typeof key === "string" && /^[A-Za-z_]\w*$/.test(key);
  return root + keys.map((key) => isName(key) ? `.${key}` : `[${JSON.stringify(key)}]`).join("");
}

/** `detail` follows the path in the message. */
function diagnosticAt(rule: InputRule, keys: Key[], detail: string, dropped?: string): InputDiagnostic {
  const path = pathOf(keys);
  return { rule, severity: "warning", message: path + detail, at: { path }, data: { keys, dropped } };
}

/** Says why nothing of a value is in the prompt. */
function describeUnwritten(
  value: unknown,
  keys: Key[],
  template: string,
  lookups: Set<string>,
): InputDiagnostic {
  const { fields } = describeTemplate(template);
  const key = keys[keys.length - 1];
  const dropped = typeof value === "string" ? value : undefined;
  if (typeof key === "string") {
    const neverRead = diagnosticAt("never-read", keys, ": the template never reads it.", dropped);
    const meant = !fields.includes(key) && !STANDARD_FIELDS.includes(key) && nearMiss(key, fields);
    if (meant) return { ...neverRead, rule: "misspelt", remedy: `Did you mean ${meant}?` };
    if (lookups.size ? !lookups.has(neverRead.at.path) : !fields.includes(key)) return neverRead;
  }
  const role = isRecord(value) && "role" in value ? ` (role ${quote(value.role)})` : "";
  return diagnosticAt("never-written", keys, `${role}: the template leaves it out.`, dropped);
}

/** With `lookups`, the result of `lookupsOf`, it tells "never read" from "never written" exactly. */
export function droppedInput(prompt: Rendering, lookups = new Set<string>()): InputDiagnostic[] {
  const found: InputDiagnostic[] = [];

  function visit(value: unknown, keys: Key[], written?: Written): void {
    if (!isGiven(value) || (typeof value === "string" && !value.trim())) return;
    if (isRecord(value) && isMedia(value) && hasPlaceholder(prompt, keys)) return;
    if (!written) {
      const isEmpty = isRecord(value) && !Object.keys(value).length;
      if (isEmpty || needsNoWriting(value, keys)) return;
      found.push(describeUnwritten(value, keys, prompt.template, lookups));
    } else if (typeof value === "string") {
      const dropped = cutPieces(value, written.origins, prompt).join("…");
      if (dropped) found.push(diagnosticAt("cut", keys, `: the template cuts ${quote(dropped)}.`, dropped));
      if (isCallArguments(keys)) found.push(...findEncodedTwice(value, keys, written.origins));
    } else if (typeof value === "object") {
      const entries = Array.isArray(value) ? value.entries() : Object.entries(value!);
      for (const [key, child] of entries) visit(child, [...keys, key], written.children.get(key));
    }
  }

  const { children } = findWritten(prompt.origins);
  // Each message is reported by itself, even if the template wrote none of them.
  visit(prompt.messages, ["messages"], children.get("messages") ?? emptyNode());
  for (const name of ["tools", "documents"]) {
    if (children.has(name)) visit(prompt.variables[name], [name], children.get(name));
  }
  return found;
}

function isCallArguments(keys: Key[]): boolean {
  return keys[2] === "tool_calls" && keys.at(-1) === "arguments" && keys.length <= 6;
}

/** Arguments should reach the prompt as JSON, once. A quote that the input does not hold is from the template's `tojson`. */
function findEncodedTwice(value: string, keys: Key[], origins: Origin[]): InputDiagnostic[] {
  const { layers } = unwrapJson(value);
  const times = layers + Number(origins.some(({ start, end, from, to }) => from === to && start < end));
  if (!layers || times < 2) return [];
  const detail = ` reaches the prompt JSON-encoded ${
    times === 2 ? "twice" : `${times} times`
  }, as a quoted string.`;
  const remedy = "Give an object: parseToolArguments(messages) does that.";
  return [{ ...diagnosticAt("encoded-twice", keys, detail), remedy }];
}

/** The text of a message's content, or of its first part that has some. */
function firstTextOf({ content }: Message): string {
  const text = Array.isArray(content) ? content.find((part) => part?.text)?.text ?? content[0] : content;
  return typeof text === "string" ? text.trim() : "";
}

const SEARCHED_LENGTH = 24;

/** A quick test with no tracing: whether the start of each message's text is found in the prompt, in order. */
function holdsEveryMessage({ messages, text, template }: Rendering): boolean {
  let position = 0;
  for (const message of messages) {
    const start = firstTextOf(message).slice(0, SEARCHED_LENGTH);
    position = text.indexOf(start, position);
    if (position < 0) return false;
    // A very short text, such as "user", may have matched the template's own words.
    if (start && start.length < SEARCHED_LENGTH / 2 && template.includes(start)) return false;
    position += start.length;
  }
  return true;
}

/** The messages that have text, none of which is in the prompt. This is cheap enough to run on every prompt. */
export function findMissingMessages(prompt: Rendering): InputDiagnostic[] {
  if (holdsEveryMessage(prompt)) return [];
  const withText = prompt.origins.filter(({ keys, is_key }) =>
    keys[2] === "content" && !is_key && keys[4] !== "type"
  );
  const written = new Set(withText.map(({ message }) => message));
  return prompt.messages.flatMap((message, index) => {
    if (written.has(index) || !firstTextOf(message)) return [];
    const detail = ` (role ${quote(message.role)}): the template leaves all of its text out.`;
    const remedy = Array.isArray(message.content)
      ? "Give its content as a string, or pass readConversation(messages), which joins the parts."
      : "Give it a role and a place that this template writes.";
    return [{ ...diagnosticAt("never-written", ["messages", index], detail), remedy }];
  });
}
