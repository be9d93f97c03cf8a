/** All that a link holds. Each field is text, as its editor or control has it, so a mistake is kept too. */
import { EXAMPLES } from "./examples.ts";

export const INITIAL = {
  ...EXAMPLES["A short chat"],
  /** Empty is the site's default model, and for `other_model` the same as `model`. */
  model: "",
  other_model: "",
  /** Null is the model's own. */
  template: null as string | null,
  other_template: null as string | null,
  ending: "",
  train_on: "all",
  temperature: "0",
  seed: "1",
  max_length: "",
  input: "messages",
  view: "tokens",
  form: "tokens",
};

export type State = typeof INITIAL;
export type Field = keyof State;
export const FIELDS = Object.keys(INITIAL) as Field[];

/** The fields on which the prompt depends. */
export const PROMPT_FIELDS: Field[] = ["model", "messages", "tools", "variables", "template", "ending"];

export const state: State = { ...INITIAL };

const watchers: [fields: Field[], react: () => void][] = [];

export function watch(fields: Field[], react: () => void): void {
  watchers.push([fields, react]);
}

export function update(next: Partial<State>): void {
  const changed = FIELDS.filter((field) => field in next && next[field] !== state[field]);
  Object.assign(state, next);
  for (const [fields, react] of watchers) {
    if (fields.some((field) => changed.includes(field))) react();
  }
}
