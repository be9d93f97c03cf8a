/**
 * The messages as boxes. The JSON is the only state: each box edits one of its values in place, and a value that has
 * no control of its own is shown as JSON. So a row of any shape keeps its shape, and none of its fields is lost.
 */
import { isRecord } from "../../../../lib/core/host/mod.ts";
import { parseJson, stringifyJson } from "../../../../lib/core/jinja/mod.ts";
import { REASONING_FIELDS } from "../../../../lib/core/messages/mod.ts";
import { button, byId, element, note } from "../dom.ts";
import { parseMessages } from "../input.ts";
import { state, update, watch } from "../state.ts";
import { clearDrawn, drawn, registerCard, registerText } from "./box-highlights.ts";
import { editors } from "./editors.ts";
import { childPath } from "./fields.ts";
import { TextBox } from "./text-box.ts";

type Fields = Record<string, unknown>;

/** The field names and roles of the two common forms of a message. `roles` starts with a question's and a reply's. */
const OPENAI = { role: "role", text: "content", roles: ["user", "assistant", "tool", "system", "developer"] };
const SHAREGPT = {
  role: "from",
  text: "value",
  roles: ["human", "gpt", "observation", "system", "function_call"],
};
const formOf = (message: unknown) =>
  isRecord(message) && !("role" in message) && "from" in message ? SHAREGPT : OPENAI;
const isMessage = (value: unknown): value is Fields =>
  isRecord(value) && typeof value[formOf(value).role] === "string";

const pane = byId("boxes");
/** The parsed JSON, which the boxes change in place, and the text that they last read or wrote. */
let row: unknown[] | Fields = [];
let shownText: string | undefined;

function save(isTyping: boolean): void {
  shownText = stringifyJson(row, 2);
  editors.messages.show(shownText, isTyping);
  update({ messages: shownText });
}

/** A button that adds, removes or moves something. `change` gives the path of what gets the focus then. */
function action(text: string, label: string, change: () => string): HTMLButtonElement {
  function onclick(): void {
    const path = change();
    save(false);
    draw();
    // A moved message keeps the focus on the button that moved it.
    const target = drawn(path);
    const same = target?.querySelector<HTMLElement>(`[aria-label="${label}"]:enabled`);
    (same ?? target?.querySelector("textarea") ?? pane.querySelector("button"))?.focus();
  }
  return Object.assign(button(text, onclick), { ariaLabel: label, title: label });
}

function parseOrKeep(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** A string is edited as text, and any other value as JSON. JSON that is not complete yet is stored as a string. */
function valueBox(holder: Fields, key: string, path: string, placeholder = ""): HTMLElement {
  const value = holder[key] ?? "";
  const isUnfinished = key === "arguments" && typeof value === "string" && parseOrKeep(value) === value;
  const isJson = typeof value !== "string" || isUnfinished;
  const text = typeof value === "string" ? value : stringifyJson(value, 1).replace(/\n */g, " ");
  const box = new TextBox(text, path, placeholder);
  const holdsJson = () => isJson && holder[key] !== box.text;
  const drawValidity = () => box.element.classList.toggle("not-json", isJson && !holdsJson());
  box.onEdit = (text) => {
    holder[key] = isJson ? parseOrKeep(text) : text;
    drawValidity();
    save(true);
  };
  drawValidity();
  registerText(path, box, holdsJson);
  return box.element;
}

function labelled(label: string, ...content: Node[]): HTMLElement {
  return element("div", "labelled", element("span", "quiet", label), ...content);
}

function callBox(message: Fields, call: Fields, path: string, messagePath: string): HTMLElement {
  const [inner, innerPath] = isRecord(call.function) ? [call.function, `${path}.function`] : [call, path];
  const remove = action("×", "Remove the tool call", () => {
    const others = (message.tool_calls as unknown[]).filter((other) => other !== call);
    message.tool_calls = others.length ? others : undefined;
    return `${messagePath}.content`;
  });
  return registerCard(
    path,
    element(
      "div",
      "call",
      labelled("calls", valueBox(inner, "name", `${innerPath}.name`, "The tool's name"), remove),
      labelled("with", valueBox(inner, "arguments", `${innerPath}.arguments`)),
    ),
  );
}

function fieldBoxes(message: Fields, key: string, messagePath: string): HTMLElement[] {
  const [value, path] = [message[key], childPath(messagePath, key)];
  if (key === formOf(message).text) {
    return [valueBox(message, key, path, message.role === "tool" ? "The tool's result" : "Type here")];
  }
  if (key === "tool_calls" && Array.isArray(value) && value.every(isRecord)) {
    return value.map((call, i) => callBox(message, call, childPath(path, i), messagePath));
  }
  const name = REASONING_FIELDS.includes(key) ? "reasoning" : key;
  const remove = action("×", name === key ? "Remove the field" : "Remove the reasoning", () => {
    delete message[key];
    return childPath(messagePath, formOf(message).text);
  });
  return [labelled(name, valueBox(message, key, path), remove)];
}

function rolePicker(message: Fields, path: string): HTMLElement {
  const { role, roles } = formOf(message);
  const names = new Set([...roles, String(message[role])]);
  const picker = element("select", "role", ...[...names].map((name) => new Option(name, name)));
  Object.assign(picker, { value: message[role], ariaLabel: `${path}.${role}` });
  picker.onchange = () => {
    message[role] = picker.value;
    save(false);
    draw();
    drawn(`${path}.${role}`)?.focus();
  };
  return registerCard(`${path}.${role}`, picker);
}

/** What only a reply can have. */
function replyActions(message: Fields, path: string): HTMLElement[] {
  if (message.role !== "assistant") return [];
  const addReasoning = action("+ Reasoning", "Add reasoning", () => {
    message.reasoning_content = "";
    return `${path}.reasoning_content`;
  });
  const addCall = action("+ Tool call", "Add a tool call", () => {
    const calls = [message.tool_calls ?? []].flat();
    message.tool_calls = [...calls, { type: "function", function: { name: "", arguments: {} } }];
    return `${path}.tool_calls[${calls.length}].function.name`;
  });
  return REASONING_FIELDS.some((key) => key in message) ? [addCall] : [addReasoning, addCall];
}

function messageCard(message: Fields, path: string, ...actions: HTMLElement[]): HTMLElement {
  const { role, text } = formOf(message);
  const others = Object.keys(message).filter((key) => key !== role && message[key] !== undefined);
  // The boxes stand in the order in which a template writes them.
  const keys = new Set([...others.filter((key) => REASONING_FIELDS.includes(key)), text, ...others]);
  const extras = replyActions(message, path);
  return registerCard(
    path,
    element(
      "div",
      "card message",
      rolePicker(message, path),
      element(
        "div",
        "fields",
        ...[...keys].flatMap((key) => fieldBoxes(message, key, path)),
        ...extras.length ? [element("div", "extras", ...extras)] : [],
      ),
      element("div", "actions", ...actions),
    ),
  );
}

/** A tool's result follows a call, a reply follows a question or a result, and otherwise it is the user's turn. */
function nextMessage(last: unknown): Fields {
  const { role, text, roles: [user, assistant, tool] } = formOf(last);
  const before = isRecord(last) ? last : {};
  const isCall = before.tool_calls || before[role] === "function_call";
  const speaker = before[role] === user || before[role] === tool ? assistant : user;
  return { [role]: isCall ? tool : speaker, [text]: "" };
}

function listBoxes(list: unknown[], listPath: string): HTMLElement[] {
  const pathAt = (i: number) => childPath(listPath, i);
  function move(from: number, to: number, text: string, label: string): HTMLElement {
    const moves = action(text, label, () => {
      list.splice(to, 0, ...list.splice(from, 1));
      return pathAt(to);
    });
    return Object.assign(moves, { disabled: to < 0 || to === list.length });
  }
  const cards = list.map((message, i) => {
    const remove = action("×", "Remove the message", () => {
      list.splice(i, 1);
      return pathAt(Math.min(i, list.length - 1));
    });
    const actions = [move(i, i - 1, "↑", "Move up"), move(i, i + 1, "↓", "Move down"), remove];
    if (isMessage(message)) return messageCard(message, pathAt(i), ...actions);
    return element(
      "div",
      "card",
      labelled("no role", valueBox(list as unknown as Fields, String(i), pathAt(i)), remove),
    );
  });
  const add = action("+ Message", "Add a message", () => pathAt(list.push(nextMessage(list.at(-1))) - 1));
  return [...cards, element("div", "row", add)];
}

/** A request's body or a dataset's row, field by field. */
function columnBoxes(fields: Fields, key: string): HTMLElement[] {
  const [value, heading] = [fields[key], element("h3", "quiet", key)];
  const isList = Array.isArray(value) && (key === "messages" || value.length > 0 && value.every(isMessage));
  if (isList) return [heading, ...listBoxes(value, key)];
  if (isMessage(value)) return [heading, messageCard(value, key)];
  return [element("div", "card", labelled(key, valueBox(fields, key, key)))];
}

function draw(): void {
  shownText = state.messages;
  clearDrawn();
  try {
    row = parseMessages(shownText);
  } catch {
    const toJson = button("Open the JSON", () => update({ input: "json" }));
    return pane.replaceChildren(note("warning", "No boxes:", "The JSON has a mistake.", toJson));
  }
  const { scrollTop } = pane;
  const fields = row as Fields;
  const boxes = Array.isArray(row)
    ? listBoxes(row, "messages")
    : Object.keys(row).flatMap((key) => columnBoxes(fields, key));
  pane.replaceChildren(...boxes);
  pane.scrollTop = scrollTop;
}

export function startBoxes(): void {
  const drawIfStale = () => state.input === "messages" && state.messages !== shownText && draw();
  watch(["messages", "input"], drawIfStale);
  drawIfStale();
}
