// Response templates, for the tests of how they are read.
import { loadTokenizer } from "../../../lib/mod.ts";
import { ROOT } from "../../support/inputs.ts";

export const bert = await loadTokenizer(`${ROOT}/data/samples/tiny-bert`);

export const properties = {
  text: { type: "string" },
  count: { type: "integer" },
  share: { type: "number", nullable: true },
  flag: { type: "boolean" },
  list: { anyOf: [{ type: "array" }, { type: "object" }] },
  either: { type: ["string", "integer"] },
};

export const tools = [{ type: "function", function: { name: "tide", parameters: { properties } } }];

export const asCall = { type: "function", function: { name: "{name}", arguments: "{content}" } };

export const withCalls = (tool_calls, more = {}) => ({
  defaults: { role: "assistant" },
  start_anchor: ["<reply>", "<result/>"],
  fields: {
    thinking: { open: "<think>", close: "</think>" },
    content: { close: ["<end>", "<end><pad>"] },
    tool_calls,
    ...more,
  },
});

export const named = (rest) =>
  withCalls({
    open_pattern: "\\s*\\<fn=(?P<name>\\w+)>",
    close: "</fn>",
    repeats: true,
    transform: asCall,
    ...rest,
  });

export const tag_pattern = "<(?P<key>[\\w-]+)>\\s*(?P<value>.*?)\\s*</(?P=key)>";

export const JSON_CALLS = withCalls({
  open: "<call>",
  close: "</call>",
  content: "json",
  repeats: true,
  transform: { type: "function", function: "{content}" },
});
