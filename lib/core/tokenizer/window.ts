/** The context window: how many tokens a model can read. A tokenizer's `model_max_length` often says more. */
import { isRecord } from "../host/options.ts";
import { type Config, NO_LIMIT, type Tokenizer } from "./tokenizer.ts";

/** Model families have different names for it in config.json. */
const WINDOW_FIELDS = [
  "max_position_embeddings",
  "n_positions",
  "max_seq_len",
  "max_sequence_length",
  "seq_length",
];

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) > 0;

/** The window that a model's config.json states, if it does. */
export function windowInConfig(config: Config): number | null {
  // A model that also reads images keeps the settings of its language model apart.
  if (isRecord(config.text_config)) return windowInConfig(config.text_config);
  const stated = WINDOW_FIELDS.map((name) => config[name]).find(isCount);
  if (stated === undefined) return null;
  // YaRN is often turned on by adding its factor to the file, and leaving the stated window as it was.
  const rope = config.rope_scaling ?? config.rope_parameters;
  if (!isRecord(rope) || (rope.rope_type ?? rope.type) !== "yarn") return Number(stated);
  const extended = Number(rope.original_max_position_embeddings ?? stated) * Number(rope.factor);
  return Math.max(Number(stated), Math.floor(extended) || 0);
}

/** The smaller of config.json's window and the tokenizer's `model_max_length`. Null if neither is stated. */
export function contextWindow({ model_window, model_max_length }: Tokenizer): number | null {
  const window = Math.min(model_window ?? NO_LIMIT, model_max_length || NO_LIMIT);
  return isCount(window) ? window : null;
}
