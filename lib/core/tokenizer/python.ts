/**
 * How Python's `AutoTokenizer` reads a model's files. It chooses a class, and most classes keep only the
 * vocabulary, the merges and the post-processor of tokenizer.json: the other stages are in their source code.
 */
import { readData } from "../hub/pinned.ts";
import { isRecord, quote } from "../host/options.ts";
import type { AddedToken, NamedToken, Part, Stages } from "./definition.ts";
import { type Config, contentOf, namedTokens, TOKEN_ROLES } from "./tokenizer.ts";

/** The class that takes every stage from tokenizer.json. `TokenizersBackend` is its new name. */
export const PLAIN_CLASS = "PreTrainedTokenizerFast";

/** The tables by which Python chooses a class. */
interface Choices {
  /** The model types that each class is registered for. */
  model_types: Record<string, string[]>;
  /** The model types whose registered class overrules the one that the files name. */
  overruling_types: string[];
  /** Prefixes of the hub IDs that get the plain class, whatever their files say. */
  plain_models: string[];
}

/** `model` is config.json, and `source` the hub ID or the folder. */
export function chooseClass(source: string, config: Config, model: Config): string {
  const type = String(model.model_type);
  const { model_types: classes, overruling_types, plain_models } = readData<Choices>(
    "tokenizer-classes.json",
  );
  const registered = Object.keys(classes).find((name) => classes[name].includes(type));
  const stated = config.tokenizer_class ?? model.tokenizer_class;
  const named = typeof stated === "string" ? currentName(stated) : undefined;
  // Python runs a repository's own tokenizer only if asked to, and then looks at nothing but the class's name.
  const hasOwnCode = isRecord(config.auto_map) ? config.auto_map.AutoTokenizer : config.auto_map;
  if (hasOwnCode) return named ?? registered ?? "the repository's own";
  if (plain_models.some((start) => source.toLowerCase().startsWith(start))) return PLAIN_CLASS;
  const overrules = registered === PLAIN_CLASS ||
    [type, model.model_name].some((name) => overruling_types.includes(name as string));
  return (overrules ? registered ?? named : named ?? registered) ?? PLAIN_CLASS;
}

function currentName(name: string): string {
  const current = name.replace(/Fast$/, "");
  const isPlain = /^(PreTrainedTokenizer|BloomTokenizer|TokenizersBackend|PythonBackend)$/.test(current);
  return isPlain ? PLAIN_CLASS : current;
}

const NFC = { type: "NFC" };
const FALLBACK_BPE = { type: "BPE", fuse_unk: true, byte_fallback: true };
const SPACE_MARKS_DECODER = [
  { type: "Replace", pattern: { String: "▁" }, content: " " },
  { type: "ByteFallback" },
  { type: "Fuse" },
];

function byteLevel({ add_prefix_space }: Config, use_regex = true): Part {
  return { type: "ByteLevel", add_prefix_space: Boolean(add_prefix_space), trim_offsets: true, use_regex };
}

function byteLevelBpe(normalizer: Part | null, ...pretokenizers: Part[]): Partial<Stages> {
  const pre_tokenizer = { type: "Sequence", pretokenizers };
  return {
    normalizer,
    pre_tokenizer,
    decoder: byteLevel({ add_prefix_space: true }),
    model: { type: "BPE" },
  };
}

/** Qwen3.5 differs from Qwen2 in keeping combining marks with their letters. */
function qwen(config: Config, letter: string, notLetter: string): Partial<Stages> {
  const Regex = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?${letter}+|\p{N}|` +
    String.raw` ?[^\s${notLetter}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  const words = { type: "Split", pattern: { Regex }, behavior: "Isolated", invert: false };
  return byteLevelBpe(NFC, words, byteLevel(config, false));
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

/** The stages that each class builds in place of the file's. */
const CLASSES: Record<string, (config: Config) => Partial<Stages>> = {
  [PLAIN_CLASS]: () => ({}),
  LlamaTokenizer: llama,
  Qwen2Tokenizer: (config) => qwen(config, String.raw`\p{L}`, String.raw`\p{L}`),
  Qwen3_5Tokenizer: (config) => qwen(config, String.raw`[\p{L}\p{M}]`, String.raw`\p{L}\p{M}`),
  GPT2Tokenizer: (config) => byteLevelBpe(null, byteLevel(config)),
  GPTNeoXTokenizer: (config) => ({ ...byteLevelBpe(NFC, byteLevel(config)), post_processor: null }),
  CohereTokenizer: (config) =>
    byteLevelBpe(NFC, { type: "Digits", individual_digits: true }, byteLevel(config)),
  GemmaTokenizer: (config) => ({
    normalizer: { type: "Replace", pattern: { String: " " }, content: "▁" },
    pre_tokenizer: { type: "Split", pattern: { String: " " }, behavior: "MergedWithPrevious", invert: false },
    decoder: { type: "Sequence", decoders: SPACE_MARKS_DECODER },
    model: { ...FALLBACK_BPE, unk_token: contentOf(config.unk_token) },
  }),
};

/** Why Python's variant is not known, or nothing if it is known. */
export function whyUnknown(name: string, file: Stages, config: Config, model: Config): string | undefined {
  if (!Object.hasOwn(CLASSES, name)) {
    return `Python reads it with the class ${quote(name)}, and tokenwalk knows ${
      Object.keys(CLASSES).join(", ")
    }`;
  }
  if (name !== PLAIN_CLASS && file.model.type !== "BPE") {
    return `Python's ${name} expects BPE, and tokenizer.json has ${file.model.type}`;
  }
  if (config.fix_mistral_regex && !(parseInt(String(model.transformers_version)) >= 5)) {
    return "whether Python obeys its fix_mistral_regex depends on the model's tags on the hub";
  }
}

export function rebuiltStages(name: string, config: Config): Partial<Stages> {
  return CLASSES[name](config);
}

/** The special tokens that a config names, each with the flags that it is given there. */
export function specialTokensIn(config: Config): NamedToken[] {
  const own = Object.entries(namedTokens(config)).filter(([role]) => !TOKEN_ROLES.includes(role as never));
  const lists = [config.extra_special_tokens, config.additional_special_tokens].filter(Array.isArray);
  return [...TOKEN_ROLES.map((role) => config[role]), ...own.map(([, content]) => content), ...lists.flat()]
    .filter((token) => contentOf(token))
    .map((token) => ({ ...isRecord(token) ? token : {}, content: contentOf(token)!, special: true }));
}

/**
 * The added tokens, in the order in which Python numbers them. The config's flags win over the file's, and a
 * class that rebuilds its stages drops the tokens that the config does not list.
 */
export function addedTokens(
  name: string,
  file: AddedToken[],
  listed: AddedToken[],
  config: Config,
): NamedToken[] {
  const tokens = new Map<string, NamedToken>();
  function add({ content, special = false, normalized = !special, single_word, lstrip, rstrip }: NamedToken) {
    special ||= tokens.get(content)?.special ?? false;
    tokens.set(content, { content, special, normalized, single_word, lstrip, rstrip });
  }
  if (name === PLAIN_CLASS) file.forEach(add);
  const byId = config.added_tokens_decoder ? listed : [...listed, ...file];
  const roles = TOKEN_ROLES.map((role) => contentOf(config[role]));
  for (const token of [...byId].sort((a, b) => a.id - b.id)) {
    const isNew = !tokens.has(token.content);
    add(
      isNew && roles.includes(token.content)
        ? { normalized: !token.special, ...token, special: true }
        : token,
    );
  }
  for (const token of specialTokensIn(config)) {
    if (name === "Qwen2Tokenizer") add({ content: token.content, special: true });
    else if (!tokens.has(token.content)) add(token);
  }
  return [...tokens.values()];
}
