/**
 * A GGUF file holds only the name of its pre-tokenizer, and llama.cpp has the patterns. These cut where it cuts,
 * which is not always where the model's tokenizer.json does. No BPE text is normalised there.
 */

export interface Pretokenizer {
  /** The patterns apply in order: each one splits the pieces that the previous one made. */
  patterns: string[];
  /** A word that is itself a token is taken whole. */
  ignore_merges?: boolean;
  /** Whether a text gets a BOS, where the file does not say. */
  addsBos?: boolean;
}

const raw = String.raw;
const SPACES = raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const CONTRACTION = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])";
const BEFORE_WORD = raw`[^\r\n\p{L}\p{N}]?`;
const GPT2 = raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const [DIGIT, DIGITS] = [raw`\p{N}`, raw`\p{N}{1,3}`];
/** In llama.cpp, a character range never matches whitespace, even whitespace that lies inside the range. */
const CJK = "(?:(?!\\s)[\u0800-\u9fa5\uac00-\ud7ff])+";

/** GPT-4's pattern, with the two things that model families vary: how many digits form a word, and what a letter is. */
function gpt4(digits: string, letter = raw`\p{L}`): string {
  return raw`${CONTRACTION}|${BEFORE_WORD}[${letter}]+|${digits}| ?[^\s${letter}\p{N}]+[\r\n]*|${SPACES}`;
}

/** These cut before a capital that follows a small letter. llama.cpp tells the cases apart only in ASCII. */
function byCase(digits: string, suffix = ""): string {
  const [upper, lower] = [raw`(?:(?![a-z])\p{L})`, raw`(?:(?![A-Z])\p{L})`];
  const words = `${BEFORE_WORD}${upper}*${lower}+${suffix}|${BEFORE_WORD}${upper}+${lower}*${suffix}`;
  return raw`${words}|${digits}| ?[^\s\p{L}\p{N}]+[\r\n/]*|${SPACES}`;
}

/** The letters that have a case, except some late additions to Unicode and the mathematical alphabets. */
const CASED = "(?:(?![\u10c7-\u10ff\u2d00-\u2d2d\ua790-\ua7ff\uab30-\uab6f\u{16e40}-\u{1dfff}])" +
  raw`[\p{Lu}\p{Ll}\p{Lt}])`;

const FAMILIES: [names: string, Pretokenizer][] = [
  ["gpt-2 phi-2 mpt olmo jais exaone4 granite-docling gigachat mellum trillion", { patterns: [GPT2] }],
  ["starcoder refact smollm command-r codeshell exaone minerva-7b", { patterns: [DIGIT, GPT2] }],
  ["llama3 llama-v3 llama-bpe falcon3 falcon-h1 lfm2", {
    patterns: [gpt4(DIGITS)],
    ignore_merges: true,
    addsBos: true,
  }],
  ["dbrx smaug-bpe chatglm-bpe glm4", { patterns: [gpt4(DIGITS)] }],
  ["qwen2 deepseek-r1-qwen stablelm2 megrez hunyuan solar-open", { patterns: [gpt4(DIGIT)] }],
  ["qwen35", { patterns: [gpt4(DIGIT, raw`\p{L}\p{M}`)] }],
  ["gpt-4o llama4 minimax-m2", { patterns: [byCase(DIGITS, `${CONTRACTION}?`)] }],
  ["tekken", { patterns: [byCase(DIGIT)], ignore_merges: true, addsBos: true }],
  ["deepseek-coder", { patterns: [raw`[\r\n]`, raw`\s?\p{L}+`, raw`\s?\p{P}+`, CJK, DIGIT] }],
  ["deepseek-llm", {
    patterns: [
      raw`[\r\n]`,
      raw`\s?${CASED}+`,
      "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+",
      raw`\s+$`,
      CJK,
      raw`\p{N}+`,
    ],
  }],
  ["deepseek-v3 hunyuan-dense", {
    patterns: [
      DIGITS,
      "[\u4e00-\u9fa5\u3040-\u30ff]+",
      "[!-/:-@\\[-`{-~][A-Za-z]+|" +
      raw`[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|${SPACES}`,
    ],
  }],
  ["falcon", { patterns: ["[\\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}"] }],
  // llama.cpp's default, for a file that names no pre-tokenizer.
  ["default", { patterns: [raw`[\p{P}$+<=>^~|]+`, GPT2, raw`\p{N}+`, "[0-9]{3}"] }],
];

export const PRETOKENIZERS: ReadonlyMap<string, Pretokenizer> = new Map(
  FAMILIES.flatMap(([names, family]) => names.split(" ").map((name) => [name, family] as const)),
);
