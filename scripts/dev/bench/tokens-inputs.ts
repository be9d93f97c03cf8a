/** The files that tokens.ts measures on, all in the messages shape. */
import { appendFileSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Message, RowError } from "../../../lib/core/messages/mod.ts";
import { parseRow, readRows } from "../../../lib/tools/read/mod.ts";
import { adaptContent, PLAIN_FORM } from "../../../lib/core/format/mod.ts";
import { readConversation } from "../../../lib/steps/conversation.ts";
import { stringifyJson } from "../../../lib/core/jinja/mod.ts";
import { ROOT } from "../../paths.ts";

export interface MessagesRow {
  messages: Message[];
  tools?: unknown;
}

/** The conversations of a dataset, or of all in a folder, each once. */
export async function realRows(path = join(ROOT, "../shared/datasets")): Promise<MessagesRow[]> {
  if (!existsSync(path)) throw new Error(`${path} does not exist. Name a fine-tuning set with --dataset.`);
  const files = statSync(path).isDirectory()
    ? readdirSync(path).sort().map((name) => join(path, name))
    : [path];
  const rows = new Map<string, MessagesRow>();
  for (const file of files) {
    for await (const batch of readRows(file)) {
      for (const raw of batch) {
        try {
          const { messages: read, tools } = readConversation(parseRow(raw));
          const messages = read.map((message) => adaptContent(message, PLAIN_FORM).message);
          rows.set(stringifyJson({ messages, tools }), { messages, tools });
        } catch (error) {
          if (!(error instanceof RowError)) throw error;
        }
      }
    }
  }
  if (!rows.size) throw new Error(`${path} holds no conversation. Name a fine-tuning set with --dataset.`);
  return [...rows.values()];
}

/** The first `count` rows of which half are Chinese, in turns with the others. Nothing if there are too few. */
export function halfChinese(rows: MessagesRow[], count: number): MessagesRow[] | undefined {
  function isChinese({ messages }: MessagesRow): boolean {
    const text = messages.map(({ content }) => content ?? "").join("");
    return (text.match(/\p{Script=Han}/gu)?.length ?? 0) > text.length / 10;
  }
  const [chinese, others] = [rows.filter(isChinese), rows.filter((row) => !isChinese(row))];
  if (Math.min(chinese.length, others.length) < count / 2) return undefined;
  return chinese.slice(0, count / 2).flatMap((row, i) => [others[i], row]);
}

/** Each further copy has its number before every message, so no row repeats, although its words do. */
export function writeRows(path: string, rows: MessagesRow[], copies = 1): string {
  for (let copy = 0; copy < copies; copy++) {
    const numbered = (message: Message) =>
      copy ? { ...message, content: `(${copy}) ${message.content}` } : message;
    const lines = rows.map(({ messages, tools }) =>
      `${stringifyJson({ messages: messages.map(numbered), tools })}\n`
    );
    appendFileSync(path, lines.join(""));
  }
  return path;
}

export const oneCharacter = (length: number): MessagesRow => ({
  messages: [{ role: "user", content: "a".repeat(length) }, { role: "assistant", content: "Yes." }],
});

export const manyTurns = (turns: number): MessagesRow => ({
  messages: Array.from({ length: turns }, (_, i) => ({
    role: i % 2 ? "assistant" : "user",
    content: `This is turn ${i} of a long talk about the tides.`,
  })),
});
