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

/**
 * Gives a function that updates one notice with a progress bar. A call without text closes it. It is not one of
 * JupyterLab's notifications, which appear after a delay, and stay open if they are dismissed before that.
 */
export function progressNotice(): (text?: string, fraction?: number) => void {
  const notice = Object.assign(element("div"), { className: "tokenwalk-progress", role: "status" });
  notice.style.cssText = `position: fixed; right: 12px; bottom: 36px; z-index: 100; box-sizing: border-box;
    width: min(380px, 100vw - 24px); padding: 12px; overflow-wrap: anywhere; box-shadow: var(--jp-elevation-z6);
    background: var(--jp-layout-color1); color: var(--jp-ui-font-color1);
    font: var(--jp-ui-font-size1) var(--jp-ui-font-family)`;
  return (text, fraction) => {
    if (!text) return notice.remove();
    const bar = element("progress");
    bar.style.width = "100%";
    if (Number.isFinite(fraction)) bar.value = fraction!;
    notice.replaceChildren(text, bar);
    if (!notice.isConnected) document.body.append(notice);
  };
}
