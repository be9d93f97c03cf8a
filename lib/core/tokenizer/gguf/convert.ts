/** Converts a GGUF header to the tokenizer files that give llama.cpp's IDs. */
import { quote, warn } from "../../host/options.ts";
import type { Part, Stages } from "../definition.ts";
import { halves } from "../convert/halves.ts";
import { framing } from "../frame.ts";
import { controlTokens } from "./control.ts";
import type { Metadata } from "./header.ts";
import { PRETOKENIZERS } from "./pretokenizers.ts";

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
  const merges = [...ids].flatMap(([token, id]) =>
    halves(token, ids).map((pair) => ({ pair, score: scores[id] ?? 0 }))
  );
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

  const defaults: Metadata = kind === "llama" ? { unknown: 0, bos: 1, eos: 2 } : { bos: 11, eos: 11 };
  const idOf = (role: string) =>
    [metadata[`tokenizer.ggml.${role}_token_id`], defaults[role]].map(Number).find((id) => id in tokens);
  function framed(role: string, byDefault = false) {
    const id = idOf(role);
    const isAdded = metadata[`tokenizer.ggml.add_${role}_token`] ?? byDefault;
    return isAdded && id !== undefined ? { id, content: tokens[id] } : undefined;
  }
  const { added, stops } = controlTokens(metadata, ids, idOf);
  // GGUF has no flag for a token that absorbs the whitespace after it, so llama.cpp decides by the model's name.
  const swallows = /phi-?3/i.test(String(metadata["general.name"]));
  const added_tokens = added.map((token) => {
    const rstrip = swallows && !["<unk>", "<s>", "<|endoftext|>"].includes(token.content);
    return { ...token, normalized: false, single_word: false, lstrip: false, rstrip };
  });
  return {
    "tokenizer.json": {
      version: "1.0",
      added_tokens,
      ...stages,
      post_processor: framing(framed("bos", addsBos), framed("eos"), 0),
      model: { ...model, vocab: Object.fromEntries(ids) },
    },
    "tokenizer_config.json": {
      tokenizer_class: "PreTrainedTokenizerFast",
      ...Object.fromEntries(Object.entries(ROLES).map(([role, key]) => [role, tokens[idOf(key)!]])),
      model_max_length: Number(metadata[`${metadata["general.architecture"]}.context_length`]) || undefined,
      chat_template: templatesOf(metadata),
    },
    "generation_config.json": { eos_token_id: stops },
  };
}
