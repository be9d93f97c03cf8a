// Small tokenizers with the stages of the model families that cannot be downloaded here, and every other setting.
import { definitionOf } from "./support.ts";

const split = (Regex, behavior = "Isolated", invert = false) => ({
  type: "Split",
  pattern: { Regex },
  behavior,
  invert,
});
const bytes = (settings = {}) => ({
  type: "ByteLevel",
  add_prefix_space: false,
  trim_offsets: true,
  use_regex: false,
  ...settings,
});
const splits = (...pretokenizers) => ({ pre_tokenizer: { type: "Sequence", pretokenizers } });
const normalizers = (...normalizers) => ({ normalizer: { type: "Sequence", normalizers } });
const SPACE_MARK = { type: "Replace", pattern: { String: " " }, content: "▁" };

function variant(base, changes = {}, model = {}) {
  const definition = definitionOf(base);
  return { ...definition, ...changes, model: { ...definition.model, ...model } };
}

function metaspace(prepend_scheme, split, changes = {}) {
  const stage = { type: "Metaspace", replacement: "▁", prepend_scheme, split };
  return variant("sentencepiece", {
    normalizer: null,
    pre_tokenizer: stage,
    ...split && { decoder: stage },
    ...changes,
  });
}

/** Adds tokens with each kind of flag. */
function withAdded(definition) {
  const flags = {
    "<left>": { lstrip: true },
    "<right>": { rstrip: true, special: true },
    "<both>": { lstrip: true, rstrip: true, normalized: true },
    "knotty": { single_word: true },
    "Wave": { normalized: true },
    "<left>>": {},
    "\t\t": {},
  };
  const off = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: false };
  const size = Object.keys(definition.model.vocab).length;
  const added = Object.entries(flags).map(([content, on], i) => ({ id: size + i, content, ...off, ...on }));
  return { ...definition, added_tokens: [...definition.added_tokens, ...added] };
}

const CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const [UPPER, LOWER] = [String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`];
const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
const REST = String.raw`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** A vocabulary in which the pieces inside a word, and at its end, are marked. */
function marked() {
  const tokens = [
    "<unk>",
    ..."thea".split("").flatMap((c) => [c, `##${c}`, `${c}</w>`, `##${c}</w>`]),
    "th",
    "the</w>",
  ];
  return variant("sentencepiece", {
    added_tokens: [],
    normalizer: null,
    post_processor: null,
    pre_tokenizer: { type: "Whitespace" },
    decoder: { type: "BPEDecoder", suffix: "</w>" },
  }, {
    vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
    merges: [["t", "##h"], ["th", "##e</w>"]],
    continuing_subword_prefix: "##",
    end_of_word_suffix: "</w>",
    byte_fallback: false,
  });
}

function unigram(byte_fallback) {
  const definition = metaspace("always", true);
  const byId = Object.entries(definition.model.vocab).sort((a, b) => a[1] - b[1]);
  const vocab = byId.map(([token, id]) => [token, -3 - Math.sqrt(id + 2) % 1]);
  return { ...definition, model: { type: "Unigram", unk_id: 0, vocab, byte_fallback } };
}

export const VARIANTS = {
  "SentencePiece with Prepend and Replace": () => withAdded(variant("sentencepiece")),
  "SentencePiece with Metaspace at the first piece": () => withAdded(metaspace("first", false)),
  "SentencePiece with Metaspace at every piece, split": () => withAdded(metaspace("always", true)),
  "SentencePiece with no prefix": () => metaspace("never", true),
  "Metaspace after Strip": () =>
    metaspace("first", false, normalizers({ type: "Strip", strip_left: true, strip_right: true })),
  "Gemma's stages": () =>
    variant("sentencepiece", {
      normalizer: SPACE_MARK,
      pre_tokenizer: {
        type: "Split",
        pattern: { String: " " },
        behavior: "MergedWithPrevious",
        invert: false,
      },
    }),
  "fused unknown characters": () => variant("sentencepiece", {}, { byte_fallback: false }),
  "unknown characters one by one": () =>
    variant("sentencepiece", {}, { byte_fallback: false, fuse_unk: false }),
  "marked word pieces": marked,
  "RoBERTa's stages": () => withAdded(variant("bytelevel")),
  "a prefix space and trimmed offsets": () => {
    const stage = bytes({ add_prefix_space: true, use_regex: true });
    return withAdded(variant("bytelevel", { pre_tokenizer: stage, post_processor: stage }));
  },
  "Llama 3's stages": () => {
    const { model } = definitionOf("bytelevel");
    const processors = [bytes({ trim_offsets: false }), definitionOf("sentencepiece").post_processor];
    return variant("bytelevel", {
      ...splits(split(String.raw`${CONTRACTION}|${LEAD}\p{L}+|${REST}`), bytes()),
      post_processor: { type: "Sequence", processors },
    }, { ignore_merges: true, merges: model.merges.slice(0, 20) });
  },
  "o200k's pattern": () => {
    const words = `${LEAD}${UPPER}*${LOWER}+${CONTRACTION}?|${LEAD}${UPPER}+${LOWER}*${CONTRACTION}?`;
    return variant("bytelevel", splits(split(`${words}|${REST}`, "Removed", true), bytes()));
  },
  "DeepSeek's several splits": () =>
    variant(
      "bytelevel",
      splits(
        split(String.raw`\p{N}{1,3}`),
        split("[一-龥぀-ゟ゠-ヿ]+"),
        split(
          String
            .raw`[!-/:-@][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s+$|\s+(?!\S)`,
        ),
        bytes(),
      ),
    ),
  "splits after the bytes are spelled": () =>
    variant(
      "bytelevel",
      splits(
        { type: "Punctuation", behavior: "Contiguous" },
        bytes({ use_regex: true }),
        { type: "Digits", individual_digits: false },
        split("[0-9][0-9][0-9]"),
      ),
    ),
  "a pattern that can match nothing": () => variant("bytelevel", splits(split("e*"), bytes())),
  "BERT's stages": () => withAdded(variant("wordpiece")),
  "whole words": () => variant("wordpiece", {}, { type: "WordLevel" }),
  "Unigram": () => unigram(false),
  "Unigram with byte fallback": () => unigram(true),
};

for (const behavior of ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]) {
  for (const invert of [false, true]) {
    VARIANTS[`Split ${behavior}${invert ? ", inverted" : ""}`] = () =>
      variant("bytelevel", splits(split(String.raw`[\se.]`, behavior, invert), bytes()));
  }
}
for (const types of [["NFC"], ["NFD", "StripAccents"], ["NFKC", "Lowercase"], ["NFKD"]]) {
  VARIANTS[types.join(" and ")] = () =>
    withAdded(variant(
      "bytelevel",
      normalizers(
        ...types.map((type) => ({ type })),
        { type: "Replace", pattern: { Regex: " {2,}" }, content: "$&" },
      ),
    ));
}
