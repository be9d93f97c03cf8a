/** The flags that `inspect`, `diff`, `fit`, `check`, `audit` and `fix` share. */
import { statSync } from "node:fs";
import process from "node:process";
import type { TrainOn } from "../../../lib/steps/mask.ts";
import { NO_TEMPLATE } from "../../../lib/tools/read/mod.ts";
import { CHAT_RULES, type RenderOptions } from "../../../lib/core/format/mod.ts";
import { loadOrFallBack, readText } from "../../../lib/core/hub/mod.ts";
import { checkValue, integerFrom, oneOf, printable, warn } from "../../../lib/core/host/mod.ts";
import { parseJson } from "../../../lib/core/jinja/mod.ts";
import { LIKE, type Like, loadTokenizer, type Tokenizer } from "../../../lib/core/tokenizer/mod.ts";

export const COMMON_FLAGS = {
  model: {
    value: "MODEL",
    help: "qwen3, smollm2, a hub ID, a folder or a GGUF file (default: Qwen3, else SmolLM2)",
  },
  like: {
    value: "WHOSE",
    help: "python or file: give the IDs of Python's AutoTokenizer (the default), or of tokenizer.json",
  },
  template: { value: "FILE", help: "A Jinja file to use in place of the model's chat template" },
  var: { value: "NAME=VALUE", multiple: true, help: "A template variable, such as enable_thinking=false" },
  sanitize: { help: "Encode a control token that is typed in the input as plain text" },
  json: { help: "Print the result as JSON" },
} as const;

export const TRAIN_ON_FLAG = {
  value: "WHICH",
  default: "all",
  help: "all or last: the replies that are trained",
} as const;

export function wholeNumber(flag: string, text: string | undefined, least = 1): number | undefined {
  if (text === undefined) return undefined;
  checkValue(flag, /^\d+$/.test(text) ? Number(text) : text, integerFrom(least));
  return Number(text);
}

export function trainOn(text: string): TrainOn {
  checkValue("--train-on", text, oneOf("all", "last"));
  return text as TrainOn;
}

const PYTHON_WORDS = new Map([["True", true], ["False", false], ["None", null]]);

/** Reads a value as JSON if possible. Python's spellings count too, because the string "False" would be true. */
function readValue(text: string): unknown {
  if (PYTHON_WORDS.has(text)) return PYTHON_WORDS.get(text);
  try {
    return parseJson(text);
  } catch (error) {
    if (/^\s*[[{]/.test(text)) throw new Error(`--var: ${(error as Error).message}`);
    return text;
  }
}

function readVariable(pair: string): [string, unknown] {
  const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
  checkValue("--var", pair, {
    accepts: () => name !== undefined,
    remedy: "NAME=VALUE, such as enable_thinking=false",
  });
  if (Object.hasOwn(CHAT_RULES, name) && name !== "tools" && name !== "documents" && name !== "now") {
    throw new Error(`--var ${name}: that is an option, not a template variable. --help lists the options.`);
  }
  if (name !== "now") return [name, readValue(value)];
  const now = new Date(value.includes("T") ? value : `${value}T00:00`);
  checkValue("--var now", value, {
    accepts: () => !Number.isNaN(now.getTime()),
    remedy: "a date such as 2026-01-15 or 2026-01-15T12:00",
  });
  return [name, now];
}

function readTemplate(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  checkValue("--template", path, {
    accepts: () => found !== undefined && !found.isDirectory(),
    remedy: "the path of a Jinja file",
  });
  const source = readText(path).replace(/\r\n?/g, "\n");
  if (/^\s*\{\s*"/.test(source) || !/\{[{%]/.test(source)) {
    throw new Error(`${path} is not a Jinja template. For a model's own files, use --model FOLDER.`);
  }
  return source;
}

export function renderOptions(
  flags: { template?: string; var?: string[]; sanitize?: boolean; "no-template"?: boolean },
): RenderOptions {
  const options: RenderOptions = Object.fromEntries((flags.var ?? []).map(readVariable));
  if (flags.template !== undefined) options.chat_template = readTemplate(flags.template);
  if (flags["no-template"]) {
    if (flags.template !== undefined) throw new Error("Give --template or --no-template, not both.");
    options.chat_template = NO_TEMPLATE;
  }
  if (flags.sanitize) options.sanitize_control_tokens = true;
  return options;
}

/** A file that is written for training suits one model only, so no default or stand-in may be used for it. */
export function requireNamedModel({ model }: { model?: string }, writer: string): void {
  if (model !== undefined || process.env.TOKENWALK_MODEL) return;
  throw new Error(
    `${writer} writes rows for one model, and none is named. Give --model the model that you will train, ` +
      "such as --model qwen3, or set TOKENWALK_MODEL.",
  );
}

export async function openTokenizer(
  { model, like }: { model?: string; like?: string },
): Promise<Tokenizer> {
  if (model !== undefined) {
    checkValue("--model", model, { accepts: Boolean, remedy: "qwen3, smollm2, a hub ID or a folder" });
  }
  if (like !== undefined) checkValue("--like", like, LIKE);
  const load = (source: string) => loadTokenizer(source, { like: like as Like | undefined });
  const [tokenizer, fallback] = await loadOrFallBack(model ?? process.env.TOKENWALK_MODEL, load);
  if (fallback) warn(fallback.reason);
  console.error(
    printable(`Model: ${tokenizer.name_or_path}${fallback ? `, in place of ${fallback.wanted}` : ""}`),
  );
  return tokenizer;
}
