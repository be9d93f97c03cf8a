/** `continue_final_message`: the prompt stops where the model's next character would stand. */
import { isRecord, quote } from "../host/options.ts";
import type { Rendered, Span } from "../jinja/render.ts";
import type { Messages } from "../messages/messages.ts";
import type { RenderOptions } from "./options.ts";

/**
 * To find where the prompt should stop, this word is appended to the message, and the prompt is cut where the word
 * appears. That works for an empty message too. If the space after the word is gone, the template trims its content,
 * and then the message loses its own trailing whitespace as well, as in Python.
 */
const NEXT_WORD = "x ";

function shortened(span: Span, end: number): Span {
  return { ...span, end, to: Math.min(span.to, span.from + end - span.start) };
}

export function renderPrefill(
  template: string,
  messages: Messages,
  { continue_final_message, add_generation_prompt }: RenderOptions,
  render: (messages: Messages) => Rendered,
): Rendered {
  if (add_generation_prompt) {
    throw new Error(
      "add_generation_prompt opens a new message, and continue_final_message stays in the last one. Choose one.",
    );
  }
  const field = typeof continue_final_message === "string" ? continue_final_message : "content";
  if (!template.includes(field)) {
    throw new Error(
      `continue_final_message: the template never uses a field ${quote(field)}. Name one that it does.`,
    );
  }
  const index = messages.length - 1;
  const place = `continue_final_message: messages[${index}].${field}`;
  const value = messages[index][field];
  const parts = Array.isArray(value) ? [...value] : [];
  const part = parts.map((part) => isRecord(part) && "text" in part).lastIndexOf(true);
  const prefill = part < 0 ? value : parts[part].text;
  if (typeof prefill !== "string") {
    throw new Error(`${place} is ${quote(value)}, with no text to continue. Give it a string; "" will do.`);
  }

  const longer = prefill + NEXT_WORD;
  if (part >= 0) parts[part] = { ...parts[part], text: longer };
  const { text, spans, generation, read } = render([
    ...messages.slice(0, index),
    { ...messages[index], [field]: part < 0 ? longer : parts },
  ]);
  const landed = spans.filter(({ input, from, to }) =>
    input?.index === index && input.value === longer && from <= prefill.length && prefill.length < to
  ).at(-1);
  if (!landed || !text.includes(prefill.trim())) {
    throw new Error(`${place} is dropped or rewritten by the template. Write it as the template would.`);
  }

  let cut = landed.start + prefill.length - landed.from;
  if (!text.startsWith(NEXT_WORD, cut)) cut = text.slice(0, cut).trimEnd().length;
  const kept = spans.filter((span) => span.start < cut || (span === landed && span.start === cut));
  const begun = generation.filter(([start]) => start < cut);
  return {
    text: text.slice(0, cut),
    spans: kept.map((span) => span.end <= cut ? span : shortened(span, cut)),
    generation: begun.map(([start, end]) => [start, Math.min(end, cut)]),
    read,
  };
}
