import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { describeSize } from "../../../scripts/cli/site.ts";
import { tokenwalk, writeNotebook } from "../../support/command.ts";
import { withFolder } from "../../support/inputs.ts";

test("a site says when it passes GitHub Pages' limit", () => {
  assert.equal(describeSize(1e9), undefined);
  assert.match(describeSize(1.56e9), /1\.56 GB.*GitHub Pages.*smollm2/);
});

test("a Python that is too old for JupyterLite is named, and not the network", {
  skip: process.platform === "win32",
}, () =>
  withFolder(async (cwd) => {
    const python39 = '#!/bin/sh\ncase "$*" in --version) echo Python 3.9.6;; *"(3, 10)"*) exit 1;; esac\n';
    writeFileSync(join(cwd, "python3"), python39, { mode: 0o755 });
    writeNotebook(join(cwd, "a.ipynb"), ["1"]);
    const env = { PATH: cwd, XDG_CACHE_HOME: cwd };
    const { code, output } = await tokenwalk(["site", "site", "a.ipynb"], { cwd, env });
    assert.equal(code, 2, output);
    assert.match(output, /needs Python 3\.10 or later.*has Python 3\.9\.6/);
  }));
