const tidy = (open, close) =>
  `{% for m in messages %}\n  ${open} '<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>${close}\n{% endfor %}`;
const marking = (reply, question = "{{ m.content }}<|im_end|>") =>
  `{% for m in messages %}<|im_start|>{% if m.role == 'assistant' %}${reply}{% else %}user\n${question}{% endif %}{{ '\\n' }}{% endfor %}`
    .replaceAll("[", "{% generation %}").replaceAll("]", "{% endgeneration %}");

export function answers() {
  return {
    "mind-the-whitespace": [
      tidy("{{-", "' }}"),
      [tidy("{{", "' }}"), /indentation/],
      [tidy("{{-", "' -}}"), /has gone/],
      [tidy("{{-", "\\n' }}"), /blank line/],
    ],
    "train-the-stop-token": [
      marking("assistant\n[{{ m.content }}<|im_end|>]"),
      [marking("assistant\n[{{ m.content }}]<|im_end|>"), /learn to stop/],
      [marking("[assistant\n{{ m.content }}<|im_end|>]"), /header/],
      [marking("assistant\n[{{ m.content }}<|im_end|>]", "[{{ m.content }}<|im_end|>]"), /user's words/],
    ],
  };
}
