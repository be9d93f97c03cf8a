// For each exercise a right answer, and wrong ones that a learner might give, each with what they should be told.
import {
  applyChatTemplate,
  decode,
  decodeStream,
  encode,
  loadTokenizer,
  render,
  trace,
} from "../../lib/mod.ts";
import { ROOT } from "../support/inputs.ts";

const bert = await loadTokenizer(`${ROOT}/data/samples/tiny-bert`);
const OPEN = { add_generation_prompt: true };
const SKIP = { skip_special_tokens: true };
const LAYERS = ["versions", "template", "ids", "generation"];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const user = (content) => ({ role: "user", content });
const query = (text) => `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`;
const typed = (messages) => messages.at(-1).content.split("<|im_end|>").length - 1;
const below = (shares, top_p) => shares.filter((_, i) => sum(shares.slice(0, i + 1)) < top_p).length;
const bytes = (size, toWhole) => (weights) =>
  weights.map((weight) => toWhole(weight / (Math.max(...weights.map(size)) / 127)));
const drift = (term) => (exact, rounded) => sum(exact.map((share, id) => term(share, rounded[id])));
const stripped = (pattern) => (row) =>
  row.map(({ role, content }) => ({ role, content: content.replace(pattern, "") }));
const byHand = (role, end) => (rules, question) =>
  `<|im_start|>system\n${rules}<|im_end|>\n<|im_start|>${role}\n${question}<|im_end|>\n<|im_start|>assistant${end}`;
const tidy = (open, close) =>
  `{% for m in messages %}\n  ${open} '<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>${close}\n{% endfor %}`;
const marking = (reply, question = "{{ m.content }}<|im_end|>") =>
  `{% for m in messages %}<|im_start|>{% if m.role == 'assistant' %}${reply}{% else %}user\n${question}{% endif %}{{ '\\n' }}{% endfor %}`
    .replaceAll("[", "{% generation %}").replaceAll("]", "{% endgeneration %}");

const answering = (mistake) => ({ tool_calls }) =>
  tool_calls.map(({ id, function: call }) => ({
    role: "tool",
    tool_call_id: id,
    content: `${call.arguments.port} is open.`,
    ...mistake,
  }));

export function answersFor(tokenizer) {
  const text = (options) => (messages) => render(tokenizer, messages, options).text;
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  const left = { ...tokenizer, truncation_side: "left" };
  const lastTrained = (row) => trace(tokenizer, row).labels.findLastIndex((label) => label !== -100);
  const remember = (contentOf) => (history, input_ids, output) => [
    ...history,
    { role: "assistant", content: contentOf(output.slice(input_ids.length), output) },
  ];

  return {
    "count-the-prompt": [
      (messages) => ids(messages, OPEN).length,
      [(messages) => text(OPEN)(messages).length, /characters/],
      [(messages) => ids(messages).length, /header/],
      [(messages) => encode(tokenizer, messages[0].content).input_ids.length, /template's tokens/],
    ],
    "keep-the-replies": [
      (labels) => labels.filter((label) => label !== -100),
      [(labels) => labels, /no token's ID/],
      [(labels) => labels.filter((label) => label === -100), /not trained/],
      [(labels) => labels.filter((label) => label > 0), /0 is a token/],
    ],
    "pin-a-revision": [
      { revision: "c1899de289a04d12100db370d81485cdf75e47ca" },
      [{ revision: "v1.0" }, /branch or a tag/],
      [{ revision: "c1899de" }, /not a whole commit/],
      [{ commit: "c1899de289a04d12100db370d81485cdf75e47ca" }, /follows main/],
    ],
    "stay-offline": [
      { local_files_only: true },
      [{ cache_dir: "models" }, /A cache only/],
      [{ local_files_only: "true" }, /not true/],
      [{ revision: "main" }, /still fetched/],
    ],
    "open-the-reply": [
      text({ ...OPEN, enable_thinking: false, tokenizer_kwargs: { verbose: false } }),
      [text({}), /assistant's turn/],
      [text({ continue_final_message: true }), /still open/],
      [(messages) => `${text(OPEN)(messages)}junk`, /"junk" follows/],
    ],
    "keep-the-prefill-open": [
      text({ continue_final_message: true }),
      [text({}), /reply is over/],
      [text(OPEN), /second reply/],
      [(messages) => text(OPEN)(messages.slice(0, -1)), /not in the prompt/],
    ],
    "count-the-digits": [
      (digits) => digits.length,
      [() => 1, /every number/],
      [(digits) => Math.max(2, Math.ceil(digits.length / 3)), /two or three/],
      [(digits) => digits.length + 1, /Nothing is added/],
    ],
    "one-start-token": [
      (prompt) => encode(bert, prompt, { add_special_tokens: false }).input_ids,
      [(prompt) => encode(bert, prompt).input_ids, /\[CLS\] is there twice/],
      [(prompt) => encode(bert, prompt).input_ids.slice(1), /\[SEP\] is still/],
      [(prompt) => encode(bert, prompt).input_ids.slice(2, -2), /no \[CLS\]/],
    ],
    "cut-off-the-prompt": [
      (output, input_ids) => output.slice(input_ids.length),
      [(output, _, prompt) => output.slice(prompt.length), /more characters/],
      [(output, input_ids) => output.slice(0, input_ids.length), /That is the prompt/],
      [(output, input_ids) => output.filter((id) => !input_ids.includes(id)), /by position/],
      [(output) => output.slice(-2), /loses some/],
    ],
    "spend-the-budget": [
      (prompt, most) => most - prompt,
      [(_, most) => most, /max_new_tokens/],
      [(prompt, most) => most - prompt - 1, /stop token/],
      [(prompt, most) => most + prompt, /together/],
    ],
    "store-only-the-reply": [
      remember((fresh) => decode(tokenizer, fresh, SKIP)),
      [remember((_, output) => decode(tokenizer, output, SKIP)), /whole prompt/],
      [remember((fresh) => decode(tokenizer, fresh)), /close it twice/],
      [
        (...given) => remember((fresh) => decode(tokenizer, fresh, SKIP))(...given).slice(-1),
        /earlier message/,
      ],
    ],
    "stream-whole-characters": [
      (row) => {
        const stream = decodeStream(tokenizer);
        return row.map((id) => stream.push(id));
      },
      [(row) => row.map((id) => decode(tokenizer, [id])), /decoded alone/],
      [(row) => [decode(tokenizer, row)], /its own token/],
      [(row) => row.map((id) => decodeStream(tokenizer).push(id).replaceAll("\ufffd", "")), /are lost/],
    ],
    "slice-by-width": [
      (output, mask) => output.slice(mask.length),
      [(output, mask) => output.slice(sum(mask)), /mask's sum/],
      [(output) => output.slice(-2), /loses some|keeps some/],
      [(output, mask) => output.slice(0, mask.length), /row's start/],
    ],
    "padding-is-a-place": [
      (row, mask) => row.map((id, i) => mask[i] ? id : -100),
      [(row) => row.map((id) => id === 2 ? -100 : id), /real stop token/],
      [(row, mask) => row.filter((_, i) => mask[i]), /keeps its width/],
      [(row, mask) => row.map((id, i) => i < sum(mask) ? id : -100), /padding is trained/],
    ],
    "keep-the-end": [
      (messages, max_length) => ids(messages, { ...OPEN, truncation: true, max_length }, left),
      [(messages, max_length) => ids(messages, { ...OPEN, max_length }, left), /Nothing is cut/],
      [(messages, max_length) => ids(messages, { ...OPEN, truncation: true, max_length }), /prompt's start/],
      [(messages, max_length) => ids(messages, { truncation: true, max_length }, left), /length is right/],
    ],
    "leave-room": [
      (window, reply) => ({ max_length: window - reply }),
      [(window) => ({ max_length: window }), /no room/],
      [(window, reply) => ({ max_length: window - reply, max_new_tokens: reply }), /room twice/],
      [(_, reply) => ({ max_new_tokens: reply }), /needs max_length/],
    ],
    "find-the-layer": [
      { ...OPEN, tokenizer_kwargs: { return_special_tokens_mask: true } },
      [{ return_special_tokens_mask: true, tokenizer_kwargs: OPEN }, /Neither/],
      [{ return_special_tokens_mask: true, ...OPEN }, /encoder never/],
      [{ tokenizer_kwargs: { return_special_tokens_mask: true, ...OPEN } }, /template never/],
    ],
    "show-the-document": [
      (question, note) => [{ role: "system", content: note }, user(question)],
      [(question, note) => [{ ...user(question), context: note }], /does not read/],
      [(_, note) => [user(note)], /question has gone/],
      [(question) => [user(`The ferry leaves at nine. ${question}`)], /not in the messages/],
    ],
    "count-the-markers": [
      (messages) => messages.length + typed(messages),
      [(messages) => messages.length, /typed ones count/],
      [typed, /closes each message/],
      [(messages) => messages.length + typed(messages) + 1, /fewer/],
    ],
    "disarm-the-markers": [
      (content) => ids([user(content)], { sanitize_control_tokens: true }),
      [(content) => ids([user(content.replaceAll("<|im_end|>", ""))]), /must stay/],
      [(content) => ids([user(content)]), /still a control token/],
      [
        (content) => ids([user(content)], { tokenizer_kwargs: { split_special_tokens: true } }),
        /template's own/,
      ],
    ],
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
    "name-the-layer": [
      (before, after) => LAYERS.find((layer) => before[layer] !== after[layer]),
      [(before, after) => LAYERS.findLast((layer) => before[layer] !== after[layer]), /earlier layer/],
      [() => "versions", /agree/],
      [() => "tokenizer", /no layer/],
    ],
    "make-it-repeat": [
      { do_sample: true, seed: 7 },
      [{ do_sample: false }, /no longer samples/],
      [{ do_sample: true, temperature: 0 }, /greedy/],
      [{ do_sample: true, seed: 0.5 }, /whole number/],
    ],
    "close-the-response": [
      (first, response, second) => `${query(first)}${response}<|im_end|>\n${query(second)}`,
      [(first, response, second) => `${query(first)}${response}\n${query(second)}`, /No end marker/],
      [(first, response, second) => `${query(first)}${response}<|im_end|>${query(second)}`, /its newline/],
      [
        (first, response, second) => `${query(first)}${response}<|im_end|>\n${query(second)}<|im_end|>`,
        /stay open/,
      ],
    ],
    "train-on-the-last-reply": [
      (row) => trace(tokenizer, row, { train_on: "last" }).labels,
      [(row) => ids(row), /user's words/],
      [(row) => trace(tokenizer, row).labels, /first reply/],
      [(row) => encode(tokenizer, row.at(-1).content).input_ids, /needs a label/],
    ],
    "count-the-survivors": [
      (shares, top_p) => below(shares, top_p) + 1,
      [(shares, top_p) => Math.max(1, below(shares, top_p)), /needs another/],
      [(shares, top_p) => shares.filter((share) => share >= top_p).length, /not a bar/],
      [(shares) => shares.length, /keeps them all/],
    ],
    "turn-up-the-heat": [
      { do_sample: true, temperature: 1.4 },
      [{ do_sample: false, temperature: 5 }, /no effect/],
      [{ do_sample: true, temperature: 0.5 }, /flatten/],
      [{ do_sample: true, temperature: 1.4, top_k: 1 }, /one token/],
    ],
    "read-a-loss": [
      (loss) => Math.exp(-loss),
      [(loss) => Math.exp(loss), /minus sign/],
      [(loss) => 10 ** -loss, /natural/],
      [() => 0.1, /has a loss of/],
    ],
    "round-to-a-byte": [
      bytes(Math.abs, Math.round),
      [bytes(Number, Math.round), /scale is too small/],
      [bytes(Math.abs, Math.trunc), /nearest/],
      [bytes(Math.abs, Number), /whole number/],
    ],
    "measure-the-drift": [
      drift((p, q) => p * Math.log(p / q)),
      [drift((p, q) => Math.log(p / q)), /every token alike/],
      [drift((p, q) => q * Math.log(q / p)), /other way round/],
      [drift((p, q) => p * Math.log2(p / q)), /natural/],
    ],
    "mend-the-prompt": [
      byHand("user", "\n"),
      [byHand("human", "\n"), /no role called/],
      [byHand("user", ""), /lacks its newline/],
      [byHand("user", ": "), /comes ": "/],
    ],
    "who-refuses-a-system-message": [
      "turns",
      ["brackets", /does not refuse/],
      ["chatml", /any role/],
      ["Gemma", /not one of the four/],
    ],
    "stop-at-the-right-marker": [
      "<|eot_id|>",
      ["</s>", /run on/],
      ["<|end_header_id|>", /before a reply/],
      ["eot_id", /whole/],
    ],
    "answer-every-call": [
      answering({}),
      [(message) => answering({})(message).slice(0, 1), /without its result/],
      [answering({ role: "user" }), /no user said it/],
      [answering({ tool_call_id: "call_1" }), /its own call/],
    ],
    "type-by-the-schema": [
      (text, type) => ({ value: type === "string" ? text : JSON.parse(text) }),
      [(text) => ({ value: text }), /still text/],
      [(text, type) => ({ value: type === "boolean" ? text === "true" : Number(text) }), /stays as it is/],
      [
        (text, type) => ({ value: { string: String, integer: Number, boolean: Boolean }[type](text) }),
        /not empty/,
      ],
    ],
    "find-the-parting": [
      (ours, theirs) => theirs.findIndex((id, i) => id !== ours[i]),
      [(ours, theirs) => ours.findIndex((id, i) => id !== theirs[i]), /may end/],
      [(ours, theirs) => ours.filter((id, i) => id === theirs[i]).length, /later on/],
      [(ours, theirs) => Math.min(ours.length, theirs.length), /before either ends/],
    ],
    "round-as-the-server": [
      (value) => Number(value.toPrecision(6)),
      [(value) => Number(value.toFixed(6)), /six in all/],
      [(value) => Number(value.toFixed(4)), /depends on those before/],
      [(value) => Number(String(value).slice(0, 7)), /cuts digits off/],
    ],
    "untemplate-a-row": [
      stripped(/<\|im_start\|>user\n|<\|im_end\|>\n?/g),
      [stripped(/<\|im_end\|>/g), /holds markers/],
      [stripped(/<\|im_\w+\|>/g), /role's name/],
      [stripped(/<\|im_start\|>user\n|<\|im_end\|>/g), /newline/],
    ],
    "keep-the-whole-reply": [
      (row) => lastTrained(row) + 1,
      [lastTrained, /count from 0/],
      [(row) => ids(row).length, /smaller limit/],
      [(row) => trace(tokenizer, row).labels.filter((label) => label !== -100).length, /untrained tokens/],
    ],
  };
}
