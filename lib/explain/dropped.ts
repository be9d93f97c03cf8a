/** The parts of the messages, tools and documents that a prompt does not hold as they were given. */
import { isRecord, nearMiss, quote } from "../options.ts";
import { describeTemplate, type Input, type Span } from "../template/render.ts";
import { unwrapJson } from "../chat/messages.ts";
import { type Ignored, isGiven } from "../chat/misplaced.ts";
import type { Prompt } from "../steps/render.ts";

/** The input, as far as the prompt holds some of it. */
interface Written {
  spans: Span[];
  children: Map<string | number, Written>;
}

function findWritten(spans: Span[]): Written {
  const root: Written = { spans: [], children: new Map() };
  const nodes = new Map<Input, Written>();
  function nodeOf(input: Input): Written {
    if (nodes.has(input)) return nodes.get(input)!;
    const { children } = input.parent ? nodeOf(input.parent) : root;
    const node = children.get(input.key) ?? { spans: [], children: new Map() };
    children.set(input.key, node);
    nodes.set(input, node);
    return node;
  }
  for (const span of spans) if (span.input && !span.input.isKey) nodeOf(span.input).spans.push(span);
  return root;
}

/** The pieces of a string that no span copies. Whitespace, and tags that the template writes again, are no loss. */
function cutPieces(value: string, spans: Span[], { template, rendered }: Prompt): string[] {
  if (spans.length === 1 && spans[0].to - spans[0].from === value.length) return [];
  const pieces = [];
  let covered = 0;
  for (
    const { from, to } of [...spans.slice().sort((a, b) => a.from - b.from), { from: value.length, to: 0 }]
  ) {
    if (from > covered) pieces.push(value.slice(covered, from).trim());
    covered = Math.max(covered, to);
  }
  const isRewritten = (word: string) =>
    /^\W/.test(word) && template.includes(word) && rendered.text.includes(word);
  return pieces.filter((piece) => piece && !piece.split(/\s+/).every(isRewritten));
}

/** These are spelt rightly, however near they are to a field that the template does read. */
const STANDARD_FIELDS = ["tool_call_id", "tool_calls", "name", "type", "reasoning_content"];

const childPath = (path: string, key: string | number): string =>
  typeof key === "string" && /^[A-Za-z_]\w*$/.test(key)
    ? `${path}.${key}`
    : `${path}[${JSON.stringify(key)}]`;

/** Render the prompt with `watch` to tell "never read" from "never written". */
export function droppedInput(prompt: Prompt): Ignored[] {
  const { read, spans } = prompt.rendered;
  const found: Ignored[] = [];

  function visit(value: unknown, path: string, key: string | number, written?: Written): void {
    if (!isGiven(value) || (typeof value === "string" && !value.trim())) return;
    if (!written) {
      // A role or a type picks a branch of the template, and need not be written.
      const isLabel = key === "role" || (key === "type" && typeof value === "string");
      if (!isLabel && !(isRecord(value) && !Object.keys(value).length)) {
        found.push(unwritten(value, path, key));
      }
    } else if (typeof value === "string") {
      const dropped = cutPieces(value, written.spans, prompt).join("…");
      if (dropped) {
        found.push({ kind: "cut", path, dropped, message: `${path}: the template cuts ${quote(dropped)}.` });
      }
      if (key === "arguments" && /\.tool_calls\[\d+\](\.function)?\.arguments$/.test(path)) {
        found.push(...overEncoded(value, path, written.spans));
      }
    } else if (typeof value === "object") {
      const entries = Array.isArray(value) ? value.entries() : Object.entries(value!);
      for (const [key, child] of entries) visit(child, childPath(path, key), key, written.children.get(key));
    }
  }

  function unwritten(value: unknown, path: string, key: string | number): Ignored {
    const { fields } = describeTemplate(prompt.template);
    const dropped = typeof value === "string" ? { dropped: value } : {};
    const meant = typeof key === "string" && !fields.includes(key) && !STANDARD_FIELDS.includes(key) &&
      nearMiss(key, fields);
    if (meant) {
      const message = `${path}: the template never reads it. Did you mean ${meant}?`;
      return { kind: "misspelt", path, ...dropped, message };
    }
    if (typeof key === "string" && (read.size ? !read.has(path) : !fields.includes(key))) {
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

  const { children } = findWritten(spans);
  // Each message is judged by itself, even if the template wrote none of them.
  visit(prompt.messages, "messages", 0, children.get("messages") ?? { spans: [], children: new Map() });
  for (const name of ["tools", "documents"]) {
    if (children.has(name)) visit(prompt.variables[name], name, 0, children.get(name));
  }
  return found;
}

/** Arguments should reach the prompt as JSON, once. A quote that the input does not hold is the template's `tojson`. */
function overEncoded(value: string, path: string, spans: Span[]): Ignored[] {
  const { layers } = unwrapJson(value);
  const times = layers + Number(spans.some(({ start, end, from, to }) => from === to && start < end));
  if (!layers || times < 2) return [];
  const message =
    `${path} reaches the prompt JSON-encoded ${times === 2 ? "twice" : `${times} times`}, as a quoted ` +
    "string. Give an object: parseToolArguments(messages) does that.";
  return [{ kind: "encoded twice", path, message }];
}
