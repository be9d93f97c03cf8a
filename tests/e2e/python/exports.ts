// The ONNX exports that the tests run, made once for each version of the script and of its packages.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { PYTHON, ROOT } from "../../support/inputs.ts";

const EXPORTER = process.env.TOKENWALK_EXPORTER;
export const needsExporter = {
  skip: !(PYTHON && EXPORTER) && "needs TOKENWALK_PYTHON and TOKENWALK_EXPORTER",
};

const SCRIPT = join(ROOT, "scripts/dev/reference/onnx_exports.py");
const RECIPE = [SCRIPT, join(ROOT, ".ci/requirements-onnx.txt"), join(ROOT, ".ci/requirements.txt")];
const HASH = createHash("sha256").update(RECIPE.map((path) => readFileSync(path, "utf8")).join()).digest(
  "hex",
);
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "tokenwalk-ci/exports");
export const EXPORTS = join(CACHE, HASH.slice(0, 16));

/** A path among the exports. */
export function exported(...path) {
  if (!existsSync(EXPORTS)) {
    mkdirSync(CACHE, { recursive: true });
    const draft = mkdtempSync(join(CACHE, "draft-"));
    try {
      const options = { stdio: "pipe", env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" } };
      execFileSync(EXPORTER, [SCRIPT, "export", draft], options);
      execFileSync(PYTHON, [SCRIPT, "build", draft], options);
      execFileSync(PYTHON, [SCRIPT, "answer", draft], options);
      if (!existsSync(EXPORTS)) renameSync(draft, EXPORTS);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }
  return join(EXPORTS, ...path);
}

/** What PyTorch makes of the model that was exported. */
export const answersOf = (name) => JSON.parse(readFileSync(exported("answers.json"), "utf8"))[name];
