/** The shapes in which datasets store a conversation. */
import { isRecord, quote } from "../options.ts";
import { type Message, unwrapJson } from "./messages.ts";
import { type Reading, readList, readMessage, readText } from "./parts.ts";
import { RowError, wrongShape } from "./row-error.ts";

/** A dataset's row, or a request's body: values by the name of their column. */
export type Row = Record<string, unknown>;

/** `promptLength` counts the messages that are the prompt, even if the assistant wrote them. */
type Read = (row: Row, keys: string[], reading: Reading) => { messages: Message[]; promptLength?: number };

const say = (role: string, value: unknown, place: string): Message => ({
  role,
  content: readText(value, place),
});

function readTurns(stored: unknown, place: string, reading: Reading): Message[] {
  return readList(stored, place, "a list of messages").map((turn, i) =>
    readMessage(turn, `${place}[${i}]`, reading)
  );
}

const conversation: Read = (row, [key], reading) => ({ messages: readTurns(row[key], key, reading) });

const alpaca: Read = (row, [instruction, output]) => {
  const history = readList(row.history || [], "history", "a list of pairs").flatMap((pair, i) => {
    if (!Array.isArray(pair) || pair.length !== 2) {
      throw wrongShape(`history[${i}]`, pair, "a question and its reply");
    }
    return [say("user", pair[0], `history[${i}][0]`), say("assistant", pair[1], `history[${i}][1]`)];
  });
  const input = readText(row.input ?? row.context ?? "", "input");
  const content = [readText(row[instruction], instruction), input].filter(Boolean).join("\n");
  return { messages: [...history, { role: "user", content }, say("assistant", row[output], output)] };
};

const promptAndCompletion: Read = (row, keys, reading) => {
  const [prompt, completion] = keys.map((key, i) =>
    Array.isArray(row[key])
      ? readTurns(row[key], key, reading)
      : [say(i ? "assistant" : "user", row[key], key)]
  );
  return { messages: [...prompt, ...completion], promptLength: prompt.length };
};

/** The first shape whose columns a row has is the one that reads it. */
const SHAPES: [name: string, columns: string[], read: Read][] = [
  ["messages", ["messages"], conversation],
  ["sharegpt", ["conversations"], conversation],
  ["sharegpt", ["conversation"], conversation],
  ["alpaca", ["instruction", "output"], alpaca],
  ["alpaca", ["instruction", "response"], alpaca],
  ["prompt/completion", ["prompt", "completion"], promptAndCompletion],
  ["prompt/completion", ["prompt", "response"], promptAndCompletion],
];

const isPreference = (row: Row) =>
  Object.keys(row).some((key) => /^chosen(_|$)/.test(key) && row[key] != null);

function hintFor(row: Row): string {
  if (isPreference(row)) return " It is a preference pair: audit its prompt with the chosen reply.";
  const begun = SHAPES.find(([, [first]]) => first in row)?.[1].find((key) => row[key] == null);
  if (begun) return ` ${begun} is ${begun in row ? "null" : "missing"}.`;
  const holdsList = Object.values(row).some((value) => Array.isArray(value) && isRecord(value[0]));
  return holdsList
    ? " If one of them lists the rows, save that list alone; if the turns, name it messages."
    : "";
}

function unknownShape(row: Row): RowError {
  const keys = Object.keys(row).filter((key) => row[key] != null);
  const columns = keys.length ? `the columns ${keys.slice(0, 12).map(quote).join(", ")}` : "no columns";
  return new RowError("unknown-shape", `The row has ${columns}, which is no known shape.${hintFor(row)}`);
}

/**
 * ShareGPT's tools, and OpenAI's older `functions`, are bare schemas, which get the wrapping that templates are written
 * for. A list of tools beside `messages` is what a trainer would be given, and stays as it is.
 */
function readTools(row: Row): object[] {
  const stored = row.tools || row.functions || [];
  const isFinal = Array.isArray(row.tools) && row.messages != null;
  const { value } = unwrapJson(stored);
  return readList(isRecord(value) ? [value] : value, "tools", "a list of JSON schemas").map((item, i) => {
    const tool = unwrapJson(item).value;
    if (!isRecord(tool)) throw wrongShape(`tools[${i}]`, item, "a JSON schema");
    return "name" in tool && !isFinal ? { type: "function", function: tool } : tool;
  });
}

/** What a row gives the template besides its messages. */
export interface Supplies {
  tools?: object[];
  documents?: object[];
  /** Its `chat_template_kwargs`, such as `enable_thinking`. */
  variables: Record<string, unknown>;
}

export function readSupplies(row: Row): Supplies {
  const variables = unwrapJson(row.chat_template_kwargs || {}).value;
  if (!isRecord(variables)) throw wrongShape("chat_template_kwargs", variables, "an object");
  const supplies: Supplies = { variables };
  const tools = readTools(row);
  if (tools.length) supplies.tools = tools;
  const { documents } = row;
  if (Array.isArray(documents) && documents.length && documents.every(isRecord)) {
    supplies.documents = documents;
  }
  return supplies;
}

/** Column names count in any letter case. A row that is only a list is its messages. */
export function readColumns(value: unknown): Row {
  if (Array.isArray(value)) return { messages: value };
  if (!isRecord(value)) throw wrongShape("The row", value, "an object");
  // OpenAI's client library merges extra_body into the body.
  const row = isRecord(value.extra_body) ? { ...value, ...value.extra_body } : value;
  const tidy = (key: string) => key.trim().toLowerCase();
  if (Object.keys(row).every((key) => key === tidy(key))) return row;
  return { ...Object.fromEntries(Object.entries(row).map(([key, item]) => [tidy(key), item])), ...row };
}

export function readShape(
  row: Row,
  reading: Reading,
): { shape: string; messages: Message[]; promptLength: number } {
  const found = SHAPES.find(([, columns]) => columns.every((key) => row[key] != null));
  if (!found) throw unknownShape(row);
  const [shape, columns, read] = found;
  const { messages, promptLength = 0 } = read(row, columns, reading);
  if (messages.at(-1)?.role !== "assistant" && isPreference(row)) throw unknownShape(row);
  if (!messages.length) throw new RowError("nothing-trained", "The row has no messages.");
  const system = row.system && messages[0].role !== "system" ? [say("system", row.system, "system")] : [];
  if (row.label === false || row.kto_tag === false) {
    const message =
      "The row is labelled false, as an example of what not to say, yet its reply counts as trained.";
    reading.remarks.push({ rule: "rejected-example", message });
  }
  return { shape, messages: [...system, ...messages], promptLength: promptLength + system.length };
}
