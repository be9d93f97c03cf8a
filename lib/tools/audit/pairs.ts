/** A preference pair as TRL's DPOTrainer sees it, and what can be wrong between its two sides. */
import { dequal } from "dequal";
import { sharedLength } from "../../core/host/shared-length.ts";
import type { ApplyChatTemplateOptions } from "../../core/format/options.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { quote } from "../../core/host/options.ts";
import { type Conversation, keepMessages } from "../../steps/conversation.ts";
import { runPipeline } from "../../steps/pipeline.ts";
import { joinedTextSettings } from "../read/no-template.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Side, Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { diagnose, type RowDiagnostic } from "./rules.ts";
import { type Job, makeSample, optionsForRow, rangeOf, type Sample } from "./sample.ts";
import { RunawayError } from "./refusal.ts";

export const SIDES = ["chosen", "rejected"] as const;
export type PairSide = typeof SIDES[number];

export interface PairIds {
  prompt_ids: number[];
  chosen_ids: number[];
  rejected_ids: number[];
}

interface PairPrompt {
  text: string;
  ids: number[];
}

/** The prompt by itself, with the generation prompt. Empty if the sides share none that the template takes. */
function encodePairPrompt(
  tokenizer: Tokenizer,
  pair: Conversation,
  options: ApplyChatTemplateOptions,
): PairPrompt {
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

/** As in TRL, both replies start at the first ID where either side differs from the prompt alone. */
function splitIds(prompt: number[], chosen: number[], rejected: number[]): PairIds {
  const length = Math.min(sharedLength(prompt, chosen), sharedLength(prompt, rejected));
  return {
    prompt_ids: prompt.slice(0, length),
    chosen_ids: chosen.slice(length),
    rejected_ids: rejected.slice(length),
  };
}

/** A pair's IDs, before any cut. */
export function pairIds(
  tokenizer: Tokenizer,
  pair: Conversation,
  options: ApplyChatTemplateOptions,
): PairIds {
  const [chosen, rejected] =
    runPipeline(tokenizer, [pair, pair.rejected!], options, joinedTextSettings(tokenizer, options)).whole;
  return splitIds(encodePairPrompt(tokenizer, pair, options).ids, chosen.input_ids, rejected.input_ids);
}

/** As TRL's collator cuts each side. On the left, the prompt that both share gives way for the longer one. */
export function cutPair(
  { prompt_ids, chosen_ids, rejected_ids }: PairIds,
  limit: number,
  side: Side,
): PairIds {
  if (side === "left") {
    const excess = prompt_ids.length + Math.max(chosen_ids.length, rejected_ids.length) - limit;
    return {
      prompt_ids: prompt_ids.slice(Math.max(0, excess)),
      chosen_ids: chosen_ids.slice(-limit),
      rejected_ids: rejected_ids.slice(-limit),
    };
  }
  const room = Math.max(0, limit - prompt_ids.length);
  return {
    prompt_ids: prompt_ids.slice(0, limit),
    chosen_ids: chosen_ids.slice(0, room),
    rejected_ids: rejected_ids.slice(0, room),
  };
}

export interface SamplePair {
  chosen: Sample;
  rejected: Sample;
  prompt: PairPrompt;
  ids: PairIds;
}

export function makePair(job: Job, conversation: Conversation): SamplePair {
  const [chosen, rejected] = [conversation, conversation.rejected!].map((side, i) => {
    try {
      return makeSample(job, side);
    } catch (error) {
      throw error instanceof RowError && !(error instanceof RunawayError)
        ? new RowError(error.diagnostic.rule, `${SIDES[i]}: ${error.diagnostic.message}`)
        : error;
    }
  });
  const options = { ...optionsForRow(job.options, conversation), sanitize_control_tokens: job.sanitize };
  const prompt = encodePairPrompt(job.tokenizer, conversation, options);
  return { chosen, rejected, prompt, ids: splitIds(prompt.ids, chosen.ids, rejected.ids) };
}

/** Names the side whose tokens show the fault. */
const onSide = (side: PairSide, diagnostic: RowDiagnostic): RowDiagnostic => ({
  ...diagnostic,
  data: { side },
});

function checkDifference({ chosen, rejected }: SamplePair): RowDiagnostic[] {
  if (dequal(chosen.ids, rejected.ids)) {
    const message = "chosen and rejected have the same tokens.";
    return [onSide("chosen", diagnose("pair-alike", message, chosen.replies.at(-1)))];
  }
  const keptIds = ({ ids, kept }: Sample) => ids.slice(kept.start, kept.end);
  if (!dequal(keptIds(chosen), keptIds(rejected))) return [];
  const shared = sharedLength(chosen.ids, rejected.ids);
  const message = `chosen and rejected first differ at token ${shared}, and are alike once they are cut to ` +
    `${chosen.job.max_length}.`;
  return [onSide("chosen", diagnose("pair-difference-cut", message, rangeOf(chosen, shared)))];
}

/** Both replies may well start with a prompt as short as "Hello", so only a longer one counts as repeated. */
const SHORTEST_REPEAT = 20;

/** Whether both sides are strings that hold the whole text, although the row has a `prompt` column too. */
function repeatsQuestion(pair: SamplePair, promptLength: number): boolean {
  if (!pair.chosen.conversation.remarks.some(({ rule }) => rule === "joined-without-template")) return false;
  const question = String(pair.chosen.messages[promptLength - 1]?.content ?? "");
  return question.length >= SHORTEST_REPEAT &&
    SIDES.every((side) => String(pair[side].messages[promptLength]?.content).startsWith(question));
}

/** What follows the shared prompt should be a reply. */
function checkPrompts(pair: SamplePair): RowDiagnostic[] {
  const { messages, prompt_length = 0 } = pair.chosen.conversation;
  if (repeatsQuestion(pair, prompt_length)) {
    const message = "chosen and rejected start with the prompt again, so the model gets it twice.";
    return [onSide("chosen", diagnose("pair-prompts-differ", message, pair.chosen.replies[0]))];
  }
  for (const side of SIDES) {
    const first = pair[side].conversation.messages[prompt_length];
    if (!first || first.role === "assistant") continue;
    const message = prompt_length && dequal(first, messages[0])
      ? `${side} starts with the prompt again, so the model gets it twice.`
      : `chosen and rejected part at messages[${prompt_length}], which in ${side} is the ${first.role}'s.`;
    const at = rangeOf(pair[side], pair.ids.prompt_ids.length);
    return [onSide(side, diagnose("pair-prompts-differ", message, at))];
  }
  return [];
}

/** The last characters of the prompt and the first of a reply may become one token. */
function checkMerge({ prompt, ...pair }: SamplePair, side: PairSide): RowDiagnostic[] {
  const sample = pair[side];
  const shared = sharedLength(prompt.ids, sample.ids);
  if (shared === prompt.ids.length || !sample.text.startsWith(prompt.text)) return [];
  const at = rangeOf(sample, shared);
  const token = quote(sample.text.slice(at.start, at.end));
  const message = `The start of ${side} merges with the end of the prompt into the token ${token}.`;
  return [onSide(side, diagnose("pair-merges-with-prompt", message, at))];
}

/** In a single conversation, these rules report the same merge. */
const MERGE_RULES = ["serving-mismatch", "generation-prompt-mismatch"];

/** The pair's own faults, and those that `check` finds in each side. A fault of both sides is reported once. */
export function checkPair(
  pair: SamplePair,
  check: (sample: Sample, side: PairSide) => RowDiagnostic[],
): RowDiagnostic[] {
  const found = [...checkDifference(pair), ...checkPrompts(pair)];
  const [chosen, rejected] = SIDES.map((side) => {
    const merges = checkMerge(pair, side);
    found.push(...merges);
    return check(pair[side], side).filter(({ rule }) => !merges.length || !MERGE_RULES.includes(rule));
  });
  for (const diagnostic of chosen) {
    const other = rejected.find(({ rule }) => rule === diagnostic.rule)?.message;
    const message = other === diagnostic.message
      ? `Both sides: ${other}`
      : `chosen: ${diagnostic.message}${other ? ` rejected: ${other}` : ""}`;
    found.push(onSide("chosen", { ...diagnostic, message }));
  }
  for (const diagnostic of rejected) {
    found.push(onSide("rejected", { ...diagnostic, message: `rejected: ${diagnostic.message}` }));
  }
  return found;
}
