/** What a notebook needs besides the steps themselves: its model, its claims and its exercises. */
import { readText } from "../core/hub/text.ts";
import { kernelDisplay } from "../core/host/display.ts";
import { dataPath, fileAt, withTemporaryFolder } from "../core/host/disk.ts";
import { runtime, variable } from "../core/host/environment.ts";
import { defaultDtype, type Model } from "../core/model/load.ts";
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  checkValue,
  oneOf,
  redirectWarnings,
  TEXT,
} from "../core/host/options.ts";
import { loadTokenizer } from "../core/tokenizer/load.ts";
import { caption } from "../view/chips.ts";
import { table } from "../view/table.ts";
import { makeView, show, type View } from "../view/view.ts";
import { chooseModel } from "./choose.ts";
import { type ClaimValues, judge, judgeOwn, statementOf } from "./claims/judge.ts";
import { claimsView, claimTableView, type ShownClaim } from "./claims/view.ts";
import { checkerFolders, findChecker } from "./exercises/find.ts";
import { exerciseView } from "./exercises/view.ts";
import { recognise } from "./recognise.ts";
import { loadStock, type Stock } from "./stock.ts";
import { inLanguage, type Language, say, type Wording } from "./wording.ts";

/** The layers of one run, which `verify` stores and `--compare` reads. */
export interface Run {
  /** Tells several runs of one lesson apart. */
  name?: string;
  /** What the template was given. The site makes a link to the playground from these two. */
  messages?: readonly object[];
  options?: object;
  /** The prompt, as the template wrote it. */
  template?: string;
  input_ids?: number[] | number[][];
  attention_mask?: number[] | number[][];
  shape?: number[];
  generated_ids?: number[];
  generated_text?: string;
}

const RUN_FIELDS = {
  name: TEXT,
  messages: ANYTHING,
  options: ANYTHING,
  template: TEXT,
  input_ids: ANYTHING,
  attention_mask: ANYTHING,
  shape: ANYTHING,
  generated_ids: ANYTHING,
  generated_text: TEXT,
};

export interface Lesson {
  /** What to give `loadTokenizer` and `loadModel`. */
  source: string;
  device: "wasm" | "cpu";
  /** The model's name, and the SHA-256 of its files. */
  model: string;
  hashes: Record<string, string>;
  /** What runs the cells, with its version. */
  runtime: string;
  /** Compares the cell's own values with the article's, by claim ID. Give `model` with values that it generated. */
  claims(computed: Record<string, ClaimValues>, model?: Model): View;
  /** The same, shown as a table with a row for each value. Name each value after the call that gave it. */
  claimTable(computed: Record<string, ClaimValues>, model?: Model): View;
  /** States a claim of your own. */
  claim(statement: string, actual: unknown, expected: unknown): View;
  /** Judges an answer. Its checker is in a file of the folder `exercises`, beside the notebook. */
  exercise(id: string, answer: unknown): View;
  /** Keeps the layers of a run for `results.json`. */
  record(run: Run): View;
  /** The path of a sample in the project's `data/` folder. */
  sample(name: string): string;
  /** A file's text, in a browser too. */
  read(path: string): string;
  /** A file's size in bytes. It need not be text, as SentencePiece's tokenizer.model is not. */
  size(path: string): number;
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
 * assert.match(String(lesson.claim("A pair is two", ["a", "b"].length, 2)), /^✓ pass/);
 * ```
 */
export async function openLesson(options: { weights?: boolean; language?: Language } = {}): Promise<Lesson> {
  checkOptions("openLesson", options, { weights: BOOLEAN, language: oneOf("en", "zh") });
  const language = options.language ?? "en";
  const note = (wording: Wording, data?: Record<string, unknown>) =>
    noteView(inLanguage(wording, language), data);
  const device = (variable("TOKENWALK_DEVICE") ?? "wasm") as Lesson["device"];
  checkValue("TOKENWALK_DEVICE", device, oneOf("wasm", "cpu"));
  const dtype = defaultDtype();
  const weights = Boolean(options.weights) && !variable("TOKENWALK_SKIP_GENERATION");
  const { source, id, revision, hashes, fallback } = await chooseModel({ weights });

  // The checkers get a tokenizer of their own, which no cell has changed.
  const tokenizer = await loadTokenizer(source);
  const folders = checkerFolders();
  const commit = revision?.slice(0, 7);
  const place = commit ? say(`at commit ${commit}`, `提交 ${commit}`) : say("from a folder", "来自本地目录");
  const bits = dtype === "q8" ? say(", in 8 bits", "，8 位") : say("", "");
  const parts = weights
    ? say(`tokenizer and weights, on ${device}${bits.en}`, `tokenizer 与权重，运行在 ${device} 上${bits.zh}`)
    : say("tokenizer only", "只加载 tokenizer");
  await show(
    note(say(`Model: ${id}, ${place.en} (${parts.en}).`, `模型：${id}，${place.zh}（${parts.zh}）。`)),
  );
  if (fallback) {
    const { wanted, reason } = fallback;
    await show(note(say(
      `It stands in for ${wanted}, which cannot be had: ${reason}`,
      `无法获取 ${wanted}，所以用它代替：${reason}`,
    )));
  }
  if (kernelDisplay()) showWarnings((message) => note(say(`Warning: ${message}`, `警告：${message}`)));

  // The article ran Qwen3. On another model, the values are those that the same Python gives.
  const authority = recognise(hashes, false) === "qwen3" ? "article" : "python";
  function judgeAll(computed: Record<string, ClaimValues>, model?: Model): ShownClaim[] {
    // The weights' hash is that of the lesson's model. A learner may have loaded another.
    const isOther = model && model.name_or_path !== tokenizer.name_or_path;
    const known = isOther ? { ...hashes, "model.safetensors": "unknown" } : hashes;
    return Object.entries(computed).map(([id, values]) => ({
      claim: judge(id, values, known, model?.dtype ?? dtype),
      statement: statementOf(id, language),
      values,
    }));
  }
  return {
    source,
    device,
    model: id,
    hashes,
    runtime: runtime(),
    claims: (computed, model) => claimsView(judgeAll(computed, model), authority, language),
    claimTable: (computed, model) => claimTableView(judgeAll(computed, model), authority, language),
    claim(statement, actual, expected) {
      const claim = judgeOwn(statement, actual, expected);
      return claimsView([{ claim, statement, values: { value: actual } }], "lesson", language);
    },
    exercise: (id, answer) => exerciseView(id, findChecker(id, folders), answer, tokenizer, language),
    record(run) {
      checkOptions("lesson.record", run, RUN_FIELDS);
      const layers = Object.keys(run).filter((field) => field !== "name").join(", ");
      return note(say(`Recorded for results.json: ${layers}.`, `已记入 results.json：${layers}。`), {
        "application/vnd.tokenwalk.run+json": run,
      });
    },
    sample: (name) => dataPath(`samples/${name}`),
    read: (path) => readText(path),
    size: (path) => fileAt(path).size,
    withFolder: withTemporaryFolder,
    stock: () => loadStock(tokenizer),
  };
}

function noteView(text: string, data?: Record<string, unknown>): View {
  return makeView({ table: () => table([{ text }]), text: () => text, html: () => caption(text), data });
}

/** Makes the library's warnings a part of a cell's result. Jupyter would paint them red, like an error. */
function showWarnings(viewOf: (message: string) => View): void {
  const shown = new Set<string>();
  redirectWarnings((message) => {
    if (shown.has(message)) return;
    // A loop that repeats a call shows its warning once, and the next cell shows it again.
    shown.add(message);
    queueMicrotask(() => shown.delete(message));
    void show(viewOf(message));
  });
}
