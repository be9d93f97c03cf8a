/** Converts a GGUF header to the tokenizer files that give llama.cpp's IDs. */
import { quote, warn } from "../../host/options.ts";
import type { Part, Stages } from "../definition.ts";
import type { Metadata } from "./header.ts";
import { PRETOKENIZERS } from "./pretokenizers.ts";

/** The values of `tokenizer.ggml.token_type` that are found in the text before the model sees it. */
const [UNKNOWN, CONTROL, USER_DEFINED] = [2, 3, 4];

/** llama.cpp treats these as control tokens that end generation, whatever type the file gives them. */
const STOPS = [
  ...["eot_id", "eom_id", "im_end", "end", "return", "call", "endoftext", "end_of_text"].map((name) =>
    `<|${name}|>`
  ),
  ...["<end_of_turn>", "<EOT>", "[EOT]", "[EOS]", "<｜end▁of▁sentence｜>"],
];

/** A token's role in tokenizer_config.json, and its key in the header. */
const ROLES = { bos_token: "bos", eos_token: "eos", unk_token: "unknown", pad_token: "padding" };

interface ConvertedStages extends Omit<Stages, "added_tokens" | "post_processor"> {
  addsBos?: boolean;
}

/**
 * SentencePiece joins the neighbours that make the token with the best score, so every way to cut a token in two is
 * a merge. Among equal scores it joins the leftmost, which in a run of spaces is the pair with the longest left half.
 */
function sentencePiece(metadata: Metadata, tokens: string[], ids: Map<string, number>): ConvertedStages {
  const scores = metadata["tokenizer.ggml.scores"] as number[] | undefined ?? [];
  const merges: { pair: [string, string]; score: number }[] = [];
  for (const [token, id] of ids) {
    for (let cut = 1; cut < token.length; cut++) {
      const pair: [string, string] = [token.slice(0, cut), token.slice(cut)];
      if (ids.has(pair[0]) && ids.has(pair[1])) merges.push({ pair, score: scores[id] ?? 0 });
    }
  }
  merges.sort((a, b) => b.score - a.score || b.pair[0].length - a.pair[0].length);
  const prefixed = metadata["tokenizer.ggml.add_space_prefix"] !== false;
  const replace = (from: string, to: string): Part => ({
    type: "Replace",
    pattern: { String: from },
    content: to,
  });
  const normalizers = [...prefixed ? [{ type: "Prepend", prepend: "▁" }] : [], replace(" ", "▁")];
  const strip = prefixed ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : [];
  const unk_token = tokens[Number(metadata["tokenizer.ggml.unknown_token_id"] ?? 0)];
  return {
    normalizer: { type: "Sequence", normalizers },
    pre_tokenizer: null,
    decoder: {
      type: "Sequence",
      decoders: [replace("▁", " "), { type: "ByteFallback" }, { type: "Fuse" }, ...strip],
    },
    model: { type: "BPE", byte_fallback: true, unk_token, merges: merges.map(({ pair }) => pair) },
    addsBos: true,
  };
}

function byteLevel(metadata: Metadata, ids: Map<string, number>): ConvertedStages {
  const name = String(metadata["tokenizer.ggml.pre"] || "default");
  const family = PRETOKENIZERS.get(name);
  if (!family) {
    throw new Error(
      `its pre-tokenizer is ${quote(name)}, and tokenwalk knows ${[...PRETOKENIZERS.keys()].join(", ")}`,
    );
  }
  if (name === "default") {
    warn("This GGUF names no pre-tokenizer, so llama.cpp guesses where to cut. Convert it again.");
  }
  const stored = metadata["tokenizer.ggml.merges"];
  if (!Array.isArray(stored)) throw new Error("it has no tokenizer.ggml.merges");
  const merges = stored.map((
    merge: string,
  ) => [merge.slice(0, merge.indexOf(" ", 1)), merge.slice(merge.indexOf(" ", 1) + 1)])
    .filter(([left, right]) => ids.has(left) && ids.has(right) && ids.has(left + right));
  const splits = family.patterns.map((Regex) => ({
    type: "Split",
    pattern: { Regex },
    behavior: "Isolated",
    invert: false,
  }));
  const bytes = { type: "ByteLevel", add_prefix_space: false, trim_offsets: false, use_regex: false };
  return {
    normalizer: null,
    pre_tokenizer: { type: "Sequence", pretokenizers: [...splits, bytes] },
    decoder: bytes,
    model: { type: "BPE", ignore_merges: family.ignore_merges ?? false, merges },
    addsBos: family.addsBos,
  };
}

function framing(bos: [string, number][], eos: [string, number][]): Part {
  const around = (id: string) => [
    ...bos.map(([token]) => ({ SpecialToken: { id: token, type_id: 0 } })),
    { Sequence: { id, type_id: 0 } },
    ...eos.map(([token]) => ({ SpecialToken: { id: token, type_id: 0 } })),
  ];
  const special = [...bos, ...eos].map(([token, id]) => [token, { id: token, ids: [id], tokens: [token] }]);
  const special_tokens = Object.fromEntries(special);
  return {
    type: "TemplateProcessing",
    single: around("A"),
    pair: [...around("A"), ...around("B")],
    special_tokens,
  };
}

function addedTokens(metadata: Metadata, ids: Map<string, number>): Stages["added_tokens"] {
  const types = metadata["tokenizer.ggml.token_type"] as number[] | undefined ?? [];
  // GGUF has no flag for a token that absorbs the whitespace after it, so llama.cpp decides by the model's name.
  const swallows = /phi-?3/i.test(String(metadata["general.name"]));
  return [...ids].flatMap(([content, id]) => {
    const special = types[id] === CONTROL || types[id] === UNKNOWN || STOPS.includes(content);
    if (!special && types[id] !== USER_DEFINED) return [];
    const rstrip = swallows && !["<unk>", "<s>", "<|endoftext|>"].includes(content);
    return { id, content, special, normalized: false, single_word: false, lstrip: false, rstrip };
  });
}

function templatesOf(metadata: Metadata): Record<string, unknown> | unknown {
  const named = Object.entries(metadata).filter(([key]) => key.startsWith("tokenizer.chat_template."))
    .map(([key, source]) => [key.slice("tokenizer.chat_template.".length), source]);
  const usual = metadata["tokenizer.chat_template"];
  return named.length
    ? { ...usual !== undefined && { default: usual }, ...Object.fromEntries(named) }
    : usual;
}

/** The content of each file, by its name. */
export function toTokenizerFiles(metadata: Metadata): Record<string, object> {
  const kind = metadata["tokenizer.ggml.model"];
  const tokens = metadata["tokenizer.ggml.tokens"] as string[];
  if (!Array.isArray(tokens)) {
    throw new Error(
      "it holds no vocabulary. Give the model itself (its first part), not an adapter or a projector",
    );
  }
  if (kind !== "llama" && kind !== "gpt2") {
    throw new Error(
      `its tokenizer is ${quote(kind)}, and tokenwalk reads "llama" (SentencePiece) and "gpt2" (BPE)`,
    );
  }
  const ids = new Map(tokens.map((token, id) => [token || `[EMPTY_${id}]`, id]));
  const { addsBos, model, ...stages } = kind === "llama"
    ? sentencePiece(metadata, tokens, ids)
    : byteLevel(metadata, ids);

  const defaults: Metadata = kind === "llama" ? { unknown: 0, bos: 1, eos: 2 } : {};
  const idOf = (role: string) => Number(metadata[`tokenizer.ggml.${role}_token_id`] ?? defaults[role]);
  const framed = (role: string, byDefault = false): [string, number][] =>
    (metadata[`tokenizer.ggml.add_${role}_token`] ?? byDefault) && tokens[idOf(role)]
      ? [[tokens[idOf(role)], idOf(role)]]
      : [];
  // gpt-oss ends each part of a reply with <|end|>, and the whole with <|return|>.
  const usualStops = STOPS.filter((token) => token !== "<|end|>" || !ids.has("<|return|>")).map((token) =>
    ids.get(token)
  );
  const stops = [...["eos", "eot", "eom"].map(idOf), ...usualStops].filter(Number.isInteger);
  return {
    "tokenizer.json": {
      version: "1.0",
      added_tokens: addedTokens(metadata, ids),
      ...stages,
      post_processor: framing(framed("bos", addsBos), framed("eos")),
      model: { ...model, vocab: Object.fromEntries(ids) },
    },
    "tokenizer_config.json": {
      tokenizer_class: "PreTrainedTokenizerFast",
      ...Object.fromEntries(Object.entries(ROLES).map(([role, key]) => [role, tokens[idOf(key)]])),
      model_max_length: Number(metadata[`${metadata["general.architecture"]}.context_length`]) || undefined,
      chat_template: templatesOf(metadata),
    },
    "generation_config.json": { eos_token_id: [...new Set(stops)] },
  };
}
