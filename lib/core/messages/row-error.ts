/** The error for a row that cannot be used as a conversation. */
import type { Diagnostic } from "../host/diagnostic.ts";
import { fullMessage, quote } from "../host/options.ts";

/** Each way in which a row can be unusable, with its remedy. */
export const ROW_REMEDIES = {
  "unreadable-row": "Fix the row, or remove it.",
  "unknown-shape": "Use the messages, ShareGPT, Alpaca or prompt/completion shape.",
  "unknown-part": "Keep text, reasoning, tool calls and media only.",
  "unknown-role": "Use system, user, assistant or tool.",
  "role-order": "Put the system message first, then let user and assistant take turns.",
  "template-error": "Change the row to what the template takes, or use another template.",
  "nothing-trained": "Give the row an assistant's reply, or remove it.",
};
export type RowRule = keyof typeof ROW_REMEDIES;

export class RowError extends Error {
  readonly diagnostic: Diagnostic<RowRule>;

  /** `path` is the place in the row, such as `messages[2].role`. */
  constructor(rule: RowRule, message: string, path?: string) {
    const remedy = ROW_REMEDIES[rule];
    const diagnostic: Diagnostic<RowRule> = {
      rule,
      severity: "error",
      message,
      remedy,
      ...path && { at: { path } },
    };
    super(fullMessage(diagnostic));
    this.diagnostic = diagnostic;
  }
}

/** The error for a value that is not of the kind that its place needs. */
export function wrongShape(path: string, value: unknown, wanted: string): RowError {
  const found = value === undefined ? "missing" : quote(value);
  return new RowError("unknown-shape", `${path} is ${found}, where ${wanted} should be.`, path);
}

/** The rules for a row that can be used, but that may not be read as its author meant. */
export type RemarkRule =
  | "role-renamed"
  | "rejected-example"
  | "label-unsure"
  | "input-on-server"
  | "input-flagged"
  | "joined-without-template";
