/** `tokenwalk fit`: drops a conversation's oldest turns until it fits a budget. */
import { fit } from "../../lib/explain/fit.ts";
import { NO_LIMIT } from "../../lib/tokens/tokenizer.ts";
import { fitView } from "../../lib/view/lengths.ts";
import { openTokenizer, readFlags, renderOptions, wholeNumber } from "./common/flags.ts";
import { makeRequest, readBody, REQUEST_FLAGS, REQUEST_USAGE } from "./common/request.ts";
import { print, printJson } from "./common/streams.ts";

const USAGE = `Usage: tokenwalk fit [FILE] [options]

Keeps the system message and as many of the newest turns as fit, counted through the template. FILE is read
as by inspect. With --json, "messages" is the conversation to send.

${REQUEST_USAGE}
  --max-length N      The budget for prompt and reply (default: the model's limit)
  --max-new-tokens N  The part of it kept free for the reply (default: the body's max_tokens, or 0)

Exit code: 0 if the newest turn fits, 1 if not, 2 if the input cannot be used.`;

const FLAGS = {
  ...REQUEST_FLAGS,
  "max-length": { type: "string" },
  "max-new-tokens": { type: "string" },
} as const;

export async function main(args: string[]): Promise<number> {
  const { values: flags, positionals: [file] } = readFlags(args, FLAGS);
  if (flags.help) return await print(USAGE), 0;
  const flagged = renderOptions(flags);
  const budget = wholeNumber("--max-length", flags["max-length"]);
  const reserved = wholeNumber("--max-new-tokens", flags["max-new-tokens"], 0);
  const body = await readBody(file, flags.row);
  const tokenizer = await openTokenizer(flags.model);
  const { messages, options, max_tokens } = makeRequest(tokenizer, body, flagged, flags.as);
  const max_length = budget ?? tokenizer.model_max_length;
  if (max_length >= NO_LIMIT) throw new Error("This model's files state no length limit. Give --max-length.");

  const fitted = fit(tokenizer, messages, { ...options, max_length, max_new_tokens: reserved ?? max_tokens });
  if (flags.json) await printJson({ format: 1, model: tokenizer.name_or_path, ...fitted });
  else await print(String(fitView(messages, fitted)));
  return fitted.fits ? 0 : 1;
}
