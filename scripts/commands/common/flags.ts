/** The flags that `inspect`, `diff`, `fit` and `audit` share. */
import { statSync } from "node:fs";
import process from "node:process";
import { parseArgs, type ParseArgsConfig } from "node:util";
import type { TrainOn } from "../../../lib/steps/mask.ts";
import { CHAT_RULES, type RenderOptions } from "../../../lib/chat/options.ts";
import { readText } from "../../../lib/files/disk.ts";
import { loadOrFallBack } from "../../../lib/lesson/choose.ts";
import { checkValue, integerFrom, nearMiss, oneOf, printable, quote, warn } from "../../../lib/options.ts";
import { parseJson } from "../../../lib/template/json.ts";
import { loadTokenizer } from "../../../lib/tokens/load.ts";
import type { Tokenizer } from "../../../lib/tokens/tokenizer.ts";

export const COMMON_FLAGS = {
  model: { type: "string" },
  template: { type: "string" },
  var: { type: "string", multiple: true },
  sanitize: { type: "boolean" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export const COMMON_USAGE = `\
  --model MODEL       qwen3, smollm2, a hub ID or a folder (default: Qwen3, else SmolLM2)
  --template FILE     A Jinja file to use in place of the model's chat template
  --var NAME=VALUE    A template variable, such as enable_thinking=false. May be repeated
  --sanitize          Encode control tokens that the input spells out as plain text
  --json              Print the result as JSON`;

type Parsed<T extends ParseArgsConfig["options"]> = ReturnType<
  typeof parseArgs<{ options: T; allowPositionals: true }>
>;

/** A command takes up to `most` files. */
export function readFlags<T extends ParseArgsConfig["options"]>(
  args: string[],
  options: T,
  most = 1,
): Parsed<T> {
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option" || Object.hasOwn(options!, token.name)) continue;
    const meant = nearMiss(token.name, Object.keys(options!));
    const remedy = meant ? `Did you mean --${meant}?` : "--help lists those that there are.";
    throw new Error(`There is no option ${quote(token.rawName)}. ${remedy}`);
  }
  const parsed = parseArgs({ args, options, allowPositionals: true });
  if (parsed.positionals.length > most) {
    throw new Error(
      `${quote(parsed.positionals[most])} is one file too many. Give ${most === 1 ? "one" : "two"}.`,
    );
  }
  return parsed as Parsed<T>;
}

export function wholeNumber(flag: string, text: string | undefined, least = 1): number | undefined {
  if (text === undefined) return undefined;
  checkValue(flag, /^\d+$/.test(text) ? Number(text) : text, integerFrom(least));
  return Number(text);
}

export function trainOn(text = "all"): TrainOn {
  checkValue("--train-on", text, oneOf("all", "last"));
  return text as TrainOn;
}

/** A value is JSON if it can be, also in Python's spelling: as a string, "False" would count as true. */
function readValue(text: string): unknown {
  try {
    return parseJson(/^(True|False|None)$/.test(text) ? text.replace("None", "null").toLowerCase() : text);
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
    throw new Error(`--var ${name}: that is no template variable. --help lists the options.`);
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
  flags: { template?: string; var?: string[]; sanitize?: boolean },
): RenderOptions {
  return {
    ...Object.fromEntries((flags.var ?? []).map(readVariable)),
    ...flags.template !== undefined && { chat_template: readTemplate(flags.template) },
    ...flags.sanitize && { sanitize_control_tokens: true },
  };
}

export async function openTokenizer(model?: string): Promise<Tokenizer> {
  if (model !== undefined) {
    checkValue("--model", model, { accepts: Boolean, remedy: "qwen3, smollm2, a hub ID or a folder" });
  }
  const [tokenizer, fallback] = await loadOrFallBack(model ?? process.env.TOKENWALK_MODEL, loadTokenizer);
  if (fallback) warn(fallback.reason);
  console.error(
    printable(`Model: ${tokenizer.name_or_path}${fallback ? `, in place of ${fallback.wanted}` : ""}`),
  );
  return tokenizer;
}
