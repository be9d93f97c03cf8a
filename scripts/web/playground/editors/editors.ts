/** The page's five editors, each tied to its field of the state. */
import { redo, undo } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { placeholder } from "@codemirror/view";
import { byId } from "../dom.ts";
import { state, update, watch } from "../state.ts";
import { Editor } from "./editor.ts";
import { jinja } from "./jinja.ts";

export const INPUTS = ["messages", "tools", "variables"] as const;
export type Input = typeof INPUTS[number];
const TEMPLATES = ["template", "other_template"] as const;
export type Template = typeof TEMPLATES[number];

const JINJA = [jinja, placeholder("A Jinja template")];

export const editors = {
  messages: new Editor(
    byId("messages"),
    "Messages as JSON",
    json(),
    placeholder("Plain text, a list of messages, a request's body or a dataset's row"),
  ),
  tools: new Editor(
    byId("tools"),
    "Tools",
    json(),
    placeholder('[{ "type": "function", "function": { "name": … } }]'),
  ),
  variables: new Editor(byId("variables"), "Variables", json(), placeholder('{ "enable_thinking": false }')),
  template: new Editor(byId("template"), "Template", JINJA),
  other_template: new Editor(byId("other_template"), "Template to compare with", JINJA),
};

const own = { template: "", other_template: "" };

function drawTemplate(field: Template): void {
  editors[field].show(state[field] ?? own[field]);
  byId(`reset-${field}`).hidden = state[field] === null;
}

/** The editor shows the model's own template until the user edits it. Undo never goes back to another model's. */
export function setOwnTemplate(field: Template, given: string): void {
  const source = given.replace(/\r\n?/g, "\n");
  if (source === own[field]) return;
  own[field] = source;
  editors[field].reset(state[field] ?? source);
}

export function goToLine(field: Input | Template, line: number): void {
  if (field === "messages") update({ input: "json" });
  else if (field === "tools" || field === "variables") update({ input: field });
  editors[field].goToLine(line);
}

export function startEditors(): void {
  for (const field of INPUTS) {
    editors[field].reset(state[field]);
    editors[field].onEdit = (text) => update({ [field]: text });
    watch([field], () => editors[field].show(state[field]));
  }
  // The boxes have no history of their own. Each of their edits is a step in that of the JSON.
  byId("undo").onclick = () => undo(editors.messages.view);
  byId("redo").onclick = () => redo(editors.messages.view);
  for (const field of TEMPLATES) {
    editors[field].onEdit = (text) => update({ [field]: text === own[field] ? null : text });
    byId(`reset-${field}`).onclick = () => {
      update({ [field]: null });
      editors[field].view.focus();
    };
    watch([field], () => drawTemplate(field));
    drawTemplate(field);
  }
}
