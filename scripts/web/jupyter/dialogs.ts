/** What the kernel shows outside the notebook: the question before a download, and progress. */
import type { Choice, Offer } from "../page/offer.ts";
import type { Packages } from "./jupyterlab.ts";

function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Asks which weights to download. The dialog closes when `signal` aborts, as it does on the stop button. */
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
    // A learner who keeps pressing keys to run cells must not accept a download by accident.
    defaultButton: 0,
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: "Use this model" })],
  });
  signal.addEventListener("abort", () => dialog.reject());
  const { button } = await dialog.launch();
  return button.accept ? choices[buttons.findIndex(({ checked }) => checked)] : undefined;
}

/** Gives a function that updates one notification with a progress bar. A call without text closes it. */
export function progressNotice(packages: Packages): (text?: string, fraction?: number) => void {
  const { Notification } = packages["@jupyterlab/apputils"];
  let id: string | undefined;
  return (message, fraction) => {
    // At a fraction of 1 the notification would close, while the hash is still being checked.
    const options = { autoClose: false, progress: fraction && Math.min(fraction, 0.99) };
    if (message && id) return Notification.update({ id, message, ...options });
    if (id) Notification.dismiss(id);
    id = message && Notification.emit(message, "in-progress", options);
  };
}
