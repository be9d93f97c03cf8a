/** All that a link holds. Each field is the raw text of its control, so invalid input is kept too. */
import { EXAMPLES } from "./examples.ts";

export const INITIAL = {
  ...EXAMPLES["A short chat"],
  /** An empty `model` means the site's default. An empty `other_model` means the same as `model`. */
  model: "",
  other_model: "",
  /** Null means the model's own template. */
  template: null as string | null,
  other_template: null as string | null,
  ending: "",
  train_on: "all",
  /** The side of a preference pair that is shown. */
  side: "chosen",
  temperature: "0",
  seed: "1",
  max_length: "",
  /** The open tab. "messages" is the boxes, and "json" the same messages as text. */
  input: "messages",
  view: "tokens",
  form: "tokens",
};

export type State = typeof INITIAL;
export type Field = keyof State;
export const FIELDS = Object.keys(INITIAL) as Field[];

/** The fields on which the prompt depends. */
export const PROMPT_FIELDS: Field[] = [
  "model",
  "messages",
  "tools",
  "variables",
  "template",
  "ending",
  "side",
];

export const state: State = { ...INITIAL };

/** Shows the messages: as JSON if that tab is open, and otherwise as boxes. */
export const messagesTab = (): Partial<State> => ({ input: state.input === "json" ? "json" : "messages" });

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
