/** `tokenwalk diff`: where two prompts part, and why. */
import { diff } from "../../lib/explain/diff.ts";
import { type Trace, trace } from "../../lib/explain/trace.ts";
import type { ChatRequest } from "../../lib/explain/request.ts";
import { type Conversation, keepMessages } from "../../lib/steps/conversation.ts";
import type { Tokenizer } from "../../lib/tokens/tokenizer.ts";
import { diffView } from "../../lib/view/diff.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { openTokenizer, renderOptions } from "./common/flags.ts";
import { makeRequest, readBody, REQUEST_FLAGS } from "./common/request.ts";
import { paint, print, printJson } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE_A]", "[FILE_B]"],
  about:
    `Aligns two prompts, a and b, token by token, and names the cause of their first difference. They come
    from two files, or from one under two models, templates or settings. b has a's options, unless it is given
    its own. Files are read as by inspect; - is standard input.`,
  flags: {
    ...REQUEST_FLAGS,
    "model-b": { value: "MODEL", help: "--model for b alone" },
    "template-b": { value: "FILE", help: "--template for b alone" },
    "var-b": { value: "NAME=VALUE", multiple: true, help: "--var for b alone" },
    "row-b": { value: "N", help: "--row for b alone" },
    "as-b": { value: "MODE", help: "--as for b alone" },
    serving: { help: "a is the prompt that asks for the last reply, and b is the training text" },
  },
  exit: "0 if the tokens are the same (with --serving: if b starts with a), 1 if not",
} as const satisfies Syntax;

function beforeLastReply(request: ChatRequest): ChatRequest {
  const last = request.conversation.messages.map(({ role }) => role).lastIndexOf("assistant");
  if (last < 1) throw new Error("--serving needs a conversation with a question and an assistant's reply.");
  return {
    ...request,
    conversation: keepMessages(request.conversation, (index) => index < last) as Conversation,
  };
}

const traceOf = (tokenizer: Tokenizer, { conversation, options }: ChatRequest, now: Date): Trace =>
  trace(tokenizer, conversation, { now, ...options });

/** A line of the diff starts with its side's letter, unless both sides have it. */
function paintBySide(line: string): string {
  if (line.startsWith("a")) return paint("red", line);
  if (line.startsWith("b")) return paint("green", line);
  return paint("dim", line);
}

export async function main(flags: Flags<typeof SYNTAX>, [fileA, fileB]: string[]): Promise<number> {
  if (fileB === undefined && !flags.serving && !Object.keys(flags).some((name) => name.endsWith("-b"))) {
    throw new Error("Nothing to compare. Give a second file, --model-b, --template-b, --var-b or --serving.");
  }
  const rereads = fileB !== undefined || flags["row-b"] !== undefined;
  if (rereads && (fileA ?? "-") === "-" && (fileB ?? "-") === "-") {
    throw new Error("Standard input can be read only once. Save it to a file.");
  }
  if (flags.serving && (flags.as ?? flags["as-b"])) {
    throw new Error("--serving sets both modes. Remove --as.");
  }
  const optionsA = renderOptions(flags);
  const optionsB = { ...optionsA, ...renderOptions({ template: flags["template-b"], var: flags["var-b"] }) };
  const bodyA = await readBody(fileA, flags.row, flags.column);
  const bodyB = rereads ? await readBody(fileB ?? fileA, flags["row-b"] ?? flags.row, flags.column) : bodyA;
  const tokenizerA = await openTokenizer(flags);
  const tokenizerB = flags["model-b"] === undefined
    ? tokenizerA
    : await openTokenizer({ ...flags, model: flags["model-b"] });

  const a = makeRequest(tokenizerA, bodyA, optionsA, flags.serving ? "serving" : flags.as);
  const b = makeRequest(tokenizerB, bodyB, optionsB, flags.serving ? "training" : flags["as-b"] ?? flags.as);
  const now = new Date();
  const found = diff(
    traceOf(tokenizerA, flags.serving ? beforeLastReply(a) : a, now),
    traceOf(tokenizerB, b, now),
  );

  if (flags.json) {
    await printJson({ format: 1, models: [tokenizerA.name_or_path, tokenizerB.name_or_path], ...found });
  } else {
    const [verdict, ...lines] = String(diffView(found)).split("\n");
    await print([paint("bold", verdict), ...lines.map(paintBySide)].join("\n"));
  }
  return found.same || (flags.serving && found.is_prefix) ? 0 : 1;
}
