/** `tokenwalk inspect`: one conversation's tokens, with their sources, the mask, and what had no effect. */
import { cutPair, pairIds } from "../../lib/tools/audit/mod.ts";
import { findIgnored } from "../../lib/explain/ignored.ts";
import type { ChatRequest } from "../../lib/explain/request.ts";
import {
  contextWindow,
  describeUnknown,
  findBeyondEmbeddings,
  RESIZE,
  type Tokenizer,
  variantWarnings,
} from "../../lib/core/tokenizer/mod.ts";
import { renderPrompt } from "../../lib/steps/render.ts";
import { overlapping, typedControlTokens } from "../../lib/core/format/mod.ts";
import { joinedTextSettings } from "../../lib/tools/read/mod.ts";
import { buildTrace, type Trace } from "../../lib/explain/trace.ts";
import { quote } from "../../lib/core/host/mod.ts";
import { stripText } from "../../lib/view/terminal.ts";
import { oneLine } from "../../lib/view/text.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { openTokenizer, renderOptions, TRAIN_ON_FLAG, trainOn, wholeNumber } from "./common/flags.ts";
import { foreignOf, readInput } from "./common/foreign.ts";
import { makeRequest, REQUEST_FLAGS } from "./common/request.ts";
import { paint, print, printJson, width } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE]"],
  about:
    `Shows the tokens that a conversation becomes: where each came from, whether it is trained, and what in
    the input had no effect. FILE holds a list of messages, an API's request body, or a dataset. It may
    also hold another program's result: a rendered prompt, a list of IDs, or a row with input_ids and labels.
    Without FILE, or with -, standard input is read.`,
  flags: {
    ...REQUEST_FLAGS,
    "train-on": TRAIN_ON_FLAG,
    "max-length": { value: "N", help: "Truncate to N tokens" },
  },
} as const satisfies Syntax;

/** Warns of control tokens typed in the input. A reply may hold markers such as `<think>`, but no special token. */
function typedTokens(tokenizer: Tokenizer, { conversation, options }: ChatRequest): string[] {
  const prompt = renderPrompt(tokenizer, conversation, options);
  return typedControlTokens(tokenizer, prompt).flatMap(([start, end]) => {
    const { path, message } = overlapping(prompt.origins, start, end).find((origin) => origin.path)!;
    const text = prompt.text.slice(start, end);
    const isSpecial = tokenizer.added_tokens.some(({ content, special }) => special && content === text);
    if (!isSpecial && prompt.messages[message]?.role !== "user") return [];
    return [`${path} holds ${quote(text)}, which becomes a control token. --sanitize keeps it text.`];
  });
}

function lengthWarnings(tokenizer: Tokenizer, traced: Trace, replyLength: number, cutAt?: number): string[] {
  const { tokens, text } = traced;
  const warnings = [];
  if (tokens.length === cutAt && (tokens[0].start > 0 || tokens.at(-1)!.end < text.length)) {
    warnings.push(`The prompt was cut to ${cutAt} tokens.`);
  }
  const window = contextWindow(tokenizer);
  if (window !== null && tokens.length + replyLength > window) {
    const reply = replyLength ? `, with ${replyLength} for the reply,` : "";
    warnings.push(`${tokens.length} tokens${reply} pass the model's limit of ${window}.`);
  }
  return warnings;
}

/** Loading has printed the warning of an unknown class already, so only JSON repeats it. */
function idWarnings(tokenizer: Tokenizer, tokens: { id: number }[], json?: boolean): string[] {
  const beyond = findBeyondEmbeddings(tokenizer, tokens.map(({ id }) => id));
  const { unknown } = tokenizer.variants;
  return [
    ...beyond ? [`${beyond.message} ${RESIZE}`] : [],
    ...json && unknown ? [describeUnknown(unknown)] : [],
  ];
}

async function printList(title: string, lines: string[]): Promise<void> {
  if (lines.length === 0) return;
  await print(`\n${paint("bold", title)}`);
  for (const line of lines) await print(`  ${oneLine(line)}`);
}

function inspect(tokenizer: Tokenizer, request: ChatRequest, flags: Flags<typeof SYNTAX>) {
  const train_on = trainOn(flags["train-on"]);
  const max_length = wholeNumber("--max-length", flags["max-length"]);
  const { conversation, options, max_tokens = 0 } = request;
  const length = max_length ? { max_length, truncation: true } : {};
  const traced = buildTrace(
    tokenizer,
    conversation,
    { ...options, ...length, train_on },
    joinedTextSettings(tokenizer, options),
  );
  const ignored = [...request.ignored, ...findIgnored(tokenizer, conversation, options)];
  const typed = flags.sanitize ? [] : typedTokens(tokenizer, request);
  const warnings = [
    ...new Set([
      ...traced.warnings,
      ...typed,
      ...variantWarnings(tokenizer, traced.text),
      ...idWarnings(tokenizer, traced.tokens, flags.json),
      ...lengthWarnings(tokenizer, traced, max_tokens, max_length),
    ]),
  ];
  return { ...traced, warnings, ignored };
}

async function printInspected({ ignored, ...traced }: ReturnType<typeof inspect>): Promise<void> {
  const trained = traced.tokens.filter((token) => token.trained).length;
  const counts = `${traced.tokens.length} tokens, ${trained} trained (✓).`;
  await print(stripText(traced, paint, width));
  await print(`\n${paint("bold", counts)} · is a space, ↵ a newline.`);
  await printList("Had no effect, or not the one meant:", ignored.map(({ message }) => message));
  await printList("Warnings:", traced.warnings);
}

export async function main(flags: Flags<typeof SYNTAX>, [file]: string[]): Promise<number> {
  const flagged = renderOptions(flags);
  const body = await readInput(file, flags.row, flags.column);
  const tokenizer = await openTokenizer(flags);
  const foreign = foreignOf(tokenizer, body, flags.as === "tokens");
  if (foreign) {
    const unused = (["template", "var", "as", "max-length", "sanitize"] as const).find((name) =>
      flags[name] && flags[name] !== "tokens"
    );
    if (unused) foreign.warnings.push(`--${unused} has no effect on tokens that are already made.`);
    if (foreign.given === "text") foreign.warnings.push(...variantWarnings(tokenizer, foreign.text));
    foreign.warnings.push(...idWarnings(tokenizer, foreign.tokens, flags.json));
    if (flags.json) await printJson({ format: 1, model: tokenizer.name_or_path, ...foreign, ignored: [] });
    else await printInspected({ ...foreign, ignored: [] });
    return 0;
  }
  const request = makeRequest(tokenizer, body, flagged, flags.as);
  const { conversation, options } = request;
  const inspected = inspect(tokenizer, request, flags);
  const rejected = conversation.rejected &&
    inspect(tokenizer, { ...request, conversation: conversation.rejected, ignored: [] }, flags);

  if (flags.json) {
    const limit = wholeNumber("--max-length", flags["max-length"]);
    const ids = rejected && pairIds(tokenizer, conversation, options);
    const pair = ids && { rejected, ...limit ? cutPair(ids, limit, tokenizer.truncation_side) : ids };
    await printJson({ format: 1, model: tokenizer.name_or_path, ...inspected, ...pair });
  } else if (rejected) {
    await print(paint("bold", "chosen\n"));
    await printInspected(inspected);
    await print(paint("bold", "\nrejected\n"));
    await printInspected(rejected);
  } else {
    await printInspected(inspected);
  }
  return 0;
}
