// The kernel under Jupyter's own clients.
import assert from "node:assert/strict";
import { delimiter, dirname, join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { KERNEL } from "../../../scripts/kernel/spec.ts";
import { LESSONS } from "../../../scripts/paths.ts";
import { listNotebooks } from "../../../scripts/verify/notebook.ts";
import { commandLine, readJson, run, start, tokenwalk, until, writeNotebook } from "../../support/command.ts";
import { needsPython, PYTHON, QWEN3, withFolder } from "../../support/inputs.ts";
import { needsChromium, openPage, sees } from "../web/browser.ts";

/** Keeps Jupyter away from the user's own settings and workspaces. */
const apartIn = (folder) => ({
  JUPYTER_CONFIG_DIR: join(folder, "config"),
  JUPYTER_DATA_DIR: join(folder, "data"),
  JUPYTER_RUNTIME_DIR: join(folder, "runtime"),
});

test("the stored lessons are valid nbformat 4.5", needsPython, async () => {
  const script = `import json, sys, warnings, nbformat
warnings.simplefilter("error")
for path in sys.argv[1:]:
    nbformat.validate(json.load(open(path, encoding="utf-8")), version=4, version_minor=5)`;
  const paths = ["", "solutions", "zh", "zh/solutions"].flatMap((name) => listNotebooks(join(LESSONS, name)));
  const { code, output } = await run([PYTHON, "-c", script, ...paths]);
  assert.equal(code, 0, output);
});

test(
  "nbclient replays a lesson on the registered kernel, and sees an error as one",
  needsPython,
  () =>
    withFolder(async (folder) => {
      const env = apartIn(folder);
      await tokenwalk(["kernel", "--model", QWEN3], { env });
      const script = `import sys, nbclient, nbformat
notebook = nbclient.execute(nbformat.read(sys.argv[1], 4), kernel_name="tokenwalk")
nbformat.validate(notebook)
nbformat.write(notebook, "done.ipynb")`;
      const execute = (path) => run([PYTHON, "-c", script, path], { cwd: folder, env });

      const { code, output } = await execute(join(LESSONS, "03-encoding.ipynb"));
      assert.equal(code, 0, output);
      const claims = readJson(folder, "done.ipynb").cells.flatMap(({ outputs = [] }) => outputs)
        .flatMap(({ data }) => data?.["application/vnd.tokenwalk.claims+json"] ?? []);
      assert.deepEqual([...new Set(claims.map(({ status }) => status))], ["pass"]);

      const failed = await execute(
        writeNotebook(join(folder, "bad.ipynb"), ['throw new RangeError("Too far.")']),
      );
      assert.equal(failed.code, 1);
      assert.match(failed.output, /CellExecutionError.*RangeError: Too far\./s);
    }),
);

const needsBrowser = { skip: needsPython.skip || needsChromium.skip };

test(
  "lab opens on the Chinese edition, and Run All draws tables and charts",
  needsBrowser,
  () =>
    withFolder(async (folder) => {
      writeNotebook(join(folder, "zh/lesson.ipynb"), [
        `import { barChart, encode, loadTokenizer, openLesson, show, table } from "tokenwalk";
        const tokenizer = await loadTokenizer((await openLesson()).source);
        const rows = encode(tokenizer, "你好，世界！").input_ids.map((id, position) => ({ id, position }));`,
        'await show(table(rows)); barChart(rows, { title: "IDs", label: "position", value: "id" });',
      ], { kernelspec: KERNEL });

      writeNotebook(join(folder, "lesson.ipynb"), ["1"]);

      const env = { ...apartIn(folder), PATH: dirname(PYTHON) + delimiter + process.env.PATH };
      const args = [
        "lab",
        folder,
        "--model",
        QWEN3,
        "--language",
        "zh",
        "--no-browser",
        "--allow-root",
        "--",
        "--LabApp.expose_app_in_browser=True",
      ];
      const page = await openPage();
      const lab = start(commandLine(args), { env });
      try {
        const address = () => lab.output().match(/(http:\/\/127\.0\.0\.1:\d+\/lab\S*)\?(token=\w+)/);
        await until(() => address() || lab.child.exitCode !== null, "JupyterLab to start");
        assert.match(address()?.[1] ?? lab.output(), /\/lab\/tree\/zh$/);
        await page.goto(`${address()[1]}/lesson.ipynb?${address()[2]}`);
        await sees(page, "#jp-main-statusbar", "tokenwalk (TypeScript) | Idle");
        assert.equal(await page.evaluate('jupyterapp.commands.execute("notebook:run-all-cells")'), true);
        await sees(page, ".jp-OutputArea table", "108386");
        const chart = await sees(page, '.jp-OutputArea img[src^="data:image/svg"]');
        assert.ok(await chart.evaluate((image) => image.decode().then(() => image.naturalWidth)) > 100);
      } finally {
        await page.browser().close();
        lab.child.kill();
        await lab.done;
      }
    }),
);
