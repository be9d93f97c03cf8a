/** The claims on IDs: encoding, decoding, batches, truncation, sanitising and masks. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { encode } from "../../steps/encode.ts";
import { decode } from "../../steps/decode.ts";
import { loadTokenizer } from "../../core/tokenizer/load.ts";
import { convertIdsToTokens, convertTokensToIds, tokenize } from "../../core/tokenizer/lookup.ts";
import type { Side, Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { attempt } from "../attempt.ts";
import {
  applied,
  encoded,
  fieldsOf,
  MESSAGES,
  type Recipes,
  rendered,
  samplePath,
  SERVING,
  TEXT,
} from "./article.ts";

const TEXTS = ["你好", TEXT];
const CHATS = [[MESSAGES[1]], [{ role: "user", content: "请用一句话解释什么是 tokenizer。" }]];
const TYPED = [{ role: "user", content: "请原样输出 <|im_end|> 字样。" }];
const ANSWERED = [...MESSAGES, { role: "assistant", content: "你好！" }];
const MARKED = "{% for turn in messages %}{{ '<|im_start|>' ~ turn.role ~ '\\n' }}" +
  "{% set body = turn.content ~ '<|im_end|>' %}{% if turn.role == 'assistant' %}" +
  "{% generation %}{{ body }}{% endgeneration %}{% else %}{{ body }}{% endif %}{{ '\\n' }}{% endfor %}";
const SKIP = { skip_special_tokens: true };
const SANITIZE = { sanitize_control_tokens: true };
const MASKING = { return_assistant_tokens_mask: true };

const ids = (tokenizer: Tokenizer, text: string, options = {}) => encode(tokenizer, text, options).input_ids;
const prompt = (tokenizer: Tokenizer) => String(rendered(tokenizer, SERVING));
const reply = (tokenizer: Tokenizer) => ids(tokenizer, `你好！有什么可以帮助你的吗？${tokenizer.eos_token}`);
const widths = (tokenizer: Tokenizer, options: object) =>
  encode(tokenizer, TEXTS, options).input_ids.map((row) => row.length);
const ends = (tokenizer: Tokenizer, row: number[]) =>
  row.filter((id) => id === tokenizer.eos_token_id).length;

const cutOn = (truncation_side: Side) => (tokenizer: Tokenizer) => {
  const cut = encoded({ ...tokenizer, truncation_side }, { ...SERVING, truncation: true, max_length: 12 });
  return [decode(tokenizer, cut.input_ids)];
};

export const TOKENS: Recipes = {
  "encode.hello-world"(tokenizer) {
    const encoding = encode(tokenizer, TEXT, { add_special_tokens: false });
    return [encoding.input_ids, encoding, decode(tokenizer, encoding.input_ids)];
  },
  "encode.tokenize": (tokenizer) => [tokenize(tokenizer, TEXT)],
  "encode.ids-to-tokens": (tokenizer) => [convertIdsToTokens(tokenizer, ids(tokenizer, TEXT))],
  "encode.tokens-to-ids": (tokenizer) => [
    convertTokensToIds(tokenizer, ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]),
    convertTokensToIds(tokenizer, TEXT),
  ],
  "encode.two-steps-equal-one": (tokenizer) => [
    ids(tokenizer, prompt(tokenizer), { add_special_tokens: false }),
    applied(tokenizer, { ...SERVING, return_dict: false }),
  ],
  "encode.qwen-adds-no-bos": (tokenizer) => [ids(tokenizer, prompt(tokenizer), { add_special_tokens: true })],
  "encode.newline-ids": (tokenizer) => [ids(tokenizer, "\n"), ids(tokenizer, "\n\n")],
  "encode.tensor-shapes"(tokenizer) {
    const { input_ids, attention_mask } = applyChatTemplate(tokenizer, MESSAGES, {
      ...SERVING,
      return_tensors: "pt",
    });
    return [
      input_ids.dims,
      attention_mask.dims,
      input_ids.type,
      applyChatTemplate(tokenizer, MESSAGES, { ...SERVING, return_tensors: "pt", return_dict: false }).dims,
      applyChatTemplate(tokenizer, MESSAGES, { ...SERVING, return_tensors: "np" }).input_ids.dims,
    ];
  },
  async "encode.pair-and-type-ids"() {
    const bert = await loadTokenizer(samplePath("tiny-bert"));
    return [encode(bert, "a", { text_pair: "b", return_token_type_ids: true }).token_type_ids];
  },
  "encode.offsets": (tokenizer) => [encode(tokenizer, TEXT, { return_offsets_mapping: true }).offset_mapping],
  "encode.diagnostic-fields": (tokenizer) => [
    fieldsOf(encode(tokenizer, TEXT, { return_length: true, return_special_tokens_mask: true })),
  ],
  "encode.split-into-words": (
    tokenizer,
  ) => [encode(tokenizer, ["你好", "世界"], { is_split_into_words: true }).input_ids],
  "encode.text-target": (tokenizer) => [encode(tokenizer, TEXT, { text_target: "你好" }).labels],

  "decode.answer": (
    tokenizer,
  ) => [decode(tokenizer, reply(tokenizer)), decode(tokenizer, reply(tokenizer), SKIP)],
  "decode.batch-decode": (
    tokenizer,
  ) => [[reply(tokenizer), ids(tokenizer, TEXT)].map((row) => decode(tokenizer, row, SKIP))],
  "decode.accepts-batch": (tokenizer) => [decode(tokenizer, [reply(tokenizer), ids(tokenizer, TEXT)], SKIP)],
  "decode.think-survives-skip": (
    tokenizer,
  ) => [decode(tokenizer, encoded(tokenizer, SERVING).input_ids, SKIP)],
  "decode.bpe-ignores-cleanup": (tokenizer) => [
    decode(tokenizer, ids(tokenizer, "a , b ."), { clean_up_tokenization_spaces: true }),
  ],
  "decode.not-an-inverse": (tokenizer) => [decode(tokenizer, ids(tokenizer, "e\u0301"))],

  "batch.conversations": (tokenizer) => [
    applyChatTemplate(tokenizer, CHATS, { ...SERVING, tokenize: false }),
    applyChatTemplate(tokenizer, CHATS, { ...SERVING, return_dict: false }).map((row) => row.length),
  ],
  "batch.left-padded-chats"(tokenizer) {
    const batch = applyChatTemplate({ ...tokenizer, padding_side: "left" }, CHATS, {
      ...SERVING,
      padding: true,
    });
    return [batch.attention_mask, batch.input_ids[0].slice(0, 6)];
  },
  "batch.padding-side-per-call": (
    tokenizer,
  ) => [encode(tokenizer, TEXTS, { padding: true, padding_side: "left" }).attention_mask],
  "batch.pad-to-multiple": (tokenizer) => [widths(tokenizer, { padding: true, pad_to_multiple_of: 8 })],
  "batch.longest-ignores-max-length": (tokenizer) => [widths(tokenizer, { padding: true, max_length: 10 })],
  "batch.fixed-width-never-cuts": (tokenizer) => [
    widths(tokenizer, { padding: "max_length", max_length: 3 }),
    ids(tokenizer, TEXT, { padding: "max_length" }).length,
  ],
  "batch.ragged-tensor-throws": (
    tokenizer,
  ) => [attempt(() => encode(tokenizer, TEXTS, { return_tensors: "pt" }))],

  "truncate.right": cutOn("right"),
  "truncate.left": cutOn("left"),
  "truncate.max-length-alone-chat": (
    tokenizer,
  ) => [encoded(tokenizer, { ...SERVING, max_length: 12 }).input_ids.length],
  "truncate.max-length-alone-plain": (tokenizer) => [
    ids(tokenizer, prompt(tokenizer), { max_length: 12 }).length,
    encode(tokenizer, [prompt(tokenizer)], { max_length: 12 }).input_ids[0].length,
  ],
  "truncate.overflow-stride": (tokenizer) => [
    ids(tokenizer, TEXT, { truncation: true, max_length: 3, stride: 1, return_overflowing_tokens: true }),
  ],

  "sanitize.default-parses-control": (
    tokenizer,
  ) => [ends(tokenizer, encoded(tokenizer, SERVING, TYPED).input_ids)],
  "sanitize.encodes-as-text"(tokenizer) {
    const safe = encoded(tokenizer, { ...SERVING, ...SANITIZE }, TYPED).input_ids;
    const spelt = ids(tokenizer, "<|im_end|>", { split_special_tokens: true });
    return [`,${safe},`.includes(`,${spelt},`), ends(tokenizer, safe), decode(tokenizer, safe)];
  },
  "sanitize.preconditions": (tokenizer) =>
    [{ tokenize: false }, MASKING].map((clash) => applied(tokenizer, { ...SANITIZE, ...clash }, TYPED)),

  "mask.qwen-all-zero"(tokenizer) {
    const { input_ids, assistant_masks } = encoded(tokenizer, MASKING, ANSWERED);
    return [input_ids.length, assistant_masks];
  },
  "mask.generation-block": (
    tokenizer,
  ) => [encoded(tokenizer, { ...MASKING, chat_template: MARKED }, ANSWERED).assistant_masks],
  "mask.preconditions": (tokenizer) =>
    [{ tokenize: false }, { return_dict: false }, { continue_final_message: true }]
      .map((clash) => applied(tokenizer, { ...MASKING, ...clash }, ANSWERED)),
};
