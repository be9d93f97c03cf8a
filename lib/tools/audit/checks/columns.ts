/** Columns that hold input for the model, and that the row's shape does not read. */
import { advice } from "../../../core/host/environment.ts";
import { unwrapJson } from "../../../core/messages/messages.ts";
import { isRecord, quote } from "../../../core/host/options.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import type { RowContext, Sample } from "../sample.ts";

const INTO_MESSAGES = "Move its text into the messages, or remove the column.";
const ONE_SYSTEM = "Keep one system prompt: in the column, or in the first message.";
const renameToSystem = (column: string) =>
  advice(`Read it as the system prompt with --column ${column}=system.`, `Rename ${column} to system.`);

/** The columns that some trainer or API gives to the model, each with the remedy for its loss. */
const INPUT_COLUMNS: Record<string, string> = {
  system: ONE_SYSTEM,
  system_prompt: renameToSystem("system_prompt"),
  system_message: renameToSystem("system_message"),
  documents: 'Store a list of objects such as {"title": …, "text": …}, or move the text into a message.',
  tools: "Write the tools into the prompt, or remove the column.",
  functions: "Keep one list of tools, in the column tools.",
  ...Object.fromEntries(
    [
      ...["instructions", "system_instruction", "systeminstruction"],
      ...["messages", "conversations", "conversation", "contents", "history"],
      ...["prompt", "instruction", "query", "input", "context"],
      ...["completion", "output", "response"],
    ].map((column) => [column, INTO_MESSAGES]),
  ),
};

/** These fields of a turn or a part say what kind it is, and are not text for the model. */
const KIND_FIELDS = ["role", "from", "type", "id", "tool_call_id"];

/** Every text in a value, at any depth. */
function textsIn(stored: unknown): string[] {
  const { value } = unwrapJson(stored);
  if (typeof value === "string") return value.trim() ? [value.trim()] : [];
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([field, item]) => KIND_FIELDS.includes(field) ? [] : textsIn(item));
}

function columnsRead({ conversation: { columns = [], tools, documents } }: Sample, { row }: RowContext) {
  const toolsColumn = row.tools ? "tools" : "functions";
  return [...columns, ...tools ? [toolsColumn] : [], ...documents ? ["documents"] : []];
}

/** A column that only repeats what the conversation says, as UltraChat's `prompt` does, loses nothing. */
export function checkUnreadColumns(sample: Sample, context: RowContext): RowDiagnostic[] {
  // Both sides of a pair come from the same columns.
  if (context.side === "rejected") return [];
  const read = columnsRead(sample, context);
  const unread = Object.keys(context.row).filter((column) =>
    Object.hasOwn(INPUT_COLUMNS, column) && !read.includes(column)
  );
  if (!unread.length) return [];

  const { messages, rejected } = sample.conversation;
  const said = [sample.text, ...textsIn([messages, rejected?.messages])].join("\n");
  const losses = unread.flatMap((column) => {
    const text = textsIn(context.row[column]).find((text) => !said.includes(text));
    return text === undefined ? [] : [{ column, text }];
  });
  if (!losses.length) return [];
  const sentences = losses.map(({ column, text }) =>
    `The column ${column} holds ${quote(text)}, which never reaches the prompt.`
  );
  const remedy = sample.job.joinsText
    ? "With no template, only the prompt and its reply are read. Move the text into the prompt."
    : INPUT_COLUMNS[losses[0].column];
  return [diagnose("column-dropped", sentences.join(" "), undefined, remedy)];
}
