/** Ties each control that has a `name` to that field of the state, and each panel to its tab. */
import { byId } from "./dom.ts";
import { EXAMPLES } from "./examples.ts";
import { replaceInput } from "./replace.ts";
import { type Field, INITIAL, messagesTab, state, update, watch } from "./state.ts";

type Control = HTMLInputElement | HTMLSelectElement;

function bind(field: Field, controls: Control[]): void {
  const choices = controls.flatMap((control) => {
    if (control instanceof HTMLSelectElement) return [...control.options].map(({ value }) => value);
    return control.type === "radio" ? [control.value] : [];
  });
  function draw(): void {
    const value = state[field]!;
    // A link may hold a value that the control does not offer.
    if (choices.length && !choices.includes(value)) return update({ [field]: INITIAL[field] });
    for (const control of controls) {
      if (control.type === "radio") (control as HTMLInputElement).checked = control.value === value;
      else if (control.value !== value) control.value = value;
    }
    for (const panel of document.querySelectorAll<HTMLElement>(`[data-${field}]`)) {
      panel.hidden = panel.dataset[field] !== value;
    }
  }
  for (const control of controls) {
    const event = control.type === "number" ? "input" : "change";
    control.addEventListener(event, () => update({ [field]: control.value }));
  }
  watch([field], draw);
  draw();
}

export function startControls(): void {
  const controls = [...document.querySelectorAll<Control>("input[name], select[name]")];
  for (const field of new Set(controls.map(({ name }) => name as Field))) {
    bind(field, controls.filter(({ name }) => name === field));
  }

  const examples = byId<HTMLSelectElement>("examples");
  examples.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
  examples.onchange = () => {
    const example = EXAMPLES[examples.value];
    if (!example) return;
    const wasTyped = !Object.values(EXAMPLES).some(({ messages, tools, variables }) =>
      messages === state.messages && tools === state.tools && variables === state.variables
    );
    if (wasTyped) replaceInput(example, "The example has replaced what you typed.");
    else update({ ...example, ...messagesTab() });
  };
  watch(["messages"], () => {
    if (EXAMPLES[examples.value]?.messages !== state.messages) examples.value = "";
  });
}
