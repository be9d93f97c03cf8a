const tidy = (open, close) =>
  `{% for m in messages %}\n  ${open} '<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>${close}\n{% endfor %}`;
const marking = (reply, question = "{{ m.content }}<|im_end|>") =>
  `{% for m in messages %}<|im_start|>{% if m.role == 'assistant' %}${reply}{% else %}{{ m.role }}\n${question}{% endif %}{{ '\\n' }}{% endfor %}`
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
      [marking("assistant\n[{{ m.content }}<|im_end|>]").replace("{{ '\\n' }}", ""), /prompt has changed/],
      [marking("assistant\n[{{ m.content }}<|im_end|>]", ""), /prompt has changed/],
      [marking("assistant\n{{ m.content }}[<|im_end|>]"), /is expected/],
    ],
  };
}

export const mutations = {
  reading: [["add_generation_prompt: true", "add_generation_prompt: false"]],
  filters: [["word | trim", "word"], ["raise_exception('no')", "'no'"]],
  named: [["written({ tools }, several)", "written({}, several)"]],
  zeros: [["tokenizer, answered, masking", "tokenizer, messages, masking"]],
  block: [["<|im_end|>{% endgeneration %}", "{% endgeneration %}<|im_end|>"]],
  saving: [["saveTokenizer(edited,", "saveTokenizer(tokenizer,"]],
  meaning: [["encode(silly,", "encode(tokenizer,"]],
  rest: [
    ['{ chat_template: "qwen3-chat-template.jinja" }', "{}"],
    ["chat_template: null", 'chat_template: "D"'],
    ["...masking, ", ""],
    ["saveAndLoad(tokenizer)", "saveAndLoad({ ...tokenizer, chat_template: 'D' })"],
  ],
};
