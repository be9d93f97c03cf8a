/** Text that a learner reads, in the two languages of the course. */

export type Language = "en" | "zh";

/** A plain string is shown as it is in both languages. */
export type Wording = string | Record<Language, string>;

/**
 * Gives a hint or an explanation in English and in Chinese. The lesson's language chooses between them.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { say } from "tokenwalk/lesson";
 *
 * assert.equal(say("Count the header too.", "消息头也要算进去。").zh, "消息头也要算进去。");
 * ```
 */
export function say(en: string, zh: string): Record<Language, string> {
  // In a template literal, it stands for its English.
  return Object.defineProperty({ en, zh }, "toString", { value: () => en });
}

export const inLanguage = (wording: Wording, language: Language): string =>
  typeof wording === "string" ? wording : wording[language];
