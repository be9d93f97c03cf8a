/** Loads a tokenizer from a model's files. No weights are read. */
import { type ModelFile, pathsOf } from "../hub/file.ts";
import { LOAD_RULES, type LoadOptions, type ModelFiles } from "../hub/open.ts";
import { readText } from "../hub/text.ts";
import { checkOptions, checkValue, isRecord, quote, type Rule } from "../host/options.ts";
import { assemble } from "./assemble.ts";
import { embeddingsInConfig } from "./embeddings.ts";
import { listAdded } from "./pipeline.ts";
import { openTokenizerFiles } from "./sources.ts";
import {
  type Config,
  contentOf,
  LIKE,
  type Like,
  NO_LIMIT,
  SIDE,
  type Side,
  tokenId,
  type Tokenizer,
} from "./tokenizer.ts";
import { windowInConfig } from "./window.ts";

export interface TokenizerOptions extends LoadOptions {
  /**
   * Whose IDs to give. By default they are those of Python's `AutoTokenizer`, which rebuilds some stages from the
   * tokenizer's class. `"file"` follows tokenizer.json, as llama.cpp does. `compareReadings` shows where the two differ.
   * If Python's class is not known, the default follows the file with a warning, and `"python"` throws.
   */
  like?: Like;
  padding_side?: Side;
  truncation_side?: Side;
}

export const DEFAULT_TEMPLATE = "chat_template.jinja";
export const TEMPLATE_FOLDER = "additional_chat_templates";

/**
 * Loads the tokenizer and the chat template of a hub model or a folder: Python's `AutoTokenizer.from_pretrained`.
 * No weights are read. `source` can also be `"qwen3"` or `"smollm2"`, for those models at their pinned commits,
 * a GGUF file, or a LoRA adapter, whose base model is followed.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, tokenize } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.equal(tokenizer.eos_token, "<|im_end|>");
 * assert.deepEqual(tokenize(tokenizer, "\n\n1"), ["Ċ", "Ċ", "1"]);
 *
 * const likeFile = await loadTokenizer("smollm2", { like: "file" });
 * assert.deepEqual(tokenize(likeFile, "\n\n1"), ["ĊĊ", "1"]);
 * ```
 */
export async function loadTokenizer(source: string, options: TokenizerOptions = {}): Promise<Tokenizer> {
  checkOptions("loadTokenizer", options, {
    ...LOAD_RULES,
    like: LIKE,
    padding_side: SIDE,
    truncation_side: SIDE,
  });
  const { like: wanted, padding_side, truncation_side, ...loadOptions } = options;
  const { model, onlyLike } = await openTokenizerFiles(source, loadOptions, wanted);
  const files: Record<string, ModelFile> = {};
  const { like, pipeline, config, variants } = await assemble(model, files, onlyLike ?? wanted);
  const chat_template = await readTemplates(model, files) ?? templatesIn(config, model.source) ??
    await readProcessorTemplate(model, files);
  for (const name of ["padding_side", "truncation_side"]) {
    checkValue(`${model.source}: ${name} in tokenizer_config.json`, config[name] ?? "right", SIDE);
  }
  const modelConfig = await readOptional(model, "config.json") ?? {};
  const tokenizer: Tokenizer = {
    name_or_path: model.source,
    revision: model.revision,
    like,
    chat_template,
    response_template: config.response_template as object ?? null,
    padding_side: padding_side ?? config.padding_side as Side ?? "right",
    truncation_side: truncation_side ?? config.truncation_side as Side ?? "right",
    model_max_length: Number(config.model_max_length ?? config.max_len ?? NO_LIMIT),
    bos_token: contentOf(config.bos_token),
    eos_token: contentOf(config.eos_token),
    unk_token: contentOf(config.unk_token),
    sep_token: contentOf(config.sep_token),
    pad_token: contentOf(config.pad_token),
    cls_token: contentOf(config.cls_token),
    mask_token: contentOf(config.mask_token),
    get bos_token_id() {
      return tokenId(this, this.bos_token);
    },
    get eos_token_id() {
      return tokenId(this, this.eos_token);
    },
    get unk_token_id() {
      return tokenId(this, this.unk_token);
    },
    get pad_token_id() {
      return tokenId(this, this.pad_token);
    },
    vocab_size: pipeline.size,
    added_tokens: listAdded(pipeline),
    config,
    files: pathsOf(files),
    pipeline,
    variants,
    model_window: windowInConfig(modelConfig),
    embeddings: embeddingsInConfig(modelConfig),
    stops: await readStops(model),
  };
  return Object.assign(tokenizer, { [Symbol.for("nodejs.util.inspect.custom")]: summary });
}

/** What a cell or `console.log` shows. */
function summary(this: Tokenizer): object {
  const {
    config: _config,
    files: _files,
    pipeline: _pipeline,
    variants: _variants,
    model_window: _window,
    embeddings: _embeddings,
    stops: _stops,
    chat_template,
    added_tokens,
    ...rest
  } = this;
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null)),
    added_tokens: `(${added_tokens.length} tokens)`,
    chat_template: typeof chat_template === "string"
      ? `(${chat_template.length} characters)`
      : chat_template && `(named ${Object.keys(chat_template).join(", ")})`,
  };
}

/** Reads a file that encoding does not need. It gives null if the file is broken, and throws if it cannot be fetched. */
async function readOptional(model: ModelFiles, file: string): Promise<Config | null | undefined> {
  return await model.find(file) && await model.json(file).catch(() => null);
}

/** As in Python, config.json counts only where there is no generation_config.json. */
async function readStops(model: ModelFiles): Promise<Tokenizer["stops"]> {
  for (const file of ["generation_config.json", "config.json"]) {
    const config = await readOptional(model, file);
    if (config === null || (!config && !model.lacks(file))) return null;
    if (config) return { ids: [config.eos_token_id].flat().filter(Number.isInteger) as number[], file };
  }
  return null;
}

/** Template files win over the config's templates, all of them at once. */
async function readTemplates(model: ModelFiles, files: Record<string, ModelFile>) {
  const others = (await model.list(TEMPLATE_FOLDER)).filter((file) => file.endsWith(".jinja")).sort();
  const found: [name: string, source: string][] = [];
  for (const file of [DEFAULT_TEMPLATE, ...others.map((file) => `${TEMPLATE_FOLDER}/${file}`)]) {
    const template = await model.find(file);
    if (!template) continue;
    files[file] = template;
    const name = file === DEFAULT_TEMPLATE
      ? "default"
      : file.slice(TEMPLATE_FOLDER.length + 1, -".jinja".length);
    found.push([name, readText(template).replace(/\r\n?/g, "\n")]);
  }
  if (found.length === 0) return undefined;
  return found.length === 1 && found[0][0] === "default" ? found[0][1] : Object.fromEntries(found);
}

export const TEMPLATES: Rule = {
  accepts: (value) =>
    value == null || typeof value === "string" ||
    (isRecord(value) && Object.values(value).every((source) => typeof source === "string")),
  remedy: "Jinja source, or several sources by name",
};

function templatesIn(
  { chat_template: stated = null }: Config,
  source: string,
  file = "tokenizer_config.json",
): Tokenizer["chat_template"] {
  const templates = Array.isArray(stated)
    ? Object.fromEntries(stated.map((entry) => [entry?.name, entry?.template]))
    : stated;
  checkValue(`${quote(source)}: chat_template in ${file}`, templates, TEMPLATES);
  return templates as Tokenizer["chat_template"];
}

/** Older models that also read images keep their template in the processor's file, which `AutoProcessor` reads. */
async function readProcessorTemplate(model: ModelFiles, files: Record<string, ModelFile>) {
  const name = "chat_template.json";
  const config = await model.json(name);
  if (!config) return null;
  files[name] = await model.get(name);
  return templatesIn(config, model.source, name);
}
