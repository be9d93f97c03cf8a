/** SmolLM2 as a GGUF, for the benchmark and the tests that run llama.cpp or Ollama. */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { openFiles, sha256 } from "../../../lib/core/hub/mod.ts";
import { ROOT } from "../../paths.ts";

const SCRIPT = join(ROOT, "scripts/dev/reference/gguf_model.py");
const CACHE = join(ROOT, "node_modules/.cache/tokenwalk");
const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

/** The file's path. It is written once for each version of the script, by a Python that has `gguf`. */
export async function smollm2Gguf(python: string, type: "F16" | "Q8_0"): Promise<string> {
  const path = join(CACHE, `smollm2-${sha256(readFileSync(SCRIPT, "utf8")).slice(0, 8)}-${type}.gguf`);
  if (existsSync(path)) return path;
  const origin = await openFiles("smollm2");
  const [config] = await Promise.all(FILES.map((name) => origin.get(name)));
  mkdirSync(CACHE, { recursive: true });
  // Under another name until it is whole, in case another process looks meanwhile.
  const draft = `${path}.${randomUUID()}`;
  try {
    await promisify(execFile)(python, [SCRIPT, dirname(config.name), draft, "--type", type]);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  return path;
}
