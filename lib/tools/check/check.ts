/** Finds faults in a chat template by trying it on a few small conversations, so no dataset is needed. */
import type { RenderOptions } from "../../core/format/options.ts";
import { SEVERITIES, type Severity } from "../../core/host/diagnostic.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { checkCalls, checkToolInput, checkToolList } from "./calls.ts";
import { checkEmbeddings } from "./embeddings.ts";
import { checkFailures } from "./failures.ts";
import { checkBlocks, checkLongConversation, checkMessages, checkRoles, checkVerbatim } from "./input.ts";
import { checkEscapes, checkFields, checkNames, checkTextAfterStop, checkWhitespace } from "./leaks.ts";
import { checkBos, checkMarkers, checkPairs, checkStops, checkStopTwice } from "./markers.ts";
import { checkEnding, checkGenerationPrompt, checkHistory } from "./openings.ts";
import { openTrial, type TemplateDiagnostic, type Trial } from "./trial.ts";

export type { TemplateDiagnostic };

/** A fault in a template, as `checkTemplate` and `tokenwalk check --json` report it. */
export interface TemplateFinding {
  rule: string;
  /** An error spoils training or serving, a warning may, and a note is worth knowing. */
  severity: Severity;
  /** The line of the template, counted from 1. */
  line: number;
  message: string;
  remedy: string;
  /** The fault affects only the conversations that have a system message, or tools. */
  only_with?: "system" | "tools";
}

const CHECKS: ((trial: Trial) => TemplateDiagnostic[])[] = [
  checkFailures,
  checkNames,
  checkFields,
  checkMarkers,
  checkEmbeddings,
  checkPairs,
  checkStops,
  checkStopTwice,
  checkBos,
  checkGenerationPrompt,
  checkEnding,
  checkWhitespace,
  checkEscapes,
  checkTextAfterStop,
  checkMessages,
  checkLongConversation,
  checkVerbatim,
  checkRoles,
  checkBlocks,
  checkToolInput,
  checkToolList,
  checkCalls,
  checkHistory,
];

/** Runs every check. Errors come first, and faults of one severity are in the order of their lines. */
export function diagnoseTemplate(tokenizer: Tokenizer, options: RenderOptions): TemplateDiagnostic[] {
  try {
    const trial = openTrial(tokenizer, options);
    const rank = ({ severity }: TemplateDiagnostic) => SEVERITIES.indexOf(severity);
    return CHECKS.flatMap((check) => check(trial)).sort((a, b) => rank(a) - rank(b) || a.at.line - b.at.line);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return [{
      rule: "template-error",
      severity: "error",
      at: { line: error.line },
      message: `The template fails on a small conversation: ${error.reason}. Nothing else was checked.`,
      remedy: "Fix that line, or give the variables that the template needs.",
    }];
  }
}

/**
 * Finds what is wrong with a chat template, for this tokenizer: markers that are no tokens, a missing stop token or
 * generation prompt, leaked whitespace, dropped input and more. Errors come first. `options` chooses the template,
 * and holds any variables that it needs.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { checkTemplate, getChatTemplate, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.deepEqual(checkTemplate(tokenizer), []);
 *
 * const chat_template = getChatTemplate(tokenizer).replaceAll("im_start", "im_strat");
 * const [{ rule, remedy }] = checkTemplate(tokenizer, { chat_template });
 * assert.deepEqual([rule, remedy], ["marker-split", "Did you mean <|im_start|>?"]);
 * ```
 */
export function checkTemplate(tokenizer: Tokenizer, options: RenderOptions = {}): TemplateFinding[] {
  checkTokenizer("checkTemplate", tokenizer);
  return diagnoseTemplate(tokenizer, options).map(({ rule, severity, at, message, remedy, data }) => (
    { rule, severity, line: at.line, message, remedy, ...data?.only_with && { only_with: data.only_with } }
  ));
}
