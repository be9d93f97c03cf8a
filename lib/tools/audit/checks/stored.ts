/** The audit reads a row however it is stored. A trainer hands its messages to the template as they are. */
import type { Row } from "../../../core/messages/shapes.ts";
import { flagOf } from "../../../core/messages/trained.ts";
import { isMedia, type Message } from "../../../core/messages/messages.ts";
import { holdsTurns } from "../../../core/messages/pairs.ts";
import { findRepair } from "../../../explain/repairs.ts";
import { quote } from "../../../core/host/options.ts";
import type { PairSide } from "../pairs.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { optionsForRow, placeOf, type RowContext, type Sample } from "../sample.ts";

/** The lists that TRL would join. Other shapes, such as ShareGPT, are for trainers that convert them. */
function storedMessages(row: Row, { conversation }: Sample, side?: PairSide): unknown {
  if (!side && row.messages) return row.messages;
  const reply = row[side ?? "completion"];
  if (!Array.isArray(reply)) return undefined;
  const stored = Array.isArray(row.prompt) ? [...row.prompt, ...reply] : reply;
  return stored.length === conversation.messages.length ? stored : undefined;
}

/** Why TRL would fail on columns with its own names, or read less of them than we did. */
function columnProblem(row: Row, { conversation: { shape, columns = [] } }: Sample): string | undefined {
  if (columns.includes("preferred_output")) return "TRL reads a pair from prompt, chosen and rejected.";
  const own = shape === "preference"
    ? ["prompt", "chosen", "rejected"]
    : ["prompt", "messages", "completion"];
  const given = own.filter((key) => row[key] != null);
  if (!given.some((key) => holdsTurns(row[key]))) return undefined;
  if (shape === "messages" && given.includes("prompt")) {
    return "TRL reads the column prompt in place of messages, and fails if there is no completion.";
  }
  const other = given.find((key) => !Array.isArray(row[key]));
  if (other) return `${other} is ${quote(row[other])}, and TRL fails where it is no list of messages.`;
  if (columns.includes("system")) return "The column system was read as a first message. TRL leaves it out.";
}

export function checkTrlColumns(sample: Sample, { row }: RowContext): RowDiagnostic[] {
  const message = columnProblem(row, sample);
  return message ? [diagnose("stored-for-own-trainer", message, placeOf(sample, 0))] : [];
}

export function checkStored(sample: Sample, { row, side }: RowContext): RowDiagnostic[] {
  const { job, conversation, prompt } = sample;
  const stored = storedMessages(row, sample, side);
  if (!stored) return [];
  const repair = findRepair(
    job.tokenizer,
    stored,
    conversation,
    optionsForRow(job.options, conversation),
    prompt,
  );
  if (!repair) return [];
  const { message, data: { index, onlyRoles } } = repair;
  const fails = repair.rule === "stored-fails";
  if (!fails && onlyRoles && conversation.remarks.some(({ rule }) => rule === "role-renamed")) return [];
  const at = placeOf(sample, index);
  // TRL reads no flags, so a row that has them was written for another trainer.
  const isFlagged = conversation.messages.some((one) => flagOf(one) !== undefined);
  if (isFlagged) return [diagnose("stored-for-own-trainer", message, at)];
  const hasMedia = ({ content }: Message) => Array.isArray(content) && content.some(isMedia);
  const losesMedia = conversation.messages.some(hasMedia) && !prompt.messages.some(hasMedia);
  const remedy = losesMedia ? "This template takes only text. Use a model that takes such media." : undefined;
  return [diagnose(fails ? "stored-row-fails" : "stored-row-differs", message, at, remedy)];
}
