/**
 * The steps, composed once. `applyChatTemplate`, `trace`, `chat`, `fit`, the commands and the audit all come through
 * here, so they cannot disagree.
 *
 *     conversation ─▶ render ─▶ encode ─▶ mask ─▶ truncate ─▶ pad ─▶ batch
 */
import { checkMessages } from "../core/messages/messages.ts";
import { NO_TEMPLATE, sharedIds } from "../core/format/no-template.ts";
import { type ChatOptions, encoderOptions, renderOptions } from "../core/format/options.ts";
import type { Prompt } from "../core/format/prompt.ts";
import { type Tokens, warnIfTooLong } from "../core/tokenizer/sequences.ts";
import { lengthSettings, type Truncation } from "../core/tokenizer/settings.ts";
import { type Batch, toBatch } from "../core/tokenizer/shape.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, isBatch, messagesOf } from "./conversation.ts";
import { encode } from "./encode.ts";
import { isTrained, type Labels, mask, type TrainOn } from "./mask.ts";
import { pad } from "./pad.ts";
import { render } from "./render.ts";
import { truncate, truncateWithOverflow } from "./truncate.ts";

/** What a masked row has. */
export type Labelled = Tokens & Labels & { offset_mapping: [number, number][] };

export interface Walk<T> {
  /** For each conversation: its prompt, and all of its tokens, before any were cut or added. */
  prompts: Prompt[];
  whole: T[];
  /** What the model gets. */
  batch: Batch<T>;
  /** The conversation that each row of the batch came from. With overflow, one gives several rows. */
  samples: number[];
}

type Conversations = ConversationOrMessages | readonly ConversationOrMessages[];

/** Takes one conversation or a batch. Without `train_on` there is no mask, and no origin is ever traced. */
export function walk(tokenizer: Tokenizer, given: Conversations, options: ChatOptions): Walk<Tokens>;
export function walk(
  tokenizer: Tokenizer,
  given: Conversations,
  options: ChatOptions,
  train_on: TrainOn,
): Walk<Labelled>;
export function walk(
  tokenizer: Tokenizer,
  given: Conversations,
  options: ChatOptions,
  train_on?: TrainOn,
): Walk<Tokens> {
  const forTemplate = renderOptions(options);
  const prompts = conversationsOf(given).map((conversation) => render(tokenizer, conversation, forTemplate));

  const forEncoder = encoderOptions(options);
  const { truncation, padding } = lengthSettings(tokenizer, forEncoder);
  const whole = prompts.map((prompt): Tokens => {
    const encoding = encode(tokenizer, prompt, {
      sanitize_control_tokens: options.sanitize_control_tokens,
      split_special_tokens: forEncoder.split_special_tokens,
      return_attention_mask: true,
      return_token_type_ids: forEncoder.return_token_type_ids,
      return_special_tokens_mask: forEncoder.return_special_tokens_mask,
      return_offsets_mapping: forEncoder.return_offsets_mapping || (train_on ? undefined : false),
      verbose: false,
    });
    if (!train_on) return encoding;
    const masked = mask(encoding, prompt, { train_on });
    return prompt.template === NO_TEMPLATE ? trainSeam(tokenizer, masked, prompt) : masked;
  });

  const kept = whole.map((encoding) => truncation ? cut(encoding, truncation) : [encoding]);
  const rows = kept.flat();
  if (forEncoder.verbose !== false && options.max_length == null) warnIfTooLong(tokenizer, rows);

  const batch = padding ? pad(rows, padding) : toBatch(rows);
  const samples = kept.flatMap((windows, sample) => windows.map(() => sample));
  return { prompts, whole, batch, samples };
}

export function conversationsOf(given: Conversations): readonly ConversationOrMessages[] {
  if (!isBatch(given)) return [given];
  given.forEach((conversation, i) => checkMessages(messagesOf(conversation), `batch[${i}]`));
  return given;
}

/** With no header between them, a completion may merge with its prompt. TRL trains from the first ID that changes. */
function trainSeam(
  tokenizer: Tokenizer,
  masked: Tokens & Labels,
  { text, replies }: Prompt,
): Tokens & Labels {
  if (!replies.length) return masked;
  const asked = encode(tokenizer, text.slice(0, replies[0].start), { verbose: false }).input_ids;
  const { input_ids, labels, reasons } = masked;
  const firstTrained = reasons.findIndex(isTrained);
  for (let i = sharedIds(asked, input_ids); i < firstTrained; i++) {
    labels[i] = input_ids[i];
    reasons[i] = "reply";
  }
  return masked;
}

function cut(encoding: Tokens, truncation: Truncation): Tokens[] {
  if (truncation.overflow || truncation.strategy !== "longest_first") {
    return truncateWithOverflow(encoding, truncation);
  }
  return [truncate(encoding, { max_length: truncation.length, truncation_side: truncation.side })];
}
