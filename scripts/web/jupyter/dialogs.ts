/** What the kernel shows outside the notebook: the question before a download, and progress. */
import type { Choice, Offer } from "../page/offer.ts";
import type { Packages } from "./jupyterlab.ts";

function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** `signal` closes the question, as the stop button does. */
export async function askInDialog(
  packages: Packages,
  { notes, choices }: Offer,
  signal: AbortSignal,
): Promise<Choice | undefined> {
  const { Dialog } = packages["@jupyterlab/apputils"];
  const buttons = choices.map((_, i) =>
    Object.assign(element("input"), { type: "radio", name: "model", checked: i === 0 })
  );
  // JupyterLab would style them as text fields.
  for (const { style } of buttons) {
    style.cssText = "appearance: auto; height: auto; vertical-align: text-bottom";
  }
  const rows = choices.map(({ label }, i) => element("p", element("label", buttons[i], ` ${label}`)));
  const node = element("div", ...rows, ...notes.map((note) => element("p", note)));
  node.style.overflowWrap = "anywhere";
  const dialog = new Dialog({
    title: "Which model shall run in this browser?",
    body: new packages["@lumino/widgets"].Widget({ node }),
    // A learner who runs cell after cell with the keyboard has not agreed to anything.
    defaultButton: 0,
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: "Use this model" })],
  });
  signal.addEventListener("abort", () => dialog.reject());
  const { button } = await dialog.launch();
  return button.accept ? choices[buttons.findIndex(({ checked }) => checked)] : undefined;
}

/** One notice with a bar, which goes when it is given no text. */
export function progressNotice(packages: Packages): (text?: string, fraction?: number) => void {
  const { Notification } = packages["@jupyterlab/apputils"];
  let id: string | undefined;
  return (message, fraction) => {
    // A notice closes by itself at 1, though the hash is still to be checked.
    const options = { autoClose: false, progress: fraction && Math.min(fraction, 0.99) };
    if (message && id) return Notification.update({ id, message, ...options });
    if (id) Notification.dismiss(id);
    id = message && Notification.emit(message, "in-progress", options);
  };
}
