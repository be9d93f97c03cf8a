/** The defaults of Python's tokenizer classes. They matter where the files name no special tokens, as GPT-2's do. */

const END = "<|endoftext|>";
const SENTENCEPIECE = { bos_token: "<s>", eos_token: "</s>", unk_token: "<unk>" };
const BERT = {
  unk_token: "[UNK]",
  sep_token: "[SEP]",
  pad_token: "[PAD]",
  cls_token: "[CLS]",
  mask_token: "[MASK]",
  model_input_names: ["input_ids", "token_type_ids", "attention_mask"],
};

const ROBERTA = {
  ...SENTENCEPIECE,
  sep_token: "</s>",
  pad_token: "<pad>",
  cls_token: "<s>",
  mask_token: "<mask>",
};

const CLASSES: Record<string, Record<string, unknown>> = {
  GPT2: { bos_token: END, eos_token: END, unk_token: END },
  CodeGen: { bos_token: END, eos_token: END, unk_token: END },
  GPTNeoX: { bos_token: END, eos_token: END, unk_token: END, pad_token: "<|padding|>" },
  Qwen2: { eos_token: END, unk_token: END, pad_token: END },
  Qwen3_5: { eos_token: END, unk_token: END, pad_token: END },
  Llama: { ...SENTENCEPIECE, padding_side: "left" },
  CodeLlama: { ...SENTENCEPIECE, padding_side: "left" },
  Cohere: {
    bos_token: "<BOS_TOKEN>",
    eos_token: "<|END_OF_TURN_TOKEN|>",
    unk_token: "<UNK>",
    sep_token: "<SEP>",
    pad_token: "<PAD>",
    cls_token: "<CLS>",
    mask_token: "<MASK_TOKEN>",
    padding_side: "left",
  },
  Gemma: {
    bos_token: "<bos>",
    eos_token: "<eos>",
    unk_token: "<unk>",
    pad_token: "<pad>",
    mask_token: "<mask>",
    padding_side: "left",
  },
  T5: { eos_token: "</s>", unk_token: "<unk>", pad_token: "<pad>" },
  Bert: BERT,
  DistilBert: BERT,
  Roberta: ROBERTA,
  XLMRoberta: ROBERTA,
};

/** The settings for a `tokenizer_class`, or else for the `model_type` of config.json. */
export function classDefaults(name: unknown): Record<string, unknown> {
  const bare = String(name).replace(/Tokenizer(Fast)?$/, "").toLowerCase();
  const known = Object.keys(CLASSES).find((key) => key.toLowerCase() === bare);
  return known ? { tokenizer_class: `${known}Tokenizer`, ...CLASSES[known] } : {};
}
