/** The page's five editors, each tied to its field of the state. */
import { json } from "@codemirror/lang-json";
import { placeholder } from "@codemirror/view";
import { byId } from "../dom.ts";
import { state, update, watch } from "../state.ts";
import { Editor } from "./editor.ts";
import { jinja } from "./jinja.ts";

export const INPUTS = ["messages", "tools", "variables"] as const;
export type Input = typeof INPUTS[number];
const TEMPLATES = ["template", "other_template"] as const;
type Template = typeof TEMPLATES[number];

const JINJA = [jinja, placeholder("A Jinja template")];

export const editors = {
  messages: new Editor(
    byId("messages"),
    "Messages",
    json(),
    placeholder("A list of messages, a request's body or a dataset's row"),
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

/** The editor shows the model's own template until the user edits it. */
export function setOwnTemplate(field: Template, source: string): void {
  own[field] = source.replace(/\r\n?/g, "\n");
  drawTemplate(field);
}

export function goToLine(field: Input | "template", line: number): void {
  if (field !== "template") update({ input: field });
  editors[field].goToLine(line);
}

export function startEditors(): void {
  for (const field of INPUTS) {
    editors[field].show(state[field]);
    editors[field].onEdit = (text) => update({ [field]: text });
    watch([field], () => editors[field].show(state[field]));
  }
  for (const field of TEMPLATES) {
    editors[field].onEdit = (text) => update({ [field]: text === own[field] ? null : text });
    byId(`reset-${field}`).onclick = () => {
      update({ [field]: null });
      editors[field].view.focus();
    };
    watch([field], () => drawTemplate(field));
  }
}
