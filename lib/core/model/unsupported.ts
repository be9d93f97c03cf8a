/** Python's generation options that change the result, and that tokenwalk does not implement. */
import { quote, type Rule } from "../host/options.ts";

/** Each option, with the value at which it does nothing. */
const ALWAYS = {
  num_beams: 1,
  min_length: 0,
  max_time: null,
  encoder_no_repeat_ngram_size: 0,
  encoder_repetition_penalty: 1,
  force_words_ids: null,
  constraints: null,
  sequence_bias: null,
  begin_suppress_tokens: null,
  forced_bos_token_id: null,
  forced_eos_token_id: null,
  exponential_decay_length_penalty: null,
  renormalize_logits: false,
  remove_invalid_values: false,
  token_healing: false,
  guidance_scale: 1,
  penalty_alpha: 0,
  dola_layers: null,
  watermarking_config: null,
} as const;

/** These change only sampling. */
const IN_SAMPLING = { top_h: null, typical_p: 1, epsilon_cutoff: 0, eta_cutoff: 0 } as const;

const NEUTRAL_VALUES = { ...ALWAYS, ...IN_SAMPLING };
type Name = keyof typeof NEUTRAL_VALUES;

/** A caller can only turn these off, as `num_beams: 1` does. That overrides a model's generation_config.json. */
export type UnsupportedOptions = { -readonly [N in Name]?: typeof NEUTRAL_VALUES[N] | null };

function isOff(name: Name, value: unknown): boolean {
  return value == null || value === NEUTRAL_VALUES[name] || (Array.isArray(value) && value.length === 0);
}

export const UNSUPPORTED_RULES = Object.fromEntries(
  (Object.keys(NEUTRAL_VALUES) as Name[]).map((name) => [name, {
    accepts: (value: unknown) => isOff(name, value),
    remedy: `${NEUTRAL_VALUES[name]}, which turns it off: tokenwalk does not apply ${name}`,
  }]),
) as Record<Name, Rule>;

/** Throws if the model's `stored` settings turn on such an option, and the caller has not turned it off. */
export function refuseUnsupported(
  caller: string,
  options: UnsupportedOptions,
  stored: Readonly<Record<string, unknown>>,
  isSampling: boolean,
): void {
  const names = (Object.keys(isSampling ? NEUTRAL_VALUES : ALWAYS) as Name[])
    .filter((name) => options[name] === undefined && !isOff(name, stored[name]));
  if (!names.length) return;
  const settings = names.map((name) => `${name} to ${quote(stored[name])}`).join(" and ");
  const overrides = names.map((name) => `${name}: ${NEUTRAL_VALUES[name]}`).join(", ");
  throw new Error(
    `${caller}: generation_config.json sets ${settings}, which tokenwalk does not apply, so the result would ` +
      `differ from Python's. Pass { ${overrides} } to generate without that.`,
  );
}
