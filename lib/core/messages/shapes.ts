/** The shapes in which datasets store a conversation. */
import { advice } from "../host/environment.ts";
import { isRecord, quote } from "../host/options.ts";
import {
  fromAnyTool,
  fromGemini,
  fromGeminiConfig,
  fromResponses,
  geminiSettings,
  geminiTurns,
  requestInPair,
  storedInputFields,
} from "./apis.ts";
import { type Message, unwrapJson } from "./messages.ts";
import { holdsTurns, readPair, readSide } from "./pairs.ts";
import {
  type MessageContext,
  nanAsNull,
  readList,
  readMessage,
  readText,
  textMessage,
} from "./read-message.ts";
import { RowError, wrongShape } from "./row-error.ts";
import { readFlag } from "./trained.ts";
import { readTurns } from "./turns.ts";

/** A dataset's row, or a request's body: values by the name of their column. */
export type Row = Record<string, unknown>;

/** `promptLength` counts the messages that are the prompt, even if the assistant wrote them. */
type Read = (
  row: Row,
  keys: string[],
  context: MessageContext,
) => { messages: Message[]; promptLength?: number };

const conversation: Read = (row, [key], context) => ({
  messages: readTurns(context.take(row, key), key, context),
});

/** This reader and the next also read the prompt of a preference pair, and then get no column for the reply. */
const alpaca: Read = (row, [instruction, output], { take }) => {
  const history = readList(take(row, "history") || [], "history", "a list of pairs").flatMap((pair, i) => {
    if (!Array.isArray(pair) || pair.length !== 2) {
      throw wrongShape(`history[${i}]`, pair, "a question and its reply");
    }
    return [
      textMessage("user", pair[0], `history[${i}][0]`),
      textMessage("assistant", pair[1], `history[${i}][1]`),
    ];
  });
  const input = readText(take(row, "input") ?? take(row, "context") ?? "", "input");
  const content = [readText(take(row, instruction), instruction), input].filter(Boolean).join("\n");
  const reply = output ? [textMessage("assistant", take(row, output), output)] : [];
  return { messages: [...history, { role: "user", content }, ...reply] };
};

const promptAndCompletion: Read = (row, keys, context) => {
  const [prompt, completion = []] = keys.map((key, i) =>
    readSide(row, key, i ? "assistant" : "user", context)
  );
  return { messages: [...prompt, ...completion], promptLength: prompt.length };
};

const isList = (stored: unknown) => Array.isArray(unwrapJson(stored).value);

/** A stored response has the reply in `output`. */
const responses: Read = (row, _, context) => ({
  messages: [["instructions", "system"], ["input", "user"], ["output", "assistant"]].flatMap(
    ([key, role]) => {
      const stored = context.take(row, key) ?? [];
      return isList(stored)
        ? readTurns(stored, key, context, fromResponses)
        : [textMessage(role, stored, key)];
    },
  ),
});

const gemini: Read = (row, [key], context) => {
  const name = row.system_instruction == null ? "systeminstruction" : "system_instruction";
  const system = geminiTurns(context.take(row, name)).map((turn) => ({ ...turn, role: "system" }));
  return {
    messages: [
      ...readTurns(system, "systemInstruction", context, fromGemini),
      ...readTurns(geminiTurns(context.take(row, key)), key, context, fromGemini),
    ],
  };
};

const pairRequest: Read = (row, [key], context) => {
  context.take(row, key);
  return { messages: readTurns(requestInPair(row)!.messages, `${key}.messages`, context) };
};

/** Many tables have a column `input` or `contents` of plain text, which does not make a row an API request. */
const isRequest = (row: Row) => row.model != null || storedInputFields(row).length > 0;
const isResponses = (row: Row) =>
  row.instruction == null && (holdsTurns(row.input) || row.instructions != null || isRequest(row));
const isGemini = (row: Row) =>
  isRecord(row.contents) || isList(row.contents) || isRequest(row) || geminiSettings(row) !== undefined;

type Shape = [name: string, columns: string[], read: Read, accepts?: (row: Row) => boolean];

/** The first shape whose columns a row has is the one that reads it. */
const SHAPES: Shape[] = [
  ["messages", ["messages"], conversation],
  ["sharegpt", ["conversations"], conversation],
  ["sharegpt", ["conversation"], conversation, (row) => !storedInputFields(row).includes("conversation")],
  ["alpaca", ["instruction", "output"], alpaca],
  ["alpaca", ["instruction", "response"], alpaca],
  ["prompt/completion", ["prompt", "completion"], promptAndCompletion],
  ["prompt/completion", ["prompt", "response"], promptAndCompletion],
  ["ms-swift", ["query", "response"], alpaca],
  ["responses", ["input"], responses, isResponses],
  ["gemini", ["contents"], gemini, isGemini],
];

/** The shapes in which a pair's prompt may be stored. TRL reads only `prompt`, so a list of messages there comes first. */
const PROMPT: Shape = ["", ["prompt"], promptAndCompletion];
const PROMPT_SHAPES: Shape[] = [
  ["", ["input"], pairRequest, (row) => Boolean(requestInPair(row))],
  ...SHAPES,
  ["", ["instruction"], alpaca],
  PROMPT,
];

/** The column names that have a meaning here. */
export const KNOWN_COLUMNS = [
  ...new Set(SHAPES.flatMap(([, columns]) => columns)),
  ...["history", "system", "tools", "documents", "chosen", "rejected", "label", "kto_tag", "images", "text"],
];

const findShape = (row: Row, shapes: Shape[]) =>
  shapes.find(([, columns, , accepts]) =>
    columns.every((key) => row[key] != null) && (accepts?.(row) ?? true)
  );

function hintFor(row: Row): string {
  const begun = SHAPES.find(([, [first]]) => first in row)?.[1].find((key) => row[key] == null);
  if (begun) return ` ${begun} is ${begun in row ? "null" : "missing"}.`;
  if (typeof row.text === "string") {
    return ` To train on text as it is, give ${advice("--no-template", "no_template")}.`;
  }
  const holdsList = Object.values(row).some((value) => Array.isArray(value) && isRecord(value[0]));
  return holdsList
    ? " If one of them lists the rows, save that list alone; if the turns, name it messages."
    : "";
}

function unknownShape(row: Row): RowError {
  // A column is in the row under its tidy name too. The name as it was written comes later, and replaces that.
  const stored = Object.keys(row).filter((key) => row[key] != null);
  const keys = [...new Map(stored.map((key) => [tidyName(key), key])).values()];
  const columns = keys.length ? `the columns ${keys.slice(0, 12).map(quote).join(", ")}` : "no columns";
  return new RowError("unknown-shape", `The row has ${columns}, which is no known shape.${hintFor(row)}`);
}

/**
 * ShareGPT's tools and OpenAI's older `functions` are bare schemas, so they get the `function` wrapper that templates
 * expect. A list of tools in a row that TRL reads directly stays as it is, since TRL would not wrap it either.
 */
function readTools(row: Row): object[] {
  const stored = row.tools || row.functions || requestInPair(row)?.tools || [];
  const isFinal = Array.isArray(row.tools) && (row.messages != null || Array.isArray(row.chosen));
  const { value } = unwrapJson(stored);
  return readList(isRecord(value) ? [value] : value, "tools", "a list of JSON schemas").flatMap((item, i) => {
    const tool = unwrapJson(item).value;
    if (!isRecord(tool)) throw wrongShape(`tools[${i}]`, item, "a JSON schema");
    return fromAnyTool(tool, isFinal);
  });
}

/** What a row gives the template besides its messages. */
export interface TemplateInputs {
  tools?: object[];
  documents?: object[];
  /** Its `chat_template_kwargs`, such as `enable_thinking`. */
  variables: Record<string, unknown>;
}

export function readTemplateInputs(row: Row): TemplateInputs {
  const variables = unwrapJson(row.chat_template_kwargs || {}).value;
  if (!isRecord(variables)) throw wrongShape("chat_template_kwargs", variables, "an object");
  const inputs: TemplateInputs = { variables };
  const tools = readTools(row);
  if (tools.length) inputs.tools = tools;
  const { documents } = row;
  if (Array.isArray(documents) && documents.length && documents.every(isRecord)) {
    inputs.documents = documents;
  }
  return inputs;
}

/** Column names are matched without regard to letter case or surrounding spaces. */
export const tidyName = (key: string): string => key.trim().toLowerCase();

/** Gives a row's values by column name. A row that is just a list is taken as the column `messages`. */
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

export interface RowMessages {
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

function readPairOrConversation(row: Row, context: MessageContext): RowMessages {
  refuseWholeTable(row);
  const pair = readPair(row, context, () => {
    const found = holdsTurns(row.prompt) ? PROMPT : findShape(row, PROMPT_SHAPES);
    return found ? found[2](row, found[1], context).messages : [];
  });
  if (pair) {
    const [messages, rejected] = [pair.chosen, pair.rejected].map((side) => [...pair.prompt, ...side]);
    return { shape: "preference", messages, rejected, promptLength: pair.prompt.length };
  }
  const found = findShape(row, SHAPES);
  if (!found) throw unknownShape(row);
  const [shape, columns, read] = found;
  return { shape, promptLength: 0, ...read(row, columns, context) };
}

/**
 * The label of a KTO row: true for a good reply, and false for a bad one. Undefined for any other row. A `label` that
 * is a number is usually a class, so it counts only beside `completion`, which is how TRL stores KTO rows.
 */
export function readLabel(row: Row): boolean | undefined {
  const labelText = typeof row.label === "object" ? "" : String(row.label);
  const isClass = row.completion == null && !/^\s*(true|false)\s*$/i.test(labelText);
  const label = row.kto_tag ?? (isClass ? undefined : row.label);
  return label == null || Number(label) > 1 ? undefined : readFlag(label);
}

/** The columns that TRL would join with no template, if they are strings. */
const JOINED: Record<string, string[]> = {
  "prompt/completion": ["prompt", "completion"],
  preference: ["chosen", "rejected"],
};

function addRemarks(row: Row, shape: string, { remarks }: MessageContext): void {
  if (readLabel(row) === false) {
    const message =
      "The row is labelled false, as an example of what not to say, yet its reply counts as trained.";
    remarks.push({ rule: "rejected-example", severity: "note", message });
  } else if (readLabel(row) === undefined && readFlag(row.label) === false) {
    const message =
      "The label 0 was read as a class, and not as KTO's false, so the reply counts as trained.";
    remarks.push({ rule: "label-unsure", severity: "note", message });
  }
  for (const path of storedInputFields(row)) {
    const message =
      `${path} names input that the server has stored. It adds that to the prompt, and we cannot see it.`;
    remarks.push({ rule: "input-on-server", severity: "warning", message, at: { path } });
  }
  const isText = (key: string) => typeof row[key] === "string" && !holdsTurns(row[key]);
  if (JOINED[shape]?.every(isText) && (isText("prompt") || !findShape(row, PROMPT_SHAPES))) {
    const message = `${JOINED[shape].join(" and ")} are strings, which TRL joins with no template. ` +
      "They were read as a user's message and its reply.";
    remarks.push({ rule: "joined-without-template", severity: "note", message });
  }
}

/** Finds the shape that a row has, and reads its messages. A `system` column becomes the first message. */
export function readShape(row: Row, context: MessageContext): RowMessages {
  const { shape, messages, rejected, promptLength } = readPairOrConversation(row, context);
  if (!messages.length || rejected?.length === 0) {
    throw new RowError("nothing-trained", "The row has no messages.");
  }
  addRemarks(row, shape, context);
  const hasSystem = row.system && messages[0].role !== "system";
  const content = hasSystem && context.take(row, "system");
  const system = content ? [readMessage({ role: "system", content }, "system", context)] : [];
  return {
    shape,
    messages: [...system, ...messages],
    rejected: rejected && [...system, ...rejected],
    promptLength: promptLength + system.length,
  };
}
