// Every view as a browser lays it out: in a page of the exported site, and in a notebook that is not trusted.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start, until } from "../../support/command.ts";
import { needsPython, PYTHON, ROOT, withFolder } from "../../support/inputs.ts";
import { gallery } from "./gallery.ts";
import { needsChromium, openPage, preferDark } from "./browser.ts";

const WIDTHS = [390, 900];

const viewportOf = (width) => ({ width, height: 800, hasTouch: true });

let drawn;
const views = () => drawn ??= gallery();

async function withPage(use) {
  const page = await openPage({ defaultViewport: viewportOf(1280) });
  try {
    await use(page);
  } finally {
    await page.browser().close();
  }
}

/** Runs in the page. The text in an image counts at the size at which the image is displayed. */
async function measure(output) {
  const sizes = [];
  for (const element of output.querySelectorAll("*")) {
    const hasText = [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    if (hasText) sizes.push(parseFloat(getComputedStyle(element).fontSize));
  }
  for (const image of output.querySelectorAll("img")) {
    await image.decode();
    const scale = image.getBoundingClientRect().width / image.naturalWidth;
    for (const [, size] of atob(image.src.split(",")[1]).matchAll(/font-size="([\d.]+)px"/g)) {
      sizes.push(size * scale);
    }
  }
  const view = output.firstElementChild;
  const scrolls = view.scrollWidth > view.clientWidth + 1;
  return {
    texts: sizes.length,
    smallest: Math.min(...sizes),
    right: view.getBoundingClientRect().right,
    pageWidth: document.documentElement.scrollWidth,
    scrolls,
    isClipped: scrolls && getComputedStyle(view).overflowX !== "auto",
  };
}

async function checkLayout(output, name, width) {
  const { texts, smallest, right, pageWidth, scrolls, isClipped } = await output.evaluate(measure);
  const place = `${name} at ${width} px`;
  assert.ok(texts > 3, `${place} has no text`);
  assert.ok(smallest >= 10.99, `${place} has text of ${smallest} px`);
  assert.ok(right <= width && pageWidth <= width, `${place} widens the page`);
  assert.ok(!isClipped, `${place} is cut off`);
  if (/plain|prompt|masked|batch|truncation|fit|diff/.test(name)) assert.ok(!scrolls, `${place} should wrap`);
}

async function checkOpening(page, output) {
  const chips = await output.$$("details");
  const noteOf = (i) => chips[i].$eval("div", (note) => note.checkVisibility() ? note.innerText : "hidden");
  const summary = await chips[0].$("summary");
  assert.equal(await noteOf(0), "hidden");
  await summary.tap();
  assert.match(await noteOf(0), /not trained: template.*\ntemplate line \d+: \{\{- '<\|im_start\|>'/);
  await summary.focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  assert.match(await noteOf(1), /messages\[0\]\.role/);
}

/** Runs in the page: how bright the corner of a chart is, from a screenshot of it. */
async function brightnessOf(png) {
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(png)]));
  const canvas = new OffscreenCanvas(8, 8).getContext("2d");
  canvas.drawImage(bitmap, 0, 0);
  return canvas.getImageData(3, 3, 1, 1).data[0];
}

async function backgroundOf(page, output) {
  const chart = await output.$("img");
  return await page.evaluate(brightnessOf, [...await chart.screenshot({ captureBeyondViewport: false })]);
}

test(
  "in the exported site, views are readable, fit the page, open and follow the theme",
  needsChromium,
  () =>
    withPage(async (page) => {
      const css = readFileSync(join(ROOT, "scripts/verify/site.css"), "utf8");
      const body = (await views()).map(([name, html]) => `<div class="output" title="${name}">${html}</div>`);
      await page.setContent(`<!doctype html><style>${css}</style><main>${body.join("")}</main>`);
      const output = (name) => page.$(`.output[title="${name}"]`);
      for (const width of WIDTHS) {
        await page.setViewport(viewportOf(width));
        for (const [name] of await views()) await checkLayout(await output(name), name, width);
      }
      await checkOpening(page, await output("sample masked"));
      assert.ok(await backgroundOf(page, await output("sample bars")) > 240);
      await preferDark(page);
      assert.ok(await backgroundOf(page, await output("sample bars")) < 60);
    }),
);

function notebookOf(views) {
  const cells = views.map(([name, html], i) => ({
    id: `view${i}`,
    cell_type: "code",
    source: `// ${name}`,
    metadata: {},
    execution_count: 1,
    outputs: [{ output_type: "display_data", metadata: {}, data: { "text/html": html } }],
  }));
  return JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 });
}

async function withLab(folder, use) {
  const env = Object.fromEntries(
    ["CONFIG", "DATA", "RUNTIME"].map((name) => [`JUPYTER_${name}_DIR`, join(folder, name)]),
  );
  const flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True"];
  const lab = start([PYTHON, "-m", "jupyterlab", ...flags], { cwd: folder, env });
  try {
    const address = () => lab.output().match(/(http:\/\/127\.0\.0\.1:\d+\/lab)\?(token=\w+)/);
    await until(() => address() || lab.child.exitCode !== null, "JupyterLab to start");
    assert.ok(address(), lab.output());
    await use(`${address()[1]}?${address()[2]}`);
  } finally {
    lab.child.kill();
    await lab.done;
  }
}

/** Runs in the page. JupyterLab would otherwise draw only the cells in view. */
async function openUntrusted() {
  const { commands, restored, serviceManager } = globalThis.jupyterapp;
  await restored;
  await serviceManager.ready;
  const kernelPreference = { shouldStart: false, canStart: false };
  const panel = await commands.execute("docmanager:open", { path: "views.ipynb", kernelPreference });
  panel.content.notebookConfig = { ...panel.content.notebookConfig, windowingMode: "none" };
  await panel.context.ready;
  globalThis.jupyterapp.shell.collapseLeft();
  return [...panel.content.model.cells].some((cell) => cell.trusted);
}

test(
  "in a notebook that JupyterLab does not trust, the same holds",
  { skip: needsPython.skip || needsChromium.skip },
  () =>
    withFolder(async (folder) => {
      // The sanitiser takes seconds over the two longest strips, and they have no markup that the others lack.
      const shown = (await views()).filter(([name]) => !/long (plain|masked)/.test(name));
      const names = shown.map(([name]) => name);
      writeFileSync(join(folder, "views.ipynb"), notebookOf(shown));
      await withLab(folder, (address) =>
        withPage(async (page) => {
          await page.goto(address);
          await page.waitForFunction("globalThis.jupyterapp");
          assert.equal(await page.evaluate(openUntrusted), false);
          const output = async (name) =>
            (await page.$$(".jp-OutputArea .jp-RenderedHTML"))[names.indexOf(name)];
          await until(async () => (await output(names.at(-1)))?.$("img"), "the last view to be drawn");
          for (const width of WIDTHS) {
            await page.setViewport(viewportOf(width));
            await page.waitForFunction(
              `document.querySelector(".jp-Notebook").getBoundingClientRect().right <= ${width}`,
            );
            for (const name of names) await checkLayout(await output(name), name, width);
          }
          await checkOpening(page, await output("sample masked"));
          await page.evaluate(
            'jupyterapp.commands.execute("apputils:change-theme", { theme: "JupyterLab Dark" })',
          );
          await until(
            async () => await backgroundOf(page, await output("sample bars")) < 60,
            "the chart to turn dark",
          );
        }));
    }),
);
