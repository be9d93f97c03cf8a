// The reference corpus: real templates × conversations, with Python's results.
import { readdirSync } from "node:fs";
import { parseJson } from "../../lib/core/jinja/json.ts";
import { shared, sharedText } from "./inputs.ts";

export const templateNames = () =>
  readdirSync(shared("templates/templates")).sort().map((file) => file.replace(".jinja", ""));
export const templateText = (name) => sharedText("templates/templates", `${name}.jinja`);

/** Each conversation, with the options that Python was given. */
export const conversations = () =>
  parseJson(sharedText("templates/conversations.json")).map(({ name, messages, variables, ...options }) => ({
    name,
    messages,
    options: {
      ...options,
      bos_token: "<s>",
      eos_token: "</s>",
      ...variables,
      now: new Date(2026, 0, 15, 12),
    },
  }));
