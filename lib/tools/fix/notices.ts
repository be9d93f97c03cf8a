/** What a trainer may not do as a mended file asks. `fix` counts the rows that each applies to. */
import type { Message } from "../../core/messages/messages.ts";
import type { Row } from "../../core/messages/shapes.ts";
import { readTrained } from "../../core/messages/trained.ts";
import { stringifyJson } from "../../core/jinja/json.ts";

export interface Notice {
  rows: number;
  message: string;
}

const listsIn = (...columns: unknown[]): Message[] =>
  columns.flatMap((list) => Array.isArray(list) ? list : []);

/** Replies in a `prompt` column need no flag, so theirs do not count. */
function flagsOf(row: Row): ReturnType<typeof readTrained>[] {
  const messages = listsIn(row.messages, row.completion, row.chosen, row.rejected);
  return messages.filter((message) => message?.role === "assistant").map(readTrained);
}

/** `load_dataset` takes the types of a file's columns from this much of its start. */
const FIRST_CHUNK = 10 * 2 ** 20;

/** Whether a row stands past the first chunk, with a field that no row in it had, or with tools, whose fields vary. */
function lateFields(): (row: Row, line: string) => boolean {
  const early = new Set<string>();
  let size = 0;
  return (row, line) => {
    const messages = listsIn(row.messages, row.prompt, row.completion, row.chosen, row.rejected);
    const fields = [...Object.keys(row), ...messages.flatMap((message) => Object.keys(message ?? {}))];
    if (size >= FIRST_CHUNK) return "tools" in row || fields.some((field) => !early.has(field));
    size += new TextEncoder().encode(line).length;
    for (const field of fields) early.add(field);
    return false;
  };
}

/** Gives `add`, for each row that is written, and then the notices that have `rows`. */
export function countNotices(): { add(row: Row, line: string): void; found(): Notice[] } {
  const table: [applies: (row: Row, line: string) => boolean, message: string][] = [
    [
      (row) => flagsOf(row).includes(false),
      "A reply that is not to be trained has weight: 0. axolotl needs message_field_training: weight. " +
      "TRL ignores it and trains the reply: for TRL, give --completions.",
    ],
    [
      (row) => flagsOf(row).some((trained) => typeof trained === "object"),
      "A reply is trained only in part, so its parts or calls keep their train flags. axolotl reads those of " +
      "text parts, and TRL none: for TRL, train on what audit --export writes.",
    ],
    [
      (row) => "original_prompt" in row,
      "The column prompt is now original_prompt, because TRL would read it in place of the conversation.",
    ],
    [
      (row) => /"\(\d+ bytes\)"/.test(stringifyJson([row.image, row.images, row.audio, row.video])),
      "JSON cannot hold the bytes of an image or a sound, so their size stands in their place.",
    ],
    [
      lateFields(),
      "There are tools or new fields past the first 10 MiB, from which load_dataset takes the columns' types. " +
      "If it fails to cast them, give it chunksize=2**30.",
    ],
  ];
  const notices = table.map(([, message]) => ({ rows: 0, message }));
  return {
    add: (row, line) => table.forEach(([applies], i) => notices[i].rows += Number(applies(row, line))),
    found: () => notices.filter(({ rows }) => rows > 0),
  };
}
