/** Saves a tokenizer as a folder that `loadTokenizer` and Python's `from_pretrained` both read. */
import { exists, join, listFolder, writeAtomic } from "../host/disk.ts";
import { checkValue, type Rule } from "../host/options.ts";
import { DEFAULT_TEMPLATE, TEMPLATE_FOLDER, TEMPLATES } from "./load.ts";
import { checkTokenizer, NO_LIMIT, TOKEN_ROLES, type Tokenizer } from "./tokenizer.ts";

const FOLDER: Rule = {
  accepts: (value) => typeof value === "string" && value !== "",
  remedy: "the path of a folder",
};
const FILE_NAME: Rule = {
  accepts: (name) => /^[^\p{Cc}/\\:*?"<>|]{1,80}$/u.test(name as string),
  remedy: "a name that can be a file's: up to 80 characters, and none of / \\ : * ? \" < > |",
};

/**
 * Writes tokenizer.json, tokenizer_config.json with the fields as they are now, and each template as a
 * `.jinja` file. Returns the names written. If the folder holds other templates, which would be loaded with this
 * tokenizer, it throws and writes nothing.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { mkdtempSync, rmSync } from "node:fs";
 * import { tmpdir } from "node:os";
 * import { loadTokenizer, saveTokenizer } from "tokenwalk";
 *
 * const folder = mkdtempSync(`${tmpdir()}/tokenizer-`);
 * await saveTokenizer(await loadTokenizer("smollm2", { padding_side: "left" }), folder);
 * assert.equal((await loadTokenizer(folder)).padding_side, "left");
 * rmSync(folder, { recursive: true });
 * ```
 */
// deno-lint-ignore require-await
export async function saveTokenizer(tokenizer: Tokenizer, folder: string): Promise<string[]> {
  checkTokenizer("saveTokenizer", tokenizer);
  checkValue("saveTokenizer: folder", folder, FOLDER);
  const files = new Map<string, string | Uint8Array>([
    ["tokenizer.json", tokenizer.pipeline.file],
    ["tokenizer_config.json", `${JSON.stringify(currentConfig(tokenizer), null, 2)}\n`],
    ...templateFiles(tokenizer.chat_template),
  ]);
  const named = listFolder(join(folder, TEMPLATE_FOLDER)).map((file) => `${TEMPLATE_FOLDER}/${file}`);
  const others = [DEFAULT_TEMPLATE, ...named]
    .filter((name) => name.endsWith(".jinja") && !files.has(name) && exists(join(folder, name)));
  if (others.length > 0) {
    throw new Error(
      `saveTokenizer: ${folder} has templates that this tokenizer does not have, and that would be loaded with ` +
        `it: ${others.join(", ")}. Move or delete them, or save to another folder.`,
    );
  }
  for (const [name, data] of files) writeAtomic(join(folder, name), data);
  return [...files.keys()].sort();
}

function templateFiles(templates: Tokenizer["chat_template"]): [name: string, source: string][] {
  checkValue("saveTokenizer: tokenizer.chat_template", templates, TEMPLATES);
  if (typeof templates === "string") return [[DEFAULT_TEMPLATE, templates]];
  return Object.entries(templates ?? {}).map(([name, source]) => {
    checkValue("saveTokenizer: a template's name", name, FILE_NAME);
    return [name === "default" ? DEFAULT_TEMPLATE : `${TEMPLATE_FOLDER}/${name}.jinja`, source];
  });
}

function currentConfig(tokenizer: Tokenizer): Record<string, unknown> {
  const { config, padding_side, truncation_side, model_max_length, pipeline, variants } = tokenizer;
  const roles = TOKEN_ROLES.filter((role) => tokenizer[role] != null || role in config);
  return {
    tokenizer_class: "PreTrainedTokenizerFast",
    ...config,
    // The folder has no config.json, which may have overruled the class that the config names.
    ...variants.python_class && { tokenizer_class: variants.python_class },
    ...Object.fromEntries(roles.map((role) => [role, tokenizer[role] ?? null])),
    padding_side,
    truncation_side,
    model_max_length: model_max_length < NO_LIMIT ? model_max_length : undefined,
    chat_template: undefined,
    response_template: tokenizer.response_template ?? undefined,
    // With this present, a special_tokens_map.json left in the folder is not read.
    added_tokens_decoder: Object.fromEntries(
      Array.from(pipeline.added.values(), ({ id, ...token }) => [id, token]),
    ),
  };
}
