/** What each field of tokenizer.json may hold. Without these checks, a wrong field would give wrong IDs and no error. */
import {
  BOOLEAN,
  checkValue,
  integerFrom,
  isRecord,
  OBJECT,
  oneOf,
  type Rule,
  TEXT,
} from "../host/options.ts";
import type { Definition, Pattern } from "./definition.ts";
import { JOINS } from "./pretokenize.ts";
import { compile } from "./stage.ts";
import { LARGEST_ID } from "./tables.ts";

/** Throws unless the value fits. `place` is its path in the file, such as `post_processor.single[0]`. */
type Check = (place: string, value: unknown) => void;
type FieldChecks = Record<string, Check>;

const LIST: Rule = { accepts: Array.isArray, remedy: "a list" };

function is(rule: Rule): Check {
  return (place, value) => checkValue(place, value, rule);
}

function optional(check: Check): Check {
  return (place, value) => value === undefined ? undefined : check(place, value);
}

function nullable(check: Check): Check {
  return (place, value) => value == null ? undefined : check(place, value);
}

function listOf(check: Check): Check {
  return (place, list) => {
    checkValue(place, list, LIST);
    (list as unknown[]).forEach((item, i) => check(`${place}[${i}]`, item));
  };
}

function pairOf(first: Check, second: Check): Check {
  return (place, pair) => {
    checkValue(place, pair, LIST);
    first(`${place}[0]`, (pair as unknown[])[0]);
    second(`${place}[1]`, (pair as unknown[])[1]);
  };
}

function object(fields: FieldChecks): Check {
  return (place, value) => {
    checkValue(place, value, OBJECT);
    for (const name in fields) fields[name](`${place}.${name}`, (value as Record<string, unknown>)[name]);
  };
}

function valuesOf(check: Check): Check {
  return (place, value) => {
    checkValue(place, value, OBJECT);
    for (const [key, item] of Object.entries(value as object)) {
      check(`${place}[${JSON.stringify(key)}]`, item);
    }
  };
}

/** A stage, or a `Sequence` of them under `listName`. A type that tokenwalk lacks is refused when it is built. */
function stage(listName: string, types: Record<string, FieldChecks>): Check {
  return function check(place, part) {
    object({ type: text })(place, part);
    const { type } = part as { type: string };
    object(type === "Sequence" ? { [listName]: listOf(check) } : types[type] ?? {})(place, part);
  };
}

function compiles(pattern: unknown): boolean {
  try {
    return isRecord(pattern) && TEXT.accepts(pattern.Regex ?? pattern.String) &&
      !!compile(pattern as Pattern);
  } catch {
    return false;
  }
}

const text = is(TEXT);
const flag = optional(is(BOOLEAN));
const count = is(integerFrom(0));
const id = is({
  accepts: (value) => integerFrom(0).accepts(value) && (value as number) <= LARGEST_ID,
  remedy: `a token ID, a whole number up to ${LARGEST_ID}`,
});
const character = is({
  accepts: (value) => typeof value === "string" && /^.$/su.test(value),
  remedy: "one character",
});
const pattern = is({ accepts: compiles, remedy: '{"String": …} or {"Regex": …} with a valid expression' });
const behavior = is(oneOf(...Object.keys(JOINS)));
const direction = is(oneOf("Left", "Right"));

const ADDED_TOKEN = {
  content: text,
  special: flag,
  normalized: flag,
  single_word: flag,
  lstrip: flag,
  rstrip: flag,
};
const REPLACE = { pattern, content: text };
const BYTE_LEVEL = { add_prefix_space: flag, trim_offsets: flag, use_regex: flag };
const METASPACE = {
  replacement: character,
  prepend_scheme: optional(is(oneOf("always", "first", "never"))),
  add_prefix_space: nullable(flag),
  split: nullable(flag),
};
const CLS_AND_SEP = { cls: pairOf(text, id), sep: pairOf(text, id) };

const templateSlot: Check = (place, slot) => {
  const isText = isRecord(slot) && "Sequence" in slot;
  if (isText) object({ Sequence: object({ id: is(oneOf("A", "B")), type_id: count }) })(place, slot);
  else object({ SpecialToken: object({ id: text, type_id: count }) })(place, slot);
};

const FILE: FieldChecks = {
  added_tokens: listOf(object({ id, ...ADDED_TOKEN })),
  padding: nullable(object({ direction, pad_token: text })),
  truncation: nullable(object({ direction: optional(direction) })),
  normalizer: nullable(stage("normalizers", {
    Prepend: { prepend: text },
    Replace: REPLACE,
    Strip: { strip_left: flag, strip_right: flag },
    BertNormalizer: {
      clean_text: flag,
      handle_chinese_chars: flag,
      lowercase: flag,
      strip_accents: nullable(flag),
    },
    Precompiled: { precompiled_charsmap: nullable(text) },
  })),
  pre_tokenizer: nullable(stage("pretokenizers", {
    Split: { pattern, behavior, invert: flag },
    Digits: { individual_digits: flag },
    Punctuation: { behavior: optional(behavior) },
    CharDelimiterSplit: { delimiter: character },
    FixedLength: { length: optional(is(integerFrom(1))) },
    ByteLevel: BYTE_LEVEL,
    Metaspace: METASPACE,
  })),
  post_processor: nullable(stage("processors", {
    ByteLevel: BYTE_LEVEL,
    TemplateProcessing: {
      single: listOf(templateSlot),
      pair: listOf(templateSlot),
      special_tokens: valuesOf(object({ ids: listOf(id) })),
    },
    BertProcessing: CLS_AND_SEP,
    RobertaProcessing: { ...CLS_AND_SEP, ...BYTE_LEVEL },
  })),
  decoder: nullable(stage("decoders", {
    Replace: REPLACE,
    Metaspace: METASPACE,
    Strip: { content: character, start: count, stop: count },
    WordPiece: { prefix: text, cleanup: flag },
    BPEDecoder: { suffix: text },
    CTC: { pad_token: text, word_delimiter_token: text, cleanup: flag },
  })),
  model: stage("models", {
    BPE: {
      unk_token: nullable(text),
      continuing_subword_prefix: nullable(text),
      end_of_word_suffix: nullable(text),
      fuse_unk: nullable(flag),
      byte_fallback: nullable(flag),
      ignore_merges: nullable(flag),
    },
    WordPiece: {
      unk_token: text,
      continuing_subword_prefix: text,
      max_input_chars_per_word: optional(count),
    },
    WordLevel: { unk_token: text },
    Unigram: {
      vocab: listOf(pairOf(text, is({ accepts: Number.isFinite, remedy: "a score" }))),
      unk_id: nullable(id),
      byte_fallback: flag,
    },
  }),
};

export function checkDefinition(definition: Definition): void {
  for (const [name, check] of Object.entries(FILE)) check(name, definition[name as keyof Definition]);
}

/** tokenizer_config.json's `added_tokens_decoder`, and added_tokens.json. */
export const checkTokensById: Check = nullable(valuesOf(object(ADDED_TOKEN)));
export const checkIdsByToken: Check = valuesOf(id);
