/** Is this template sound? It is tried on a few small conversations, so no data is needed. */
import type { RenderOptions } from "../../core/format/options.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { checkCalls, checkToolInput, checkToolList } from "./calls.ts";
import { checkFailures } from "./failures.ts";
import { checkBlocks, checkLongTalk, checkMessages, checkRoles, checkVerbatim } from "./input.ts";
import { checkEscapes, checkFields, checkNames, checkWhitespace } from "./leaks.ts";
import { checkBos, checkMarkers, checkPairs, checkStops, checkStopTwice } from "./markers.ts";
import { checkEnding, checkGenerationPrompt, checkHistory } from "./openings.ts";
import { openTrial, type TemplateFinding, type Trial } from "./trial.ts";

export type { TemplateFinding };

const CHECKS: ((trial: Trial) => TemplateFinding[])[] = [
  checkFailures,
  checkNames,
  checkFields,
  checkMarkers,
  checkPairs,
  checkStops,
  checkStopTwice,
  checkBos,
  checkGenerationPrompt,
  checkEnding,
  checkWhitespace,
  checkEscapes,
  checkMessages,
  checkLongTalk,
  checkVerbatim,
  checkRoles,
  checkBlocks,
  checkToolInput,
  checkToolList,
  checkCalls,
  checkHistory,
];

const SEVERITIES = ["error", "warning", "note"];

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
  try {
    const trial = openTrial(tokenizer, options);
    const rank = ({ severity }: TemplateFinding) => SEVERITIES.indexOf(severity);
    return CHECKS.flatMap((check) => check(trial)).sort((a, b) => rank(a) - rank(b) || a.line - b.line);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return [{
      rule: "template-error",
      severity: "error",
      line: error.line,
      message: `The template fails on a small conversation: ${error.reason}. Nothing else was checked.`,
      remedy: "Mend that line, or give the variables that the template needs.",
    }];
  }
}
