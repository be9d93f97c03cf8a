/** `tokenwalk fit`: drops a conversation's oldest turns until it fits a budget. */
import { fit } from "../../lib/explain/fit.ts";
import { fitView } from "../../lib/view/lengths.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { openTokenizer, renderOptions, wholeNumber } from "./common/flags.ts";
import { makeRequest, readBody, REQUEST_FLAGS } from "./common/request.ts";
import { print, printJson } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE]"],
  about:
    `Keeps the system message and as many of the newest turns as fit, counted through the template. FILE is
    read as by inspect. With --json, "messages" is the conversation to send.`,
  flags: {
    ...REQUEST_FLAGS,
    "max-length": { value: "N", help: "The budget for prompt and reply (default: the model's limit)" },
    "max-new-tokens": {
      value: "N",
      help: "The part of it kept free for the reply (default: the body's max_tokens, or 0)",
    },
    "drop-tool-rounds": {
      help: "If the newest turn is too long, drop its oldest tool calls with their results",
    },
  },
  exit: "0 if the newest turn fits, 1 if not",
} as const satisfies Syntax;

export async function main(flags: Flags<typeof SYNTAX>, [file]: string[]): Promise<number> {
  const flagged = renderOptions(flags);
  const budget = wholeNumber("--max-length", flags["max-length"]);
  const reserved = wholeNumber("--max-new-tokens", flags["max-new-tokens"], 0);
  const body = await readBody(file, flags.row, flags.column);
  const tokenizer = await openTokenizer(flags);
  // The result will be sent to a model, so even a dataset's row is read as a request.
  const { conversation, options, max_tokens } = makeRequest(
    tokenizer,
    { ...body, isDatasetRow: false },
    flagged,
    flags.as,
  );

  const fitted = fit(tokenizer, conversation, {
    ...options,
    max_length: budget,
    max_new_tokens: reserved ?? max_tokens,
    drop_tool_rounds: flags["drop-tool-rounds"] ?? false,
  });
  if (flags.json) await printJson({ format: 1, model: tokenizer.name_or_path, ...fitted });
  else await print(String(fitView(conversation.messages, fitted)));
  return fitted.fits ? 0 : 1;
}
