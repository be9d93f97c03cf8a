import { loadTokenizer } from "../../lib/mod.ts";
import { QWEN3 } from "./inputs.ts";

export const qwen = await loadTokenizer(QWEN3);

const say = (role) => (content, fields = {}) => ({ role, content, ...fields });
export const [system, user, assistant, tool] = ["system", "user", "assistant", "tool"].map(say);
export const calling = (given, id = "call00001") =>
  assistant("", { tool_calls: [{ id, type: "function", function: { name: "tide", arguments: given } }] });

/** ChatML, with each reply and its end marker in a generation block. */
export const MARKED = "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}" +
  "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.content }}<|im_end|>{% endif %}" +
  "{{ '\\n' }}{% endfor %}";

/** The stretches of a trace's text that are trained. */
export function trainedText({ text, tokens }) {
  const runs = [];
  tokens.forEach(({ trained, start, end }, i) => {
    if (trained) tokens[i - 1]?.trained ? runs.at(-1)[1] = end : runs.push([start, end]);
  });
  return runs.map(([start, end]) => text.slice(start, end));
}
