/** Why a row is no conversation. The names are those of the audit's rules. */
import { quote } from "../host/options.ts";

export const ROW_REMEDIES = {
  "unreadable-row": "Mend the row, or remove it.",
  "unknown-shape":
    "Use the messages, ShareGPT, Alpaca or prompt/completion shape. --column reads other names.",
  "unknown-part": "Keep text, reasoning, tool calls and media only.",
  "unknown-role": "Use system, user, assistant or tool.",
  "role-order": "Put the system message first, then let user and assistant take turns.",
  "template-error": "Change the row to what the template takes, or use another template.",
  "nothing-trained": "Give the row an assistant's reply, or remove it.",
};

export class RowError extends Error {
  readonly rule: keyof typeof ROW_REMEDIES;
  /** The message without its remedy. */
  readonly problem: string;

  constructor(rule: keyof typeof ROW_REMEDIES, problem: string) {
    super(`${problem} ${ROW_REMEDIES[rule]}`);
    this.rule = rule;
    this.problem = problem;
  }
}

export function wrongShape(place: string, value: unknown, wanted: string): RowError {
  const found = value === undefined ? "missing" : quote(value);
  return new RowError("unknown-shape", `${place} is ${found}, where ${wanted} should be.`);
}

/** What is worth saying of a row that can still be used. */
export interface Remark {
  rule:
    | "role-renamed"
    | "rejected-example"
    | "input-flagged"
    | "joined-without-template"
    | "media-not-audited"
    | "placeholder-count"
    | "placeholder-missing";
  message: string;
}
