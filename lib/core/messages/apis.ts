/** Translates OpenAI's Responses API, Gemini's API, and each API's tool definitions into what chat templates read. */
import { isRecord, quote } from "../host/options.ts";
import { render } from "../jinja/render.ts";
import { unwrapJson } from "./messages.ts";
import { RowError } from "./row-error.ts";

type Fields = Record<string, unknown>;

/** An API may take one item where it takes a list. */
export const listOf = (value: unknown): unknown[] => value == null ? [] : [value].flat();

/** A tool's result as text. Data is written as a template's `tojson` would write it. */
export const resultText = (result: unknown): string =>
  typeof result === "string" ? result : render("{{ result | tojson }}", { result }).text;

/** The items of the Responses API, by their `type`. A reasoning item has its text, a summary, or neither. */
const ITEMS = new Map<unknown, (item: Fields) => Fields>([
  ["message", ({ type: _, status: __, ...message }) => message],
  ["function_call", ({ call_id, name, arguments: given, type: _, status: __, id: ___, ...flags }) => ({
    ...flags,
    role: "tool_call",
    content: { id: call_id, name, arguments: unwrapJson(given).value },
  })],
  [
    "function_call_output",
    ({ call_id, output }) => ({ role: "tool", tool_call_id: call_id, content: output }),
  ],
  ["reasoning", ({ content, summary }) => {
    const texts = listOf(listOf(content).length ? content : summary).map((part) => (part as Fields)?.text);
    return { role: "assistant", content: [{ type: "thinking", thinking: texts.join("\n\n") }] };
  }],
]);

export function fromResponses(item: Fields, place: string): Fields {
  const translate = ITEMS.get(item.type ?? "message");
  if (translate) return translate(item);
  throw new RowError(
    "unknown-part",
    `${place} is an item of the type ${quote(item.type)}, which cannot be read as text.`,
    place,
  );
}

/** Gemini's API takes each name in camel case and in snake case. */
export function geminiField(holder: Fields, name: string): unknown {
  return holder[name] ?? holder[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];
}

/** Google's client library takes the system instruction, the tools and a cache in `config`. This moves them to the top level. */
export function fromGeminiConfig(body: Fields): Fields {
  if (body.contents == null || !isRecord(body.config)) return body;
  const sent = Object.entries(body.config).filter(([name]) =>
    /^(system_?instruction|tools|cached_?content)$/i.test(name)
  );
  return { ...Object.fromEntries(sent), ...body };
}

/** Gemini's settings for generation, under the name that its REST API or one of its client libraries has for them. */
export function geminiSettings(row: Fields): Fields | undefined {
  const settings = row.generationconfig ?? row.generation_config ?? row.config;
  return row.contents != null && isRecord(settings) ? settings : undefined;
}

/** The fields of a body that name input which the server has stored, and which it adds to the prompt. */
export function storedInputFields(body: Fields): string[] {
  const isId = (value: unknown) => typeof value === "string" && /^[\w./:-]+$/.test(value);
  // Datasets have columns named `conversation` and `prompt` too. In the Responses API, each is a reference.
  const references = body.input == null ? {} : {
    conversation: Object(body.conversation).id ??
      (body.output == null || body.model ? body.conversation : null),
    prompt: Object(body.prompt).id,
  };
  const { previous_response_id, cachedcontent: cachedContent, cached_content } = body;
  const fields = { previous_response_id, cachedContent, cached_content, ...references };
  return Object.entries(fields).filter(([, value]) => isId(value)).map(([name]) => name);
}

function mediaPart(data: Fields): Fields {
  const type = /^(image|audio|video)\//.exec(String(geminiField(data, "mimeType")))?.[1] ?? "file";
  return { type, ...data };
}

/** Gemini's parts have no `type`, so each kind is recognised by the name of its field. */
const GEMINI_PARTS: Record<string, (value: Fields) => Fields> = {
  functionCall: ({ id, name, args }) => ({ type: "tool_use", id, name, input: args }),
  functionResponse: ({ id, name, response }) => ({
    type: "tool_result",
    tool_use_id: id,
    name,
    content: resultText(response ?? ""),
  }),
  inlineData: mediaPart,
  fileData: mediaPart,
};

function fromGeminiPart(part: unknown): unknown {
  if (!isRecord(part)) return part;
  for (const [name, translate] of Object.entries(GEMINI_PARTS)) {
    const value = geminiField(part, name);
    if (isRecord(value)) return translate(value);
  }
  return part.thought ? { ...part, type: "thinking" } : part;
}

/**
 * Google's client library takes bare parts in place of turns. Those that follow each other make one turn, which is
 * the model's if they are calls. A list within the list is a turn of its own.
 */
export function geminiTurns(stored: unknown): Fields[] {
  const turns: Fields[] = [];
  let open: { role: string; parts: unknown[] } | undefined;
  for (const item of listOf(unwrapJson(stored).value)) {
    if (Array.isArray(item) || (isRecord(item) && (item.parts ?? item.content) != null)) {
      turns.push(Array.isArray(item) ? { parts: item } : item);
      open = undefined;
      continue;
    }
    const role = isRecord(item) && item.role ||
      (geminiField(Object(item), "functionCall") ? "model" : "user");
    if (open?.role !== role) turns.push(open = { role: String(role), parts: [] });
    open.parts.push(item);
  }
  return turns;
}

/** OpenAI's preference pairs have a whole request in `input`, where other rows have a text or a list. */
export function requestInPair({ input }: Fields): Fields | undefined {
  const { value } = typeof input === "string" && input.startsWith("{") ? unwrapJson(input) : { value: input };
  return isRecord(value) && value.messages != null ? value : undefined;
}

export function fromGemini({ role, parts, ...rest }: Fields): Fields {
  const content = parts == null ? rest.content : listOf(parts).map(fromGeminiPart);
  return { ...rest, role: role === "model" ? "assistant" : role ?? "user", content };
}

/** Gemini writes a schema's types in capitals. */
function withPlainTypes(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withPlainTypes);
  if (!isRecord(schema)) return schema;
  return Object.fromEntries(
    Object.entries(schema).map(([key, value]) => [
      key,
      key === "type" && typeof value === "string" ? value.toLowerCase() : withPlainTypes(value),
    ]),
  );
}

const wrap = (schema: Fields) => ({ type: "function", function: schema });

/** The tools that one stored item declares. With `keepsBare`, a schema gets no `function` wrapper added. */
export function fromAnyTool(tool: Fields, keepsBare: boolean): object[] {
  const declared = geminiField(tool, "functionDeclarations");
  if (declared) {
    return listOf(declared).filter(isRecord).map((one) => {
      const parameters = geminiField(one, "parametersJsonSchema") ?? withPlainTypes(one.parameters);
      return wrap({ name: one.name, description: one.description, parameters });
    });
  }
  const { name, description, input_schema } = tool;
  if (input_schema) return [wrap({ name, description, parameters: input_schema })];
  if (name === undefined || keepsBare) return [tool];
  const { type, ...schema } = tool;
  return [wrap(type === "function" ? schema : tool)];
}
