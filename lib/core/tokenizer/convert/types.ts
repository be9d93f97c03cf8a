/** What the converters of vocabularies take and give. */
import type { AddedToken, NamedToken } from "../definition.ts";
import type { Config } from "../tokenizer.ts";

/** What a conversion needs from the model's other files. */
export interface ConversionInputs {
  python_class: string;
  config: Config;
  /** The added tokens that the config lists. */
  listed: AddedToken[];
  /** tokenizer_config.json's list of extra special tokens, if it has one. */
  extras?: string[];
}

export interface Converted {
  /** A tokenizer.json. */
  file: Uint8Array;
  /** Whether its stages hold, whatever the class. */
  isFinal?: boolean;
  /** Special tokens by role, for a config that names none. */
  defaults?: Config;
  /** Tokens that are added after all others. */
  extraTokens?: NamedToken[];
}
