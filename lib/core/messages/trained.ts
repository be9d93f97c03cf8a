/** The flags with which a dataset says what is trained. */
import { isRecord } from "../host/options.ts";
import type { Message } from "./messages.ts";

/** OpenAI, axolotl, ms-swift, verl and LLaMA-Factory each have their own name for it. */
export const TRAIN_FLAGS = ["weight", "train", "loss", "loss_mask", "loss_weight"];

/**
 * Whether a message is trained. If only some of it is, this has a flag for each part and each call, and `framing` is the
 * flag for everything else, such as the stop token.
 */
export type Trained = boolean | { framing: boolean; content: boolean[]; tool_calls: boolean[] };

/** Reads a flag, also in the forms that a table stores, such as `0.0` or `"False"`. Undefined for any other value. */
export function readFlag(value: unknown): boolean | undefined {
  const text = typeof value?.valueOf() === "object" ? "" : String(value).trim().toLowerCase();
  if (text === "true" || text === "false") return text === "true";
  return text && Number(text) >= 0 ? Number(text) > 0 : undefined;
}

/** What the flags on a message or a part say. If they disagree, the answer is false. */
export function flagOf(holder: unknown): boolean | undefined {
  if (!isRecord(holder)) return undefined;
  let found: boolean | undefined;
  for (const name of TRAIN_FLAGS) {
    if (holder[name] != null && found !== false) found = readFlag(holder[name]) ?? found;
  }
  return found;
}

/** Only replies are trained. A part's own flag overrides its message's. */
export function readTrained(message: Message): Trained {
  if (message.role !== "assistant") return false;
  const framing = flagOf(message) ?? true;
  const each = (parts: unknown) => Array.isArray(parts) ? parts.map((part) => flagOf(part) ?? framing) : [];
  const [content, tool_calls] = [each(message.content), each(message.tool_calls)];
  const all = [...content, ...tool_calls];
  if (message.content && typeof message.content === "string") all.push(framing);
  if (all.every((trained) => trained === all[0])) return all[0] ?? framing;
  return { framing, content, tool_calls };
}

/** A part or a call without its training flags. */
export function withoutFlags<T extends object>(holder: T): T {
  if (!isRecord(holder) || !TRAIN_FLAGS.some((name) => name in holder)) return holder;
  const copy: Record<string, unknown> = { ...holder };
  for (const name of TRAIN_FLAGS) delete copy[name];
  return copy as T;
}
