/** What a user should know before training on the written file, with the number of rows that each point affects. */
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import type { Message } from "../../core/messages/messages.ts";
import { readLabel, type Row } from "../../core/messages/shapes.ts";
import { readTrained, type Trained } from "../../core/messages/trained.ts";
import { type RowSpan, TYPED_BYTES } from "./column-types.ts";

export type Notice = Diagnostic<string, { rows: number }>;

/** A row that was written, and what happened to it on the way. */
export interface WrittenRow {
  row: Row;
  /** Its `prompt` and replies were strings, and are now messages. */
  wasText?: boolean;
  /** A number that `load_dataset` cannot read was replaced. */
  respelled?: boolean;
  base64Columns?: string[];
}

/** Replies in a `prompt` column need no flag, so theirs do not count. */
function flagsOf({ messages, completion, chosen, rejected }: Row): Trained[] {
  const all: Message[] = [messages, completion, chosen, rejected].filter(Array.isArray).flat();
  return all.filter((message) => message?.role === "assistant").map(readTrained);
}

const ROW_NOTICES: {
  rule: string;
  applies(written: WrittenRow, bytes: number): boolean;
  message: string;
  remedy?: string;
}[] = [
  {
    rule: "untrained-reply",
    applies: ({ row }) => flagsOf(row).includes(false),
    message: "A reply that is not to be trained has weight: 0. TRL ignores that and trains the reply.",
    remedy: "For TRL, give --completions. For axolotl, set message_field_training: weight.",
  },
  {
    rule: "partly-trained-reply",
    applies: ({ row }) => flagsOf(row).some((trained) => typeof trained === "object"),
    message:
      "A reply is trained only in part, so its parts or calls keep their train flags. axolotl reads the " +
      "flags of text parts, and TRL reads none.",
    remedy: "For TRL, train on what audit --export writes.",
  },
  {
    rule: "prompt-renamed",
    applies: ({ row }) => "original_prompt" in row,
    message:
      "The column prompt is now original_prompt, because TRL would read it in place of the conversation.",
  },
  {
    rule: "strings-became-messages",
    applies: ({ wasText }) => Boolean(wasText),
    message:
      "The prompt and its reply were strings and are now messages, so TRL applies the chat template to them.",
    remedy: "To keep the strings, give --no-template.",
  },
  {
    rule: "rejected-example",
    applies: ({ row }) => readLabel(row) === false,
    message: "The label is false, which only a KTO trainer understands. Any other would learn the reply.",
    remedy: "For supervised training, give --drop rejected-example.",
  },
  {
    rule: "number-respelled",
    applies: ({ respelled }) => Boolean(respelled),
    message:
      "load_dataset cannot read NaN, Infinity or an integer beyond 64 bits. NaN is now null, and the others are strings.",
  },
  {
    rule: "row-over-1-mb",
    applies: (_, bytes) => bytes > 1_000_000,
    message: "The row is larger than 1 MB, which load_dataset cannot read with pyarrow 27.",
    remedy: "Read the file's lines with json.loads and Dataset.from_generator.",
  },
];

function notice(rule: string, rows: number, message: string, remedy?: string): Notice {
  return { rule, severity: "note", message, remedy, data: { rows } };
}

function movedNotice(late: RowSpan[]): Notice {
  const message =
    "The row was moved to the top of the file. It is the first with a new column or type, and " +
    "load_dataset takes the types from the first 10 MiB.";
  const fit = late.reduce((size, { start, end }) => size + end - start, 0) < TYPED_BYTES;
  const remedy = fit ? undefined : "These rows pass 10 MiB themselves, so give load_dataset chunksize=2**30.";
  return notice("moved-to-top", late.length, message, remedy);
}

/** A trainer reads all rows of a file from the same columns. */
function layoutOf(row: Row): string {
  if ("chosen" in row && "rejected" in row && !("messages" in row)) return "chosen and rejected";
  return "messages" in row ? "messages" : "prompt and completion";
}

export class NoticeTally {
  readonly #counts = ROW_NOTICES.map(() => 0);
  readonly #layouts = new Map<string, number>();
  readonly #base64 = new Map<string, number>();

  add(written: WrittenRow, bytes: number): void {
    const increase = (counts: Map<string, number>, key: string) =>
      counts.set(key, (counts.get(key) ?? 0) + 1);
    ROW_NOTICES.forEach(({ applies }, i) => this.#counts[i] += Number(applies(written, bytes)));
    increase(this.#layouts, layoutOf(written.row));
    for (const column of written.base64Columns ?? []) increase(this.#base64, column);
  }

  /** `late` are the rows that are moved to the top of the file. */
  notices(late: RowSpan[]): Notice[] {
    const [[usual] = [], ...others] = [...this.#layouts].sort(([, a], [, b]) => b - a);
    return [
      ...ROW_NOTICES.map(({ rule, message, remedy }, i) => notice(rule, this.#counts[i], message, remedy)),
      ...others.map(([layout, rows]) =>
        notice(
          "mixed-layouts",
          rows,
          `The row has ${layout}, and others have ${usual}. TRL reads one layout from a file.`,
          "Give --completions to write all conversations alike, and keep preference pairs in their own file.",
        )
      ),
      ...[...this.#base64].map(([column, rows]) =>
        notice(
          "bytes-as-base64",
          rows,
          `The column ${column} holds bytes, which JSON can hold only as base64 text.`,
          "In Python, base64.b64decode gives them back.",
        )
      ),
      movedNotice(late),
    ].filter(({ data }) => data!.rows > 0);
  }
}
