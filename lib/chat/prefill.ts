/** `continue_final_message`: the prompt stops where the model's next character would stand. */
import { isRecord, quote } from "../options.ts";
import type { Rendered } from "../template/render.ts";
import type { Conversation } from "./messages.ts";

/**
 * The template is shown the message with one more word, as if the model had gone on, and the trace says where that
 * word landed. An empty prefill thus gets its header. The space after the word tells whether the template trims: if
 * so, the prefill loses its trailing whitespace too, as in Python.
 */
const NEXT_WORD = "x ";

export function renderPrefill(
  messages: Conversation,
  field: string,
  render: (messages: Conversation) => Rendered,
): Rendered {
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
  return {
    text: text.slice(0, cut),
    spans: spans.filter((span) => span.start < cut || (span === landed && span.start === cut)).map((span) =>
      span.end <= cut ? span : { ...span, end: cut, to: Math.min(span.to, span.from + cut - span.start) }
    ),
    generation: generation.filter(([start]) => start < cut).map((
      [start, end],
    ) => [start, Math.min(end, cut)]),
    read,
  };
}
