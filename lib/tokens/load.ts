/** Loads a tokenizer from a model's files. No weights are read. */
import { Buffer } from "node:buffer";
import { type ModelFile, pathsOf } from "../files/file.ts";
import { readText } from "../files/text.ts";
import { LOAD_RULES, type LoadOptions, type ModelFiles, openFiles } from "../files/open.ts";
import { checkOptions, checkValue, isRecord, printable, quote, type Rule } from "../options.ts";
import { classDefaults } from "./defaults.ts";
import { type AddedToken, type Definition, readDefinition } from "./definition.ts";
import { buildPipeline, type Pipeline } from "./pipeline.ts";
import { contentOf, namedTokens, NO_LIMIT, SIDE, type Side, tokenId, type Tokenizer } from "./tokenizer.ts";

export interface TokenizerOptions extends LoadOptions {
  padding_side?: Side;
  truncation_side?: Side;
}

type Config = Record<string, unknown>;

export const DEFAULT_TEMPLATE = "chat_template.jinja";
export const TEMPLATE_FOLDER = "additional_chat_templates";

/**
 * Loads the tokenizer and the chat template of a hub model or a folder.
 *
 * @example
 * ```ts
 * const tokenizer = await loadTokenizer("HuggingFaceTB/SmolLM2-135M-Instruct", { padding_side: "left" });
 * assert.equal(tokenizer.eos_token, "<|im_end|>");
 * ```
 */
export async function loadTokenizer(source: string, options: TokenizerOptions = {}): Promise<Tokenizer> {
  checkOptions("loadTokenizer", options, { ...LOAD_RULES, padding_side: SIDE, truncation_side: SIDE });
  const { padding_side, truncation_side, ...loadOptions } = options;
  const model = await openFiles(source, loadOptions);
  const files: Record<string, ModelFile> = { "tokenizer.json": await model.get("tokenizer.json") };
  const stated = await readConfig(model, files);
  const chat_template = await readTemplates(model, files) ?? templatesIn(stated, model.source);
  const { pipeline, config } = assemble(files["tokenizer.json"], stated);
  for (const name of ["padding_side", "truncation_side"]) {
    checkValue(`${model.source}: ${name} in tokenizer_config.json`, config[name] ?? "right", SIDE);
  }
  const tokenizer: Tokenizer = {
    name_or_path: model.source,
    revision: model.revision,
    chat_template,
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
    added_tokens: Array.from(
      pipeline.added.values(),
      ({ id, content, special }) => ({ id, content, special }),
    ),
    config,
    files: pathsOf(files),
    pipeline,
  };
  return Object.assign(tokenizer, { [Symbol.for("nodejs.util.inspect.custom")]: summary });
}

/** What a cell or `console.log` shows. */
function summary(this: Tokenizer): object {
  const { config: _config, files: _files, pipeline: _pipeline, chat_template, added_tokens, ...rest } = this;
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null)),
    added_tokens: `(${added_tokens.length} tokens)`,
    chat_template: typeof chat_template === "string"
      ? `(${chat_template.length} characters)`
      : chat_template && `(named ${Object.keys(chat_template).join(", ")})`,
  };
}

/** The config with Python's precedence: the older files count only if it has no `added_tokens_decoder`. */
async function readConfig(model: ModelFiles, files: Record<string, ModelFile>): Promise<Config> {
  async function read(name: string): Promise<Config> {
    const json = await model.json(name);
    if (json) files[name] = await model.get(name);
    return json ?? {};
  }
  const config = await read("tokenizer_config.json");
  const older = config.added_tokens_decoder ? {} : await read("special_tokens_map.json");
  const named = config.tokenizer_class ? config : await read("config.json");
  return { ...classDefaults(named.tokenizer_class ?? named.model_type), ...config, ...older };
}

/** Reads tokenizer.json, which is the authority on everything that it states. */
function assemble(source: ModelFile, stated: Config): { pipeline: Pipeline; config: Config } {
  const bytes = source.bytes();
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    const definition = readDefinition(file);
    const config = { ...settingsIn(definition), ...stated };
    return { config, pipeline: buildPipeline(file, definition, declaredTokens(config)) };
  } catch (cause) {
    const reason = file.toString("utf8", 0, 23) === "version https://git-lfs"
      ? "it is a Git LFS pointer. Run `git lfs pull`"
      : `${printable((cause as Error).message)}. If the file is damaged, delete it and fetch it again`;
    throw new Error(`${source.name} cannot be used: ${reason}.`, { cause });
  }
}

function settingsIn({ padding, truncation }: Definition): Config {
  return {
    ...padding && { pad_token: padding.pad_token, padding_side: padding.direction.toLowerCase() },
    ...truncation?.direction && { truncation_side: truncation.direction.toLowerCase() },
  };
}

function declaredTokens(config: Config): Omit<AddedToken, "id">[] {
  const lists = [config.extra_special_tokens, config.additional_special_tokens].filter(Array.isArray);
  const special = [...Object.values(namedTokens(config)), ...lists.flat().map(contentOf)];
  return [
    ...Object.values(config.added_tokens_decoder ?? {}) as AddedToken[],
    ...special.map((content) => ({ content: content ?? "", special: true })),
  ];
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

function templatesIn({ chat_template: stated = null }: Config, source: string): Tokenizer["chat_template"] {
  const templates = Array.isArray(stated)
    ? Object.fromEntries(stated.map((entry) => [entry?.name, entry?.template]))
    : stated;
  checkValue(`${quote(source)}: chat_template in tokenizer_config.json`, templates, TEMPLATES);
  return templates as Tokenizer["chat_template"];
}
