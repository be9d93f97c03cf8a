// Drives a notebook in JupyterLite with mouse and keys, as a learner does.
import { setTimeout as sleep } from "node:timers/promises";

/** Generous, because CI's two cores are shared. */
export const PATIENCE = 400_000;

export const ON_SHOW = ".jp-NotebookPanel:not(.lm-mod-hidden)";

export async function chooseInMenu(page, menu, item) {
  await page.getByRole("menuitem", { name: menu, exact: true }).click();
  await page.locator(".lm-Menu").getByText(item, { exact: true }).click();
}

export async function untilKernelIsIdle(page) {
  await page.locator("#jp-main-statusbar").getByText("tokenwalk | Idle").waitFor();
}

/** The notebook's last cell, which the next `start` fills. */
export const lastCell = (page) => page.locator(`${ON_SHOW} .jp-CodeCell`).last();

export async function type(page, code) {
  await lastCell(page).locator(".cm-content").click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(code);
}

/** Types code into the last cell and runs it. Gives a function that waits for its output. */
export async function start(page, code) {
  await type(page, code);
  const before = await lastCell(page).locator(".jp-InputPrompt").innerText();
  await page.keyboard.press("ControlOrMeta+Enter");
  return async () => {
    const prompt = lastCell(page).locator(".jp-InputPrompt");
    await prompt.filter({ hasText: /\[\d+\]/, hasNotText: before }).waitFor();
    return (await lastCell(page).locator(".jp-OutputArea-output").allInnerTexts()).join("\n").trim();
  };
}

export const runCell = async (page, code) => await (await start(page, code))();

export async function untilSaved(page) {
  // The tab's mark of unsaved work comes a moment after the change.
  await sleep(300);
  await page.locator("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-dirty").waitFor({ state: "detached" });
}
