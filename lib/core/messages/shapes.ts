/** The shapes in which datasets store a conversation. */
import { isRecord, quote } from "../host/options.ts";
import { fromAnyTool, fromGemini, fromGeminiConfig, fromResponses, listOf } from "./apis.ts";
import { type Message, unwrapJson } from "./messages.ts";
import { holdsTurns, readPair, readSide } from "./pairs.ts";
import { type MessageContext, nanAsNull, readList, readMessage, readText, say } from "./parts.ts";
import { RowError, wrongShape } from "./row-error.ts";
import { readFlag } from "./trained.ts";
import { readTurns } from "./turns.ts";

/** A dataset's row, or a request's body: values by the name of their column. */
export type Row = Record<string, unknown>;

/** `promptLength` counts the messages that are the prompt, even if the assistant wrote them. */
type Read = (
  row: Row,
  keys: string[],
  reading: MessageContext,
) => { messages: Message[]; promptLength?: number };

const conversation: Read = (row, [key], reading) => ({
  messages: readTurns(reading.take(row, key), key, reading),
});

/** In a preference pair, these two have no column for the reply. */
const alpaca: Read = (row, [instruction, output], { take }) => {
  const history = readList(take(row, "history") || [], "history", "a list of pairs").flatMap((pair, i) => {
    if (!Array.isArray(pair) || pair.length !== 2) {
      throw wrongShape(`history[${i}]`, pair, "a question and its reply");
    }
    return [say("user", pair[0], `history[${i}][0]`), say("assistant", pair[1], `history[${i}][1]`)];
  });
  const input = readText(take(row, "input") ?? take(row, "context") ?? "", "input");
  const content = [readText(take(row, instruction), instruction), input].filter(Boolean).join("\n");
  const reply = output ? [say("assistant", take(row, output), output)] : [];
  return { messages: [...history, { role: "user", content }, ...reply] };
};

const promptAndCompletion: Read = (row, keys, reading) => {
  const [prompt, completion = []] = keys.map((key, i) =>
    readSide(row, key, i ? "assistant" : "user", reading)
  );
  return { messages: [...prompt, ...completion], promptLength: prompt.length };
};

const isList = (stored: unknown) => Array.isArray(unwrapJson(stored).value);

/** A stored response has the reply in `output`. */
const responses: Read = (row, _, reading) => ({
  messages: [["instructions", "system"], ["input", "user"], ["output", "assistant"]].flatMap(
    ([key, role]) => {
      const stored = reading.take(row, key) ?? [];
      return isList(stored) ? readTurns(stored, key, reading, fromResponses) : [say(role, stored, key)];
    },
  ),
});

const gemini: Read = (row, [key], reading) => {
  const turnsOf = (stored: unknown) =>
    listOf(unwrapJson(stored).value).map((turn) =>
      isRecord(turn) && !("text" in turn) ? turn : { parts: turn }
    );
  const name = row.system_instruction == null ? "systeminstruction" : "system_instruction";
  const system = turnsOf(reading.take(row, name)).map((turn) => ({ ...turn, role: "system" }));
  return {
    messages: [
      ...readTurns(system, "systemInstruction", reading, fromGemini),
      ...readTurns(turnsOf(reading.take(row, key)), key, reading, fromGemini),
    ],
  };
};

/** Many tables have a column `input` or `contents` of plain text, which is no request. */
const isResponses = ({ input, instruction, instructions, model }: Row) =>
  instruction == null && (Array.isArray(input) || holdsTurns(input) || instructions != null || model != null);
const isGemini = ({ contents, model }: Row) => isRecord(contents) || isList(contents) || model != null;

type Shape = [name: string, columns: string[], read: Read, accepts?: (row: Row) => boolean];

/** The first shape whose columns a row has is the one that reads it. */
const SHAPES: Shape[] = [
  ["messages", ["messages"], conversation],
  ["sharegpt", ["conversations"], conversation],
  ["sharegpt", ["conversation"], conversation],
  ["alpaca", ["instruction", "output"], alpaca],
  ["alpaca", ["instruction", "response"], alpaca],
  ["prompt/completion", ["prompt", "completion"], promptAndCompletion],
  ["prompt/completion", ["prompt", "response"], promptAndCompletion],
  ["ms-swift", ["query", "response"], alpaca],
  ["responses", ["input"], responses, isResponses],
  ["gemini", ["contents"], gemini, isGemini],
];

/** Where a pair's prompt may be. TRL reads `prompt` and nothing else, so a list there comes first. */
const PROMPT: Shape = ["", ["prompt"], promptAndCompletion];
const PROMPT_SHAPES: Shape[] = [...SHAPES, ["", ["instruction"], alpaca], PROMPT];

/** The names that a column can be given with `--column`. */
export const KNOWN_COLUMNS = [
  ...new Set(SHAPES.flatMap(([, columns]) => columns)),
  ...["history", "system", "tools", "documents", "chosen", "rejected", "label", "images"],
];

const findShape = (row: Row, shapes: Shape[]) =>
  shapes.find(([, columns, , accepts]) =>
    columns.every((key) => row[key] != null) && (accepts?.(row) ?? true)
  );

function hintFor(row: Row): string {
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
 * for. A list of tools beside `messages`, or a pair of them, is what a trainer would be given, and stays as it is.
 */
function readTools(row: Row): object[] {
  const stored = row.tools || row.functions || [];
  const isFinal = Array.isArray(row.tools) && (row.messages != null || Array.isArray(row.chosen));
  const { value } = unwrapJson(stored);
  return readList(isRecord(value) ? [value] : value, "tools", "a list of JSON schemas").flatMap((item, i) => {
    const tool = unwrapJson(item).value;
    if (!isRecord(tool)) throw wrongShape(`tools[${i}]`, item, "a JSON schema");
    return fromAnyTool(tool, isFinal);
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

/** Column names count in any letter case. */
export const tidyName = (key: string): string => key.trim().toLowerCase();

/** A row that is only a list is its messages. */
export function readColumns(value: unknown): Row {
  if (Array.isArray(value)) return { messages: value };
  if (!isRecord(value)) throw wrongShape("The row", value, "an object");
  // OpenAI's client library merges extra_body into the body.
  const row = nanAsNull(
    isRecord(value.extra_body) ? { ...value, ...value.extra_body } : fromGeminiConfig(value),
  );
  if (Object.keys(row).every((key) => key === tidyName(key))) return row;
  return { ...Object.fromEntries(Object.entries(row).map(([key, item]) => [tidyName(key), item])), ...row };
}

export interface Shaped {
  shape: string;
  messages: Message[];
  promptLength: number;
  /** The other side of a preference pair, prompt and all. */
  rejected?: Message[];
}

/** By default, pandas' `to_json` writes one object of columns, each with its cells by their index. */
function refuseWholeTable(row: Row): void {
  const isColumn = (cells: unknown) => isRecord(cells) && /^\d+$/.test(Object.keys(cells)[0]);
  const columns = Object.values(row);
  if (!columns.length || !columns.every(isColumn)) return;
  throw new RowError(
    "unknown-shape",
    'The row is a whole table, column by column. In pandas, write it with to_json(orient="records", lines=True).',
  );
}

function readSides(row: Row, reading: MessageContext): Shaped {
  refuseWholeTable(row);
  const pair = readPair(row, reading, () => {
    const found = holdsTurns(row.prompt) ? PROMPT : findShape(row, PROMPT_SHAPES);
    return found ? found[2](row, found[1], reading).messages : [];
  });
  if (pair) {
    const [messages, rejected] = [pair.chosen, pair.rejected].map((side) => [...pair.prompt, ...side]);
    return { shape: "preference", messages, rejected, promptLength: pair.prompt.length };
  }
  const found = findShape(row, SHAPES);
  if (!found) throw unknownShape(row);
  const [shape, columns, read] = found;
  return { shape, promptLength: 0, ...read(row, columns, reading) };
}

/** Whether a KTO row is an example of what to say. Undefined for any other row. */
export function readLabel(row: Row): boolean | undefined {
  const label = row.label ?? row.kto_tag;
  return label == null || Number(label) > 1 ? undefined : readFlag(label);
}

/** The columns that TRL would join with no template, if they are strings. */
const JOINED: Record<string, string[]> = {
  "prompt/completion": ["prompt", "completion"],
  preference: ["chosen", "rejected"],
};

function remarkOn(row: Row, shape: string, { remarks }: MessageContext): void {
  if (readLabel(row) === false) {
    const message =
      "The row is labelled false, as an example of what not to say, yet its reply counts as trained.";
    remarks.push({ rule: "rejected-example", message });
  }
  const isText = (key: string) => typeof row[key] === "string" && !holdsTurns(row[key]);
  if (JOINED[shape]?.every(isText) && (isText("prompt") || !findShape(row, PROMPT_SHAPES))) {
    const message = `${JOINED[shape].join(" and ")} are strings, which TRL joins with no template. ` +
      "They were read as a user's message and its reply.";
    remarks.push({ rule: "joined-without-template", message });
  }
}

export function readShape(row: Row, reading: MessageContext): Shaped {
  const { shape, messages, rejected, promptLength } = readSides(row, reading);
  if (!messages.length || rejected?.length === 0) {
    throw new RowError("nothing-trained", "The row has no messages.");
  }
  remarkOn(row, shape, reading);
  const hasSystem = row.system && messages[0].role !== "system";
  const content = hasSystem && reading.take(row, "system");
  const system = content ? [readMessage({ role: "system", content }, "system", reading)] : [];
  return {
    shape,
    messages: [...system, ...messages],
    rejected: rejected && [...system, ...rejected],
    promptLength: promptLength + system.length,
  };
}
