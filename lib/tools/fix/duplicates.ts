/** Finds the rows that repeat an earlier one. */
import { sha256 } from "../../core/hub/hash.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { MEDIA_COLUMNS } from "../../core/messages/media.ts";
import type { Message } from "../../core/messages/messages.ts";
import { readColumns, type Row } from "../../core/messages/shapes.ts";
import type { Place } from "../audit/finding.ts";

/** The columns that make two rows the same example. The ID of a row or of a call does not count. */
const MESSAGE_COLUMNS = ["messages", "prompt", "completion", "response", "chosen", "rejected"];
const OTHER_COLUMNS = [
  "system",
  "tools",
  "documents",
  "chat_template_kwargs",
  "label",
  "kto_tag",
  ...MEDIA_COLUMNS,
];

function withoutIds(messages: unknown): unknown {
  if (!Array.isArray(messages)) return messages;
  return messages.map((message: Message) => ({
    ...message,
    tool_call_id: undefined,
    tool_calls: message?.tool_calls?.map((call) => call.function),
  }));
}

function fingerprint(row: Row): string {
  const said = MESSAGE_COLUMNS.map((key) => withoutIds(row[key]));
  // Beside a conversation, `text` is only another column.
  const isText = !Array.isArray(row.messages) && said.filter((value) => value != null).length < 2;
  const content = [said, isText && row.text, OTHER_COLUMNS.map((key) => row[key])];
  return BigInt(`0x${sha256(stringifyJson(content)).slice(0, 24)}`).toString(36);
}

/** Returns a function that remembers each row, and gives the place of an earlier row with the same content. */
export function duplicateFinder(): (row: Row, place: Place) => Place | undefined {
  const firstPlaces = new Map<string, Place>();
  return (row, place) => {
    const key = fingerprint(readColumns(row));
    const first = firstPlaces.get(key);
    if (!first) firstPlaces.set(key, place);
    return first;
  };
}
