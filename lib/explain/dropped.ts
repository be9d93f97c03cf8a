/** The parts of the messages, tools and documents that a prompt does not hold as they were given. */
import { isMedia, unwrapJson } from "../core/messages/messages.ts";
import { type Ignored, isGiven } from "../core/format/misplaced.ts";
import type { Key, Origin, Rendering } from "../core/format/prompt.ts";
import { TRAIN_FLAGS } from "../core/messages/trained.ts";
import { isRecord, nearMiss, quote } from "../core/host/options.ts";
import { describeTemplate, render, TemplateError } from "../core/jinja/render.ts";

/** The input, as far as the prompt holds some of it. */
interface Written {
  origins: Origin[];
  children: Map<Key, Written>;
}

const nothing = (): Written => ({ origins: [], children: new Map() });

function findWritten(origins: Origin[]): Written {
  const root = nothing();
  for (const origin of origins) {
    if (origin.path === null || origin.is_key) continue;
    let node = root;
    for (const key of origin.keys) {
      if (!node.children.has(key)) node.children.set(key, nothing());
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
    // A template may refuse an empty prefill, which it was shown with one more word.
    if (error instanceof TemplateError) return new Set();
    throw error;
  }
}

/** The pieces of a string that the prompt does not copy. Whitespace, and tags that the template writes again, are no loss. */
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

/** A role or a type picks a branch of the template, and a flag steers the mask. */
function needsNoWriting(value: unknown, path: string, key: Key): boolean {
  if (key === "role" || (key === "type" && typeof value === "string")) return true;
  return TRAIN_FLAGS.includes(String(key)) && /^messages\[\d+\](\.\w+\[\d+\])?\.\w+$/.test(path);
}

/** An image or the like is written as the template's own text, so only taking the part away shows that it counts. */
function hasPlaceholder({ template, variables, messages }: Rendering, path: string): boolean {
  const [index, part] = /^messages\[(\d+)\]\.content\[(\d+)\]$/.exec(path)?.slice(1).map(Number) ?? [];
  const content = messages[index]?.content;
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

/** These are spelt rightly, however near they are to a field that the template does read. */
const STANDARD_FIELDS = ["tool_call_id", "tool_calls", "name", "type", "reasoning_content"];

const childPath = (path: string, key: Key): string =>
  typeof key === "string" && /^[A-Za-z_]\w*$/.test(key)
    ? `${path}.${key}`
    : `${path}[${JSON.stringify(key)}]`;

/** With the result of `lookupsOf`, it tells "never read" from "never written" exactly. */
export function droppedInput(prompt: Rendering, lookups = new Set<string>()): Ignored[] {
  const found: Ignored[] = [];

  function visit(value: unknown, path: string, key: Key, written?: Written): void {
    if (!isGiven(value) || (typeof value === "string" && !value.trim())) return;
    if (isRecord(value) && isMedia(value) && hasPlaceholder(prompt, path)) return;
    if (!written) {
      const isEmpty = isRecord(value) && !Object.keys(value).length;
      if (!isEmpty && !needsNoWriting(value, path, key)) found.push(unwritten(value, path, key));
    } else if (typeof value === "string") {
      const dropped = cutPieces(value, written.origins, prompt).join("…");
      if (dropped) {
        found.push({ kind: "cut", path, dropped, message: `${path}: the template cuts ${quote(dropped)}.` });
      }
      if (key === "arguments" && /\.tool_calls\[\d+\](\.function)?\.arguments$/.test(path)) {
        found.push(...overEncoded(value, path, written.origins));
      }
    } else if (typeof value === "object") {
      const entries = Array.isArray(value) ? value.entries() : Object.entries(value!);
      for (const [key, child] of entries) visit(child, childPath(path, key), key, written.children.get(key));
    }
  }

  function unwritten(value: unknown, path: string, key: Key): Ignored {
    const { fields } = describeTemplate(prompt.template);
    const dropped = typeof value === "string" ? { dropped: value } : {};
    const meant = typeof key === "string" && !fields.includes(key) && !STANDARD_FIELDS.includes(key) &&
      nearMiss(key, fields);
    if (meant) {
      const message = `${path}: the template never reads it. Did you mean ${meant}?`;
      return { kind: "misspelt", path, ...dropped, message };
    }
    if (typeof key === "string" && (lookups.size ? !lookups.has(path) : !fields.includes(key))) {
      return { kind: "never read", path, ...dropped, message: `${path}: the template never reads it.` };
    }
    const role = isRecord(value) && "role" in value ? ` (role ${quote(value.role)})` : "";
    return {
      kind: "never written",
      path,
      ...dropped,
      message: `${path}${role}: the template leaves it out.`,
    };
  }

  const { children } = findWritten(prompt.origins);
  // Each message is judged by itself, even if the template wrote none of them.
  visit(prompt.messages, "messages", 0, children.get("messages") ?? nothing());
  for (const name of ["tools", "documents"]) {
    if (children.has(name)) visit(prompt.variables[name], name, 0, children.get(name));
  }
  return found;
}

/** Arguments should reach the prompt as JSON, once. A quote that the input does not hold is the template's `tojson`. */
function overEncoded(value: string, path: string, origins: Origin[]): Ignored[] {
  const { layers } = unwrapJson(value);
  const times = layers + Number(origins.some(({ start, end, from, to }) => from === to && start < end));
  if (!layers || times < 2) return [];
  const message =
    `${path} reaches the prompt JSON-encoded ${times === 2 ? "twice" : `${times} times`}, as a quoted ` +
    "string. Give an object: parseToolArguments(messages) does that.";
  return [{ kind: "encoded twice", path, message }];
}
