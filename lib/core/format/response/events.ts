/** What a parser says of a reply that is still coming. The names are Python's. */
import type { Message } from "../../messages/messages.ts";

/** A region is a span of the reply that belongs to one field of the message. */
export type ResponseEvent =
  | { type: "region_open"; field: string }
  /** `dirty` text is raw, as a call's JSON is, and is not meant to be shown as it stands. */
  | { type: "region_chunk"; field: string; text: string; dirty: boolean }
  /** `value` is `null` if the region could not be read. */
  | { type: "region_close"; field: string; value: unknown };

/** Turns the pieces of a reply into events. The first piece is what the prompt wrote of the reply. */
export interface EventStream {
  feed(chunk: string): ResponseEvent[];
  /** `message` is what the whole reply was read as. */
  end(message: Message): ResponseEvent[];
}
