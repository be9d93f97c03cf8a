/** What a report calls its model. A report is passed on, and a local path tells its reader nothing. */
import { sha256 } from "../../core/hub/hash.ts";
import { PINNED } from "../../core/hub/pinned.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** The model that a folder's files came from, as far as they tell. */
function originOf({ config, chat_template }: Tokenizer): string {
  const [id] = /^[\w-][\w.-]*\/[\w.-]+$/.exec(String(config.name_or_path ?? config._name_or_path)) ?? [];
  if (id) return ` (from ${id})`;
  const hash = typeof chat_template === "string" ? sha256(chat_template) : "";
  const pinned = Object.values(PINNED).find((one) =>
    [one.template, ...one.earlier_templates ?? []].includes(hash)
  );
  return pinned ? ` (with the template of ${pinned.id})` : "";
}

export function titleOf(tokenizer: Tokenizer): string {
  const { name_or_path, revision, files } = tokenizer;
  if (revision) return name_or_path;
  // The files' own paths name the folder even if it was given as ".".
  const path = (Object.values(files)[0] ?? name_or_path).replace(/[\\/][^\\/]*\.(json|jinja|txt)$/, "");
  const cached = /models--([^\\/]+?)--([^\\/]+)[\\/]snapshots/.exec(path);
  if (cached) return `${cached[1]}/${cached[2]}`;
  const names = path.split(/[\\/]/);
  const isGeneric = /^(models?|tokenizer|final|checkpoint-\d+)$/.test(names.at(-1)!);
  return names.slice(isGeneric ? -2 : -1).join("/") + originOf(tokenizer);
}
