/** The tokenizer classes of Python that tokenwalk knows, and the stages that each builds in place of the file's. */
import { checkValue } from "../host/options.ts";
import { type AddedToken, type Part, type Stages, unfold } from "./definition.ts";
import { framing } from "./frame.ts";
import { type Config, contentOf } from "./tokenizer.ts";

/** The class that takes every stage from tokenizer.json. `TokenizersBackend` is its new name. */
export const PLAIN_CLASS = "PreTrainedTokenizerFast";

interface TokenizerClass {
  /** The type of model that it expects. The plain class takes any. */
  model?: "BPE" | "Unigram" | "WordPiece";
  /** Settings that only Python's variant has, unless the config states them. */
  defaults?(stated: Config): Config;
  /** `file` has the file's stages, with Python's added tokens. */
  stages(config: Config, file: Stages): Partial<Stages>;
}

const NFC = { type: "NFC" };
const FALLBACK_BPE = { type: "BPE", fuse_unk: true, byte_fallback: true };
export const SPACE_MARKS_DECODER: Part[] = [
  { type: "Replace", pattern: { String: "▁" }, content: " " },
  { type: "ByteFallback" },
  { type: "Fuse" },
];

function byteLevel({ add_prefix_space }: Config, use_regex = true): Part {
  return { type: "ByteLevel", add_prefix_space: Boolean(add_prefix_space), trim_offsets: true, use_regex };
}

export function byteLevelBpe(normalizer: Part | null, ...pretokenizers: Part[]): Partial<Stages> {
  const pre_tokenizer = { type: "Sequence", pretokenizers };
  return {
    normalizer,
    pre_tokenizer,
    decoder: byteLevel({ add_prefix_space: true }),
    model: { type: "BPE" },
  };
}

/** The pre-tokenizers of Qwen2. Llama 3 takes up to three digits, and Qwen3.5 keeps `marks` with their letters. */
export function wordPattern(config: Config, { digits = "", marks = "" }): Part[] {
  const letter = marks ? String.raw`[\p{L}${marks}]` : String.raw`\p{L}`;
  const Regex = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?${letter}+|\p{N}${digits}|` +
    String.raw` ?[^\s\p{L}${marks}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  return [
    { type: "Split", pattern: { Regex }, behavior: "Isolated", invert: false },
    byteLevel(config, false),
  ];
}

/** The `▁` goes before the whole text, or with `legacy` also after every added token. */
function llama({ add_prefix_space, legacy }: Config): Partial<Stages> {
  const prefixed = add_prefix_space !== false;
  const where = legacy ? "always" : "first";
  const strip = prefixed ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : [];
  return {
    normalizer: null,
    pre_tokenizer: {
      type: "Metaspace",
      replacement: "▁",
      prepend_scheme: prefixed ? where : "never",
      split: false,
    },
    decoder: { type: "Sequence", decoders: [...SPACE_MARKS_DECODER, ...strip] },
    model: FALLBACK_BPE,
  };
}

/** T5 and XLM-RoBERTa keep only SentencePiece's own normalizer, and drop all whitespace between words. */
function unigram(file: Stages, unk_id: number, prefixed: boolean): Partial<Stages> {
  const marks = {
    type: "Metaspace",
    replacement: "▁",
    prepend_scheme: prefixed ? "always" : "never",
    split: true,
  };
  return {
    normalizer: unfold(file.normalizer).find(({ type }) => type === "Precompiled") ?? null,
    pre_tokenizer: { type: "Sequence", pretokenizers: [{ type: "WhitespaceSplit" }, marks] },
    decoder: marks,
    model: { ...file.model, unk_id, byte_fallback: false },
  };
}

/** The placeholders that T5 was trained to fill. */
export function extraIds({ extra_ids = 100 }: Config): string[] {
  checkValue("extra_ids in tokenizer_config.json", extra_ids, {
    accepts: (count) => Number.isInteger(count) && Number(count) >= 0 && Number(count) <= 65536,
    remedy: "a whole number from 0 to 65536",
  });
  return Array.from({ length: Number(extra_ids) }, (_, i) => `<extra_id_${i}>`);
}

function tokenFor(role: string, config: Config, { added_tokens }: Stages): AddedToken | undefined {
  return added_tokens.find(({ content }) => content === contentOf(config[role]));
}

/** The settings of a post-processor that puts the tokens of these two roles around a text. */
function clsAndSep(config: Config, file: Stages, roles = ["cls_token", "sep_token"]): object {
  const [cls, sep] = roles.map((role) => {
    const token = tokenFor(role, config, file);
    if (!token) throw new Error(`its class needs a ${role}, and tokenizer_config.json names none`);
    return [token.content, token.id];
  });
  return { cls, sep };
}

/** The post-processor that `add_bos_token` and `add_eos_token` ask for. */
export function bosAndEos(config: Config, file: Stages): Part {
  const token = (role: string) => config[`add_${role}`] ? tokenFor(role, config, file) : undefined;
  return framing(token("bos_token"), token("eos_token"), 1);
}

const bpe = (stages: TokenizerClass["stages"]): TokenizerClass => ({ model: "BPE", stages });
const GPT2 = bpe((config) => byteLevelBpe(null, byteLevel(config)));

const BERT: TokenizerClass = {
  model: "WordPiece",
  stages: (config, file) => ({
    normalizer: {
      type: "BertNormalizer",
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase: config.do_lower_case ?? true,
    },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", ...clsAndSep(config, file) },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
    model: {
      type: "WordPiece",
      unk_token: contentOf(config.unk_token),
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
    },
  }),
};

export const CLASSES: Record<string, TokenizerClass> = {
  [PLAIN_CLASS]: { stages: () => ({}) },
  LlamaTokenizer: bpe(llama),
  CodeLlamaTokenizer: {
    model: "BPE",
    defaults: () => ({
      add_bos_token: true,
      prefix_token: "▁<PRE>",
      middle_token: "▁<MID>",
      suffix_token: "▁<SUF>",
      eot_token: "▁<EOT>",
      fill_token: "<FILL_ME>",
    }),
    stages: (config, file) => ({
      ...llama({ ...config, legacy: false }),
      post_processor: bosAndEos(config, file),
      decoder: llama({}).decoder,
      model: { ...FALLBACK_BPE, unk_token: contentOf(config.unk_token) },
    }),
  },
  Qwen2Tokenizer: bpe((config) => byteLevelBpe(NFC, ...wordPattern(config, {}))),
  Qwen3_5Tokenizer: bpe((config) => byteLevelBpe(NFC, ...wordPattern(config, { marks: String.raw`\p{M}` }))),
  GPT2Tokenizer: GPT2,
  CodeGenTokenizer: GPT2,
  GPTNeoXTokenizer: bpe((config) => ({ ...byteLevelBpe(NFC, byteLevel(config)), post_processor: null })),
  CohereTokenizer: bpe((config) =>
    byteLevelBpe(NFC, { type: "Digits", individual_digits: true }, byteLevel(config))
  ),
  GemmaTokenizer: bpe((config) => ({
    normalizer: { type: "Replace", pattern: { String: " " }, content: "▁" },
    pre_tokenizer: { type: "Split", pattern: { String: " " }, behavior: "MergedWithPrevious", invert: false },
    decoder: { type: "Sequence", decoders: SPACE_MARKS_DECODER },
    model: { ...FALLBACK_BPE, unk_token: contentOf(config.unk_token) },
  })),
  RobertaTokenizer: bpe((config, file) => ({
    ...GPT2.stages(config, file),
    post_processor: {
      type: "RobertaProcessing",
      ...clsAndSep(config, file),
      trim_offsets: config.trim_offsets ?? true,
      add_prefix_space: Boolean(config.add_prefix_space),
    },
  })),
  BertTokenizer: BERT,
  DistilBertTokenizer: BERT,
  T5Tokenizer: {
    model: "Unigram",
    defaults: (stated) => ({ additional_special_tokens: extraIds(stated) }),
    stages: (config, file) => ({
      ...unigram(file, 2, true),
      post_processor: framing(undefined, tokenFor("eos_token", config, file), 0),
    }),
  },
  XLMRobertaTokenizer: {
    model: "Unigram",
    stages: (config, file) => ({
      ...unigram(file, 3, config.add_prefix_space !== false),
      post_processor: {
        type: "RobertaProcessing",
        ...clsAndSep(config, file, ["bos_token", "eos_token"]),
        trim_offsets: false,
        add_prefix_space: false,
      },
    }),
  },
};
