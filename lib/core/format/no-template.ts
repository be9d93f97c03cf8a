/** What TRL does with a prompt and a completion that are strings: it joins them, and adds the end-of-text token. */

/** Written as a template, so that such rows go through the same pipeline. The tokenizer adds its own BOS to the text. */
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

/** The length of the prefix that two lists share. For TRL, a completion starts at the first ID that differs. */
export function sharedIds(first: readonly number[], second: readonly number[]): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}
