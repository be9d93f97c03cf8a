// Drives a notebook in JupyterLite with mouse and keys, as a learner does.
import { setTimeout as sleep } from "node:timers/promises";
import { exactly, find, pressWith, replaceText, sees } from "./browser.ts";

export const OPEN_NOTEBOOK = ".jp-NotebookPanel:not(.lm-mod-hidden)";
/** The scratch notebook's only cell, which `start` fills. */
export const CELL = `${OPEN_NOTEBOOK} .jp-CodeCell`;

export async function chooseInMenu(page, menu, item) {
  await find(page, ".lm-MenuBar-itemLabel", exactly(menu)).click();
  // A click runs the active item, and an item that is still disabled never becomes active.
  await find(page, ".lm-Menu-item:not(.lm-mod-disabled) .lm-Menu-itemLabel", exactly(item)).hover();
  await find(page, ".lm-Menu-item.lm-mod-active .lm-Menu-itemLabel", exactly(item)).click();
}

export const untilKernelIsIdle = (page) => sees(page, "#jp-main-statusbar", "tokenwalk | Idle");

export async function type(page, code) {
  await find(page, `${CELL} .cm-content`).click();
  await replaceText(page, code);
}

/** Types code into the cell and runs it. Gives a function that waits for its output. */
export async function start(page, code) {
  await type(page, code);
  const prompt = `${CELL} .jp-InputPrompt`;
  const before = await page.$eval(prompt, ({ textContent }) => textContent);
  await pressWith(page, "Control", "Enter");
  return async () => {
    await sees(page, prompt, new RegExp(`^(?!${RegExp.escape(before)})\\[\\d+\\]`));
    const outputs = await page.$$eval(
      `${CELL} .jp-OutputArea-output`,
      (all) => all.map((one) => one.innerText),
    );
    return outputs.join("\n").trim();
  };
}

export const runCell = async (page, code) => await (await start(page, code))();

export async function untilSaved(page) {
  // The tab's mark of unsaved work comes a moment after the change.
  await sleep(300);
  await page.waitForSelector("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-dirty", { hidden: true });
}
