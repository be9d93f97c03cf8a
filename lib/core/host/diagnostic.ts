/** The one way in which the library says that something is wrong, short of throwing. */

/** An error spoils the result. A warning may spoil it. A note only tells what happened. */
export const SEVERITIES = ["error", "warning", "note"] as const;
export type Severity = typeof SEVERITIES[number];

/**
 * Code decides by `rule` and `data`, never by the words of `message`. A public result whose fields the manual names
 * otherwise, such as an audit's report, is made from these where it leaves the library.
 */
export interface Diagnostic<Rule extends string = string, Data = unknown> {
  /** A stable name in kebab case, such as `unknown-role`. */
  rule: Rule;
  severity: Severity;
  /** What is wrong, in full sentences that name the value. */
  message: string;
  /** What the user can do about it. */
  remedy?: string;
  at?: DiagnosticPlace;
  /** Facts that are particular to the rule. */
  data?: Data;
}

/** Where the fault lies. Each field is given only if it is known. */
export interface DiagnosticPlace {
  /** A place in the input, such as `messages[2].content`. */
  path?: string;
  /** A span of the prompt, or of the reply that was read. */
  start?: number;
  end?: number;
  /** A line of the template. */
  line?: number;
}
