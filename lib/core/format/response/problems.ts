/** What can keep a reply from being read, or its calls from being run. */
import type { Diagnostic } from "../../host/diagnostic.ts";
import { quote } from "../../host/options.ts";
import type { ToolCall } from "../../messages/messages.ts";

export const MORE_TOKENS = "Raise max_new_tokens.";
export const ASK_AGAIN = "Ask the model again.";

export const REPLY_RULES = {
  "cut-reasoning": ["The reply stopped inside its reasoning, so it has no answer yet.", MORE_TOKENS],
  "unclosed-reasoning": [
    "The model ended its turn without closing its reasoning, so it gave no answer.",
    ASK_AGAIN,
  ],
  "call-in-reasoning": [
    "A tool call stands inside the reasoning, and no answer follows it.",
    "Ask the model again, or force a call with tool_choice.",
  ],
  "cut-call": ["The reply stopped inside a tool call. What could not be read stays in content.", MORE_TOKENS],
  "cut-reply": ["The reply stopped at the length limit, so it may be incomplete.", MORE_TOKENS],
  "cut-marker": ["The reply stopped inside a marker, which stays in content.", MORE_TOKENS],
  "bad-call": ["A tool call is not in the template's format, and its text stays in content.", ASK_AGAIN],
  "quoted-call": [
    "A tool call is quoted, as in a code block, so the model may only be showing it.",
    "Do not run it. Ask the model again if a call was wanted.",
  ],
  "undeclared-tool": ["The reply calls a tool that is not in tools.", "Give the tools that may be called."],
  "bad-arguments": ["A tool call's arguments do not fit the tool's schema.", ASK_AGAIN],
  "arguments-not-json": [
    "A tool call's arguments are not JSON, though the format is JSON.",
    "If a template wrote them, pass them through tojson there.",
  ],
  "unknown-format": [
    "No format of tool calls could be learnt from this template, so what may be a call stays in content.",
    "Give a response_template.",
  ],
  "ambiguous-argument": [
    'An argument can be read in two ways, as 7 and "7" can where strings have no quotes.',
    "Give tools, with one type for each parameter.",
  ],
  "wrong-type": [
    "An argument does not spell a value of its parameter's type, and stays a string.",
    "Check it.",
  ],
  "stray-marker": [
    "A marker of the template stands inside the text, so the reply may be divided wrongly into its parts.",
    "Check them.",
  ],
  "no-round-trip": [
    "The template does not write this message back as it was read, so the next prompt will differ from what the " +
    "model wrote.",
    "Check the message against the text.",
  ],
  "bad-format": ["The answer does not fit the schema of response_format.", ASK_AGAIN],
  "bad-field": ["A field does not match the response_template, and its text stays in content.", ASK_AGAIN],
  "cut-field": ["The reply stopped inside a field of the response_template.", MORE_TOKENS],
  "missing-field": ["The reply lacks a field that the response_template requires.", ASK_AGAIN],
  "dropped-text": [
    "The response_template leaves some text out of the message.",
    "Give its field repeats and join.",
  ],
} satisfies Record<string, [message: string, remedy: string]>;

export type ReplyRule = keyof typeof REPLY_RULES;

/** `data.text` is the part of the reply that the problem is about. */
export type Problem = Diagnostic<ReplyRule, { text: string; likelyCall?: ToolCall }>;

/** `wording` replaces the rule's general message or remedy by a more exact one. */
export function problem(
  rule: ReplyRule,
  text: string,
  wording: Partial<Pick<Problem, "message" | "remedy">> = {},
): Problem {
  const [message, remedy] = REPLY_RULES[rule];
  return { rule, severity: "error", message, remedy, ...wording, data: { text } };
}

type SnakeCase<Name> = Name extends `${infer Word}-${infer Rest}` ? `${Word}_${SnakeCase<Rest>}` : Name;

/** A problem as `parseResponse` and `chat` give it. */
export interface ResponseProblem {
  kind: SnakeCase<ReplyRule>;
  /** What happened, the remedy, and the start of the text. */
  message: string;
  /** The whole part of the reply that it is about. */
  text: string;
  /** A guess at the call that the model meant. It is not checked, and is not safe to run. */
  likely_call?: ToolCall;
}

export function toResponseProblem({ rule, message, remedy, data }: Problem): ResponseProblem {
  const kind = rule.replaceAll("-", "_") as ResponseProblem["kind"];
  const { text, likelyCall } = data!;
  const guess = likelyCall ? " likely_call is a guess at what was meant: do not run it unchecked." : "";
  return {
    kind,
    message: `${message} ${remedy}${guess} The text: ${quote(text)}`,
    text,
    ...likelyCall && { likely_call: likelyCall },
  };
}
