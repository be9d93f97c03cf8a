/** A dataset's row becomes a conversation. */
import { type Message, unwrapJson } from "./messages.ts";
import { isRecord, quote } from "../options.ts";
import { type Reading, readList, readMessage, readText, wrongShape } from "./parts.ts";
import { RowError } from "../dataset/rules.ts";

export interface Example {
  shape: string;
  messages: Message[];
  /** Messages before this one are the prompt, even if the assistant wrote them. */
  firstTrained: number;
  /** The row's own tools, documents and template variables. */
  variables: Record<string, unknown>;
}

type Row = Record<string, unknown>;
type Read = (row: Row, keys: string[], reading: Reading) => { messages: Message[]; firstTrained?: number };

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
  const content = readText(row[instruction], instruction) + (input && `\n${input}`);
  return { messages: [...history, { role: "user", content }, say("assistant", row[output], output)] };
};

const promptAndCompletion: Read = (row, keys, reading) => {
  const [prompt, completion] = keys.map((key, i) =>
    Array.isArray(row[key])
      ? readTurns(row[key], key, reading)
      : [say(i ? "assistant" : "user", row[key], key)]
  );
  return { messages: [...prompt, ...completion], firstTrained: prompt.length };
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

function unknownShape(row: Row): RowError {
  const keys = Object.keys(row).filter((key) => row[key] != null);
  const begun = SHAPES.find(([, [first]]) => first in row)?.[1].find((key) => row[key] == null);
  const hint = isPreference(row)
    ? " It is a preference pair: audit its prompt with the chosen reply."
    : begun
    ? ` ${begun} is ${begun in row ? "null" : "missing"}.`
    : keys.length && keys.some((key) => Array.isArray(row[key]) && isRecord((row[key] as unknown[])[0]))
    ? " If one of them lists the rows, save that list alone; if the turns, name it messages."
    : "";
  const columns = keys.length ? `the columns ${keys.slice(0, 12).map(quote).join(", ")}` : "no columns";
  return new RowError("unknown-shape", `The row has ${columns}, which is no known shape.${hint}`);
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

export function readVariables(row: Row): Record<string, unknown> {
  const settings = unwrapJson(row.chat_template_kwargs || {}).value;
  if (!isRecord(settings)) throw wrongShape("chat_template_kwargs", settings, "an object");
  const tools = readTools(row);
  const documents = Array.isArray(row.documents) && row.documents.every(isRecord) ? row.documents : [];
  return { ...settings, ...tools.length && { tools }, ...documents.length && { documents } };
}

/** Column names count in any letter case. A row that is only a list is its messages. */
export function readColumns(value: unknown): Row {
  if (Array.isArray(value)) return { messages: value };
  if (!isRecord(value)) throw wrongShape("The row", value, "an object");
  const tidy = (key: string) => key.trim().toLowerCase();
  if (Object.keys(value).every((key) => key === tidy(key))) return value;
  return { ...Object.fromEntries(Object.entries(value).map(([key, item]) => [tidy(key), item])), ...value };
}

export function readExample(row: Row, reading: Reading): Example {
  const found = SHAPES.find(([, columns]) => columns.every((key) => row[key] != null));
  if (!found) throw unknownShape(row);
  const [shape, columns, read] = found;
  const { messages, firstTrained = 0 } = read(row, columns, reading);
  if (messages.at(-1)?.role !== "assistant" && isPreference(row)) throw unknownShape(row);
  if (!messages.length) throw new RowError("nothing-trained", "The row has no messages.");
  const system = row.system && messages[0].role !== "system" ? [say("system", row.system, "system")] : [];
  if (row.label === false || row.kto_tag === false) {
    const message =
      "The row is labelled false, as an example of what not to say, yet its reply counts as trained.";
    reading.flaws.push({ rule: "rejected-example", message });
  }
  return {
    shape,
    messages: [...system, ...messages],
    firstTrained: firstTrained + system.length,
    variables: readVariables(row),
  };
}
