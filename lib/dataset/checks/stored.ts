/** The audit reads a row however it is stored. A trainer hands its messages to the template as they are. */
import type { Row } from "../../chat/shapes.ts";
import { flagOf } from "../../chat/trained.ts";
import { findRepair } from "../../explain/repairs.ts";
import type { Side } from "../pairs.ts";
import type { Flaw } from "../rules.ts";
import { type Context, optionsForRow, placeOf, type Sample } from "../sample.ts";

/** The lists that TRL would join. Other shapes, such as ShareGPT, are for trainers that convert them. */
function storedMessages(row: Row, { conversation }: Sample, side?: Side): unknown {
  if (!side && row.messages) return row.messages;
  const reply = row[side ?? "completion"];
  if (!Array.isArray(reply)) return undefined;
  const stored = Array.isArray(row.prompt) ? [...row.prompt, ...reply] : reply;
  return stored.length === conversation.messages.length ? stored : undefined;
}

export function checkStored(sample: Sample, { row, side }: Context): Flaw[] {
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
  const { message, fails, index, onlyRoles } = repair;
  if (!fails && onlyRoles && conversation.remarks.some(({ rule }) => rule === "role-renamed")) return [];
  const at = placeOf(sample, index);
  // TRL reads no flags, so a row that has them was written for another trainer.
  const isFlagged = conversation.messages.some((one) => flagOf(one) !== undefined);
  if (isFlagged) return [{ rule: "stored-for-own-trainer", message, at }];
  return [{ rule: fails ? "stored-row-fails" : "stored-row-differs", message, at }];
}
