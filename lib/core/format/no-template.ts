/** What TRL does with a prompt and a completion that are strings: it joins them, and adds the end-of-text token. */

/** Written as a template, so that such rows take the same walk. The tokenizer adds its own BOS to this one's text. */
export const NO_TEMPLATE = `{%- for message in messages %}
  {%- if message.role == "assistant" %}
    {%- generation %}
      {{- message.content }}
      {%- if eos_token and not message.content.endswith(eos_token) %}{{ eos_token }}{% endif %}
    {%- endgeneration %}
  {%- else %}
    {{- message.content }}
  {%- endif %}
{%- endfor %}`;

/** How many IDs two lists start with alike. For TRL, a completion starts where it parts from its prompt's IDs. */
export function sharedIds(first: readonly number[], second: readonly number[]): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}
