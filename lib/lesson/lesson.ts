/** What a notebook needs besides the steps themselves: its model, its claims and its exercises. */
import { readText } from "../core/hub/text.ts";
import { withTemporaryFolder } from "../core/host/disk.ts";
import { runtime, variable } from "../core/host/environment.ts";
import { defaultDtype, type Model } from "../core/model/load.ts";
import { checkValue, oneOf } from "../core/host/options.ts";
import { loadTokenizer } from "../core/tokenizer/load.ts";
import { caption } from "../view/chips.ts";
import { table } from "../view/table.ts";
import { makeView, show, type View } from "../view/view.ts";
import { chooseModel } from "./choose.ts";
import { samplePath } from "./claims/article.ts";
import { computeClaims } from "./claims/compute.ts";
import { claimsView } from "./claims/view.ts";
import { exerciseView } from "./exercise.ts";
import { loadStock, type Stock } from "./stock.ts";

/** The layers of one run, which `verify` stores and `--compare` reads. */
export interface Run {
  template?: string;
  input_ids?: number[];
  generated_ids?: number[];
  generated_text?: string;
}

export interface Lesson {
  /** What to give `loadTokenizer` and `loadModel`. */
  source: string;
  device: "wasm" | "cpu";
  /** The model's name, and the SHA-256 of its files. */
  model: string;
  hashes: Record<string, string>;
  /** What runs the cells, with its version. */
  runtime: string;
  /** Works these claims out on the article's inputs, and checks them. Those on generation need the model. */
  check(ids: string[], model?: Model): Promise<View>;
  /** Checks values that the cell itself computed, by claim ID. */
  claims(computed: Record<string, unknown[]>): View;
  exercise(id: string, answer: unknown): View;
  record(run: Run): View;
  /** The path of a sample in the project's `data/` folder. */
  sample(name: string): string;
  /** A file's text, in a browser too. */
  read(path: string): string;
  /** Lends an empty folder, and removes it afterwards. */
  withFolder<T>(use: (folder: string) => Promise<T>): Promise<T>;
  /** @huggingface/jinja and transformers.js as they come, to compare with. */
  stock(): Promise<Stock>;
}

/**
 * Finds the model (`TOKENWALK_MODEL`, else Qwen3, else SmolLM2), downloads it if need be, and says which it is.
 * With `weights`, that includes the weights. The result checks claims and exercises against that model.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { openLesson } from "tokenwalk";
 *
 * const lesson = await openLesson();
 * assert.match(String(await lesson.check(["encode.newline-ids"])), /^✓ pass/);
 * ```
 */
export async function openLesson(options: { weights?: boolean } = {}): Promise<Lesson> {
  const device = (variable("TOKENWALK_DEVICE") ?? "wasm") as Lesson["device"];
  checkValue("TOKENWALK_DEVICE", device, oneOf("wasm", "cpu"));
  const dtype = defaultDtype();
  const weights = Boolean(options.weights) && !variable("TOKENWALK_SKIP_GENERATION");
  const { source, id, revision, hashes, fallback } = await chooseModel({ weights });

  // The checkers get a tokenizer of their own, which no cell has changed.
  const tokenizer = await loadTokenizer(source);
  const place = revision ? `at commit ${revision.slice(0, 7)}` : "from a folder";
  const parts = weights
    ? `tokenizer and weights, on ${device}${dtype === "q8" ? ", in 8 bits" : ""}`
    : "tokenizer only";
  await show(note(`Model: ${id}, ${place} (${parts}).`));
  if (fallback) {
    await show(note(`It stands in for ${fallback.wanted}, which cannot be had: ${fallback.reason}`));
  }
  return {
    source,
    device,
    model: id,
    hashes,
    runtime: runtime(),
    async check(ids, model) {
      // The weights' hash is that of the lesson's model. A learner may have loaded another.
      const isOther = model && model.name_or_path !== tokenizer.name_or_path;
      const known = isOther ? { ...hashes, "model.safetensors": "unknown" } : hashes;
      return claimsView(await computeClaims(ids, tokenizer, model), known, model?.dtype ?? dtype);
    },
    claims: (computed) => claimsView(computed, hashes, dtype),
    exercise: (id, answer) => exerciseView(id, answer, tokenizer),
    record: (run) =>
      note(`Recorded for results.json: ${Object.keys(run).join(", ")}.`, {
        "application/vnd.tokenwalk.run+json": run,
      }),
    sample: samplePath,
    read: (path) => readText(path),
    withFolder: withTemporaryFolder,
    stock: () => loadStock(tokenizer),
  };
}

function note(text: string, data?: Record<string, unknown>): View {
  return makeView({ table: () => table([{ text }]), text: () => text, html: () => caption(text), data });
}
