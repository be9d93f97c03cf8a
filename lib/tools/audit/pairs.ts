/** A preference pair as TRL's DPOTrainer sees it, and what can be wrong between its two sides. */
import { dequal } from "dequal";
import { sharedIds } from "../../core/format/no-template.ts";
import type { ChatOptions } from "../../core/format/options.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { quote } from "../../core/host/options.ts";
import { type Conversation, keepMessages } from "../../steps/conversation.ts";
import { runPipeline } from "../../steps/pipeline.ts";
import { joinedTextSettings } from "./joined-text.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Flaw } from "./rules.ts";
import { type Job, makeSample, optionsForRow, rangeOf, RunawayError, type Sample } from "./sample.ts";

export const SIDES = ["chosen", "rejected"] as const;
export type PairSide = typeof SIDES[number];

export interface PairIds {
  prompt_ids: number[];
  chosen_ids: number[];
  rejected_ids: number[];
}

interface AskingPrompt {
  text: string;
  ids: number[];
}

/** The prompt by itself, with the generation prompt. Empty if the sides share none that the template takes. */
function encodePairPrompt(tokenizer: Tokenizer, pair: Conversation, options: ChatOptions): AskingPrompt {
  const { prompt_length = 0 } = pair;
  if (!prompt_length) return { text: "", ids: [] };
  const whole = { add_generation_prompt: true, continue_final_message: false, truncation: false };
  try {
    const asked = runPipeline(tokenizer, keepMessages(pair, (i) => i < prompt_length), {
      ...options,
      ...whole,
    }, joinedTextSettings(tokenizer, options));
    return { text: asked.prompts[0].text, ids: asked.whole[0].input_ids };
  } catch (error) {
    if (error instanceof TemplateError) return { text: "", ids: [] };
    throw error;
  }
}

/** Both replies start where either side parts from the prompt's own IDs. Nothing is cut: TRL's collator does that. */
function splitIds(prompt: number[], chosen: number[], rejected: number[]): PairIds {
  const length = Math.min(sharedIds(prompt, chosen), sharedIds(prompt, rejected));
  return {
    prompt_ids: prompt.slice(0, length),
    chosen_ids: chosen.slice(length),
    rejected_ids: rejected.slice(length),
  };
}

/** A pair's line of the export. */
export function pairIds(tokenizer: Tokenizer, pair: Conversation, options: ChatOptions): PairIds {
  const [chosen, rejected] =
    runPipeline(tokenizer, [pair, pair.rejected!], options, joinedTextSettings(tokenizer, options)).whole;
  return splitIds(encodePairPrompt(tokenizer, pair, options).ids, chosen.input_ids, rejected.input_ids);
}

/** A flaw of a pair names the side whose tokens show it. */
export type SidedFlaw = Flaw & { side?: PairSide };

export interface SamplePair {
  chosen: Sample;
  rejected: Sample;
  asked: AskingPrompt;
  ids: PairIds;
}

export function makePair(job: Job, conversation: Conversation): SamplePair {
  const [chosen, rejected] = [conversation, conversation.rejected!].map((side, i) => {
    try {
      return makeSample(job, side);
    } catch (error) {
      throw error instanceof RowError && !(error instanceof RunawayError)
        ? new RowError(error.rule, `${SIDES[i]}: ${error.problem}`)
        : error;
    }
  });
  const options = { ...optionsForRow(job.options, conversation), sanitize_control_tokens: job.sanitize };
  const asked = encodePairPrompt(job.tokenizer, conversation, options);
  return { chosen, rejected, asked, ids: splitIds(asked.ids, chosen.ids, rejected.ids) };
}

function checkDifference({ chosen, rejected }: SamplePair): SidedFlaw[] {
  if (dequal(chosen.ids, rejected.ids)) {
    const message = "chosen and rejected have the same tokens.";
    return [{ rule: "pair-alike", message, side: "chosen", at: chosen.replies.at(-1) }];
  }
  if (!dequal(chosen.batch.input_ids, rejected.batch.input_ids)) return [];
  const parting = sharedIds(chosen.ids, rejected.ids);
  const message =
    `chosen and rejected first differ at token ${parting}, and are alike once they are cut to ` +
    `${chosen.job.max_length}.`;
  return [{ rule: "pair-difference-cut", message, side: "chosen", at: rangeOf(chosen, parting) }];
}

/** Both replies may well start with a prompt as short as "Hello". */
const SHORTEST_REPEAT = 20;

/** In a pair of strings, that is a whole text beside its own `prompt` column. */
function repeatsQuestion(pair: SamplePair, promptLength: number): boolean {
  if (!pair.chosen.conversation.remarks.some(({ rule }) => rule === "joined-without-template")) return false;
  const question = String(pair.chosen.messages[promptLength - 1]?.content ?? "");
  return question.length >= SHORTEST_REPEAT &&
    SIDES.every((side) => String(pair[side].messages[promptLength]?.content).startsWith(question));
}

/** What follows the shared prompt should be a reply. */
function checkPrompts(pair: SamplePair): SidedFlaw[] {
  const { messages, prompt_length = 0 } = pair.chosen.conversation;
  if (repeatsQuestion(pair, prompt_length)) {
    const message = "chosen and rejected start with the prompt again, so the model gets it twice.";
    return [{ rule: "pair-prompts-differ", message, side: "chosen", at: pair.chosen.replies[0] }];
  }
  for (const side of SIDES) {
    const first = pair[side].conversation.messages[prompt_length];
    if (!first || first.role === "assistant") continue;
    const message = prompt_length && dequal(first, messages[0])
      ? `${side} starts with the prompt again, so the model gets it twice.`
      : `chosen and rejected part at messages[${prompt_length}], which in ${side} is the ${first.role}'s.`;
    const at = rangeOf(pair[side], pair.ids.prompt_ids.length);
    return [{ rule: "pair-prompts-differ", message, side, at }];
  }
  return [];
}

function checkSeam(pair: SamplePair, side: PairSide): SidedFlaw[] {
  const { asked, [side]: sample } = pair;
  const parting = sharedIds(asked.ids, sample.ids);
  if (parting === asked.ids.length || !sample.text.startsWith(asked.text)) return [];
  const at = rangeOf(sample, parting);
  const token = quote(sample.text.slice(at.start, at.end));
  const message = `The start of ${side} merges with the end of the prompt into the token ${token}.`;
  return [{ rule: "pair-merges-with-prompt", message, side, at }];
}

/** The pair's own flaws, and those that `check` finds in each side. A flaw of the prompt is told once. */
export function checkPair(pair: SamplePair, check: (sample: Sample, side: PairSide) => Flaw[]): SidedFlaw[] {
  const flaws = [...checkDifference(pair), ...checkPrompts(pair)];
  const [chosen, rejected] = SIDES.map((side) => {
    const seam = checkSeam(pair, side);
    flaws.push(...seam);
    // The check of one conversation would tell of that seam again.
    return check(pair[side], side).filter(({ rule }) => !seam.length || !rule.endsWith("-mismatch"));
  });
  for (const flaw of chosen) {
    const twin = rejected.find(({ rule }) => rule === flaw.rule)?.message;
    const message = twin === flaw.message
      ? `Both sides: ${twin}`
      : `chosen: ${flaw.message}${twin ? ` rejected: ${twin}` : ""}`;
    flaws.push({ ...flaw, message, side: "chosen" });
  }
  for (const flaw of rejected) {
    flaws.push({ ...flaw, message: `rejected: ${flaw.message}`, side: "rejected" });
  }
  return flaws;
}
