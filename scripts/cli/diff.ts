/** `tokenwalk diff`: where two prompts differ, and why. */
import { type Diff, diff } from "../../lib/explain/diff.ts";
import type { RenderOptions } from "../../lib/core/format/mod.ts";
import { buildTraces, type Trace } from "../../lib/explain/trace.ts";
import { printWarnings } from "../../lib/steps/helpers/warnings.ts";
import { joinedTextSettings } from "../../lib/tools/read/mod.ts";
import { type ChatRequest, ENDING, type RequestOptions } from "../../lib/explain/request.ts";
import { checkValue, warn } from "../../lib/core/host/mod.ts";
import {
  compareWithServer,
  type Difference,
  findDifferences,
  openServer,
  type ServerOptions,
  unseenDifferences,
  withDifferences,
} from "../../lib/tools/compare/mod.ts";
import { type Conversation, keepMessages } from "../../lib/steps/conversation.ts";
import type { Tokenizer } from "../../lib/core/tokenizer/mod.ts";
import { diffView } from "../../lib/view/diff.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { openTokenizer, renderOptions } from "./common/flags.ts";
import { describeDifference, foreignOf, readInput, SERVER_FLAGS, serverOptions } from "./common/foreign.ts";
import { type Body, makeRequest, REQUEST_FLAGS } from "./common/request.ts";
import { bypassProxyFor } from "./common/proxy.ts";
import { paint, print, printJson } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE_A]", "[FILE_B]"],
  about:
    `Aligns two prompts, a and b, token by token, and names the cause of their first difference. They come
    from two files, or from one under two models, templates or settings. Side b has the options of side a, unless it is given
    its own. Files are read as by inspect; - is standard input. Either may hold another program's
    tokens, and with --server, b is what that server makes of FILE_A.`,
  flags: {
    ...REQUEST_FLAGS,
    "model-b": { value: "MODEL", help: "--model for b alone" },
    "template-b": { value: "FILE", help: "--template for b alone" },
    "var-b": { value: "NAME=VALUE", multiple: true, help: "--var for b alone" },
    "row-b": { value: "N", help: "--row for b alone" },
    "as-b": { value: "MODE", help: "--as for b alone" },
    serving: { help: "a is the prompt that asks for the last reply, and b is the training text" },
    ...SERVER_FLAGS,
  },
  exit: "0 if the tokens are the same (with --serving: if b starts with a), 1 if not",
} as const satisfies Syntax;

const hasOptionForB = (flags: object): boolean => Object.keys(flags).some((name) => name.endsWith("-b"));

/** The request that a server would get in order to write the conversation's last reply. */
function beforeLastReply(request: ChatRequest): ChatRequest {
  const last = request.conversation.messages.map(({ role }) => role).lastIndexOf("assistant");
  if (last < 1) throw new Error("--serving needs a conversation with a question and an assistant's reply.");
  return {
    ...request,
    conversation: keepMessages(request.conversation, (index) => index < last) as Conversation,
  };
}

/** A line of the diff starts with its side's letter, unless both sides have it. */
function paintBySide(line: string): string {
  if (line.startsWith("A -")) return paint("red", line);
  if (line.startsWith("B +")) return paint("green", line);
  return paint("dim", line);
}

async function printDiff(found: Diff, differences: Difference[] = [], names = {}): Promise<void> {
  // The tokens that we can show may agree, while a server's count, vocabulary or stored input makes its prompt another.
  if (!found.same && !found.first) {
    const verdict = differences.some(({ cause }) => cause === "input-on-server")
      ? "What we can see agrees, but the server adds to the prompt."
      : "The text is the same, but the server's IDs are not.";
    return await print([paint("bold", verdict), ...differences.map(describeDifference)].join("\n\n"));
  }
  const [verdict, ...lines] = String(diffView(found, names)).split("\n");
  const aligned = [paint("bold", verdict), ...lines.map(paintBySide)].join("\n");
  await print([aligned, ...differences.map(describeDifference)].join("\n\n"));
}

async function diffWithServer(
  flags: Flags<typeof SYNTAX>,
  [file, other]: string[],
  forServer: ServerOptions,
): Promise<number> {
  if (other !== undefined || flags.serving || hasOptionForB(flags)) {
    throw new Error("With --server, the server is side b. Give one file, and no --serving or option for b.");
  }
  if (flags.as !== undefined) checkValue("--as", flags.as, ENDING);
  const options = { ...renderOptions(flags), as: flags.as } as RequestOptions;
  const body = await readInput(file, flags.row, flags.column);
  const tokenizer = await openTokenizer(flags);
  if (foreignOf(tokenizer, body)) {
    throw new Error(`${body.place} holds tokens, and --server needs a request.`);
  }
  const server = await openServer(flags.server!, forServer);
  const found = await compareWithServer(tokenizer, server, body.written, options);
  for (const warning of found.warnings) warn(`${body.place}: ${warning}`);

  const { kind, url, caveat } = server;
  if (flags.json) {
    await printJson({
      format: 1,
      models: [tokenizer.name_or_path, url],
      server: { kind, url, caveat },
      ...found,
    });
    return found.same ? 0 : 1;
  }
  if (found.compared === "count") {
    const counts = `We count ${found.counts.ours} tokens, and ${url} counts ${found.counts.theirs}.`;
    await print([paint("bold", counts), ...found.differences.map(describeDifference)].join("\n\n"));
  } else {
    await printDiff(found as Diff, found.differences, { a: "ours", b: `${kind}'s` });
  }
  if (caveat) await print(`\n${caveat}`);
  return found.same ? 0 : 1;
}

/** One of the two prompts: our own `request` with its trace, or the `foreign` tokens of another program. */
interface Side {
  tokenizer: Tokenizer;
  traced: Trace;
  request?: ChatRequest;
  foreign?: NonNullable<ReturnType<typeof foreignOf>>;
}

function tracedSide(tokenizer: Tokenizer, request: ChatRequest): Side {
  const { conversation, options } = request;
  const settings = joinedTextSettings(tokenizer, options);
  const { traces: [traced], diagnostics } = buildTraces(tokenizer, conversation, options, settings);
  printWarnings(diagnostics, options);
  return { tokenizer, traced, request };
}

/** Compares the rejected replies, if both sides are preference pairs. */
function diffOfRejected(a: Side, b: Side): Diff | undefined {
  const [tracedA, tracedB] = [a, b].map(({ tokenizer, request }) => {
    const conversation = request?.conversation.rejected;
    return conversation && tracedSide(tokenizer, { ...request, conversation }).traced;
  });
  return tracedA && tracedB && diff(tracedA, tracedB);
}

function checkArguments(flags: Flags<typeof SYNTAX>, [fileA = "-", fileB]: string[]): void {
  if (fileB === undefined && !flags.serving && !hasOptionForB(flags)) {
    throw new Error(
      "Nothing to compare. Give a second file, --model-b, --template-b, --var-b or --serving, or --server.",
    );
  }
  if (fileA === "-" && (fileB === "-" || (fileB === undefined && flags["row-b"] !== undefined))) {
    throw new Error("Standard input can be read only once. Save it to a file.");
  }
  if (flags.serving && (flags.as ?? flags["as-b"])) {
    throw new Error("--serving sets how both prompts end. Remove --as.");
  }
}

async function readBodies(flags: Flags<typeof SYNTAX>, [fileA, fileB]: string[]): Promise<[Body, Body]> {
  const a = await readInput(fileA, flags.row, flags.column);
  if (fileB === undefined && flags["row-b"] === undefined) return [a, a];
  const b = await readInput(fileB ?? fileA, flags["row-b"] ?? flags.row, flags.column);
  // Otherwise two datasets would be called the same because their first rows are.
  if (a.hasUnreadRows && b.hasUnreadRows) {
    throw new Error(
      `${a.place} and ${b.place} have several rows, and diff compares one row of each. Choose it with --row N. ` +
        "To compare a whole dataset with a trainer's tokens, use audit --against.",
    );
  }
  return [a, b];
}

export async function main(flags: Flags<typeof SYNTAX>, files: string[]): Promise<number> {
  const forServer = serverOptions(flags);
  bypassProxyFor(flags.server);
  if (flags.server !== undefined) return diffWithServer(flags, files, forServer);
  checkArguments(flags, files);
  const optionsA = renderOptions(flags);
  const optionsB = { ...optionsA, ...renderOptions({ template: flags["template-b"], var: flags["var-b"] }) };
  const [bodyA, bodyB] = await readBodies(flags, files);
  const tokenizerA = await openTokenizer(flags);
  const tokenizerB = flags["model-b"] === undefined
    ? tokenizerA
    : await openTokenizer({ ...flags, model: flags["model-b"] });

  // Both sides get the same clock, for the templates that write the date.
  const now = new Date();
  // A row may hold both a conversation and IDs. If the other row has no IDs, these are what the user wants compared.
  const onlyOneHasIds = (bodyA.fields.input_ids == null) !== (bodyB.fields.input_ids == null);
  function sideOf(tokenizer: Tokenizer, body: Body, options: RenderOptions, as: string | undefined): Side {
    const prefersIds = as === "tokens" || (onlyOneHasIds && body.fields.input_ids != null);
    const foreign = foreignOf(tokenizer, body, prefersIds);
    for (const warning of foreign?.warnings ?? []) warn(`${body.place}: ${warning}`);
    if (foreign) return { tokenizer, traced: foreign, foreign };
    const whole = makeRequest(tokenizer, body, options, as);
    const request = flags.serving && as === "serving" ? beforeLastReply(whole) : whole;
    return tracedSide(tokenizer, { ...request, options: { now, ...request.options } });
  }
  const a = sideOf(tokenizerA, bodyA, optionsA, flags.serving ? "serving" : flags.as);
  const b = sideOf(tokenizerB, bodyB, optionsB, flags.serving ? "training" : flags["as-b"] ?? flags.as);

  const chosen = diff(a.traced, b.traced);
  const rejected = chosen.same && !flags.serving ? diffOfRejected(a, b) : undefined;
  const found = rejected && !rejected.same ? rejected : chosen;

  const [ours, { foreign }] = b.foreign ? [a, b] : [b, a];
  const unseen = unseenDifferences(a.request).concat(unseenDifferences(b.request)).slice(0, 1);
  const diagnostics = foreign && !(flags.serving && found.is_prefix)
    ? findDifferences(ours.tokenizer, ours.traced, foreign, ours.request)
    : unseen.length && found.same
    ? unseen
    : undefined;
  const differences = diagnostics && withDifferences(found, diagnostics).differences;
  const agrees = found.same || (Boolean(flags.serving) && found.is_prefix);

  if (flags.json) {
    const models = [tokenizerA.name_or_path, tokenizerB.name_or_path];
    await printJson({ format: 1, models, ...found === rejected && { side: "rejected" }, ...found });
  } else {
    if (found === rejected) await print("The chosen replies are the same. These are the rejected ones.\n");
    const names = ours === a ? { a: "ours", b: "theirs" } : { a: "theirs", b: "ours" };
    await printDiff(found, differences, foreign && names);
  }
  return agrees ? 0 : 1;
}
