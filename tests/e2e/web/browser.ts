// Opens Chromium, and finds things on a page by the words that a person sees there.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { launchChromium } from "../../../scripts/verify/browser.ts";

const onPath = (name) =>
  process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);

export const CHROMIUM = onPath("chromium");
export const FIREFOX = onPath("firefox-esr") ?? onPath("firefox");
export const needsChromium = { skip: !CHROMIUM && "needs chromium" };

/** How long a page may take over one step. It is generous, because CI's two cores are shared. */
export const TIMEOUT_MS = Number(process.env.TOKENWALK_BROWSER_TIMEOUT_MS ?? 300_000);

/** A page in a browser of its own. `options` are Puppeteer's. End it with `page.browser().close()`. */
export async function openPage(options) {
  const browser = await launchChromium(CHROMIUM, {
    defaultViewport: { width: 1280, height: 800 },
    ...options,
  });
  const page = await browser.newPage();
  page.setDefaultTimeout(TIMEOUT_MS);
  return page;
}

/** Runs in the page. */
function firstVisible(selector, pattern) {
  return [...document.querySelectorAll(selector)].find((element) =>
    pattern.test(element.textContent.trim()) && element.checkVisibility({ visibilityProperty: true })
  );
}

export const exactly = (text) => new RegExp(`^${RegExp.escape(text)}$`);

/** A locator of the first visible element that has this text, which is a string or a pattern. */
export function find(page, selector, text = "") {
  const pattern = text instanceof RegExp ? text : new RegExp(RegExp.escape(text));
  // Puppeteer sends a locator's function as source, with no arguments.
  return page.locator(new Function(`return (${firstVisible})(${JSON.stringify(selector)}, ${pattern});`));
}

/** Waits until such an element can be seen. */
export const sees = (page, selector, text) =>
  find(page, selector, text).waitHandle().catch((cause) => {
    throw new Error(`The page shows no ${selector} with the text ${text}.`, { cause });
  });

export const textsOf = (page, selector) =>
  page.$$eval(selector, (elements) => elements.map(({ textContent }) => textContent));

/** Replaces all the text of the editor that has the focus, as pasting does. */
export async function replaceText(page, text) {
  const modifier = process.platform === "darwin" ? "Meta" : "Control";
  await pressWith(page, modifier, "a");
  await page.keyboard.sendCharacter(text);
}

export async function pressWith(page, modifier, key) {
  await page.keyboard.down(modifier);
  await page.keyboard.press(key);
  await page.keyboard.up(modifier);
}

export const preferDark = (page) =>
  page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);

/** Clicks something that leads to another page, and waits for that page. */
export const follow = (page, locator) => Promise.all([page.waitForNavigation(), locator.click()]);
