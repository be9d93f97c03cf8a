/**
 * How Python's `AutoTokenizer` reads a model's files. It chooses a class, and most classes keep only the
 * vocabulary, the merges and the post-processor of tokenizer.json: the other stages are in their source code.
 */
import { readData } from "../hub/pinned.ts";
import { isRecord, quote } from "../host/options.ts";
import { CLASSES, PLAIN_CLASS } from "./classes.ts";
import type { AddedToken, NamedToken } from "./definition.ts";
import { type Config, contentOf, namedTokens, TOKEN_ROLES } from "./tokenizer.ts";

/** The tables by which Python chooses a class. */
interface Choices {
  /** The model types that each class is registered for. */
  model_types: Record<string, string[]>;
  /** The model types whose registered class overrules the one that the files name. */
  overruling_types: string[];
  /** Prefixes of the hub IDs that get the plain class, whatever their files say. */
  plain_models: string[];
  /** Every class that transformers has, and the class that each is another name for, or else itself. */
  classes: Record<string, string>;
}

/** `model` is config.json, and `source` the hub ID or the folder. */
export function chooseClass(source: string, config: Config, model: Config): string {
  const type = String(model.model_type);
  const { model_types, overruling_types, plain_models, classes } = readData<Choices>(
    "tokenizer-classes.json",
  );
  const registered = Object.keys(model_types).find((name) => model_types[name].includes(type));
  const stated = config.tokenizer_class ?? model.tokenizer_class;
  const name = typeof stated === "string" ? stated.replace(/Fast$/, "") : undefined;
  // A name that transformers does not have, such as one that a newer or older version wrote, gets the plain class.
  const named = name && (Object.hasOwn(classes, name) ? classes[name] : PLAIN_CLASS);
  // Python runs a repository's own tokenizer only if asked to, and then looks at nothing but the class's name.
  const hasOwnCode = isRecord(config.auto_map) ? config.auto_map.AutoTokenizer : config.auto_map;
  if (hasOwnCode) {
    const isOwnClass = named === PLAIN_CLASS && !/^(PreTrainedTokenizer|TokenizersBackend)$/.test(name!);
    return (isOwnClass && !overruling_types.includes(type) ? name : named) ?? registered ??
      "the repository's own";
  }
  if (plain_models.some((start) => source.toLowerCase().startsWith(start))) return PLAIN_CLASS;
  const overrules = registered === PLAIN_CLASS ||
    [type, model.model_name].some((name) => overruling_types.includes(name as string));
  return (overrules ? registered ?? named : named ?? registered) || PLAIN_CLASS;
}

/** Why Python's variant is not known, or nothing if it is known. */
export function whyUnknown(name: string, config: Config, model: Config): string | undefined {
  if (!Object.hasOwn(CLASSES, name)) {
    return `Python reads it with the class ${quote(name)}, whose stages tokenwalk does not know`;
  }
  if (config.fix_mistral_regex && !(parseInt(String(model.transformers_version)) >= 5)) {
    return "whether Python obeys its fix_mistral_regex depends on the model's tags on the hub";
  }
}

/** The same, once the type of the file's model is known. */
export function whyUnfit(name: string, type: string): string | undefined {
  const expected = CLASSES[name].model ?? type;
  if (expected !== type) return `Python's ${name} expects ${expected}, and the file has ${type}`;
}

/** The special tokens that a config names, each with the flags that it is given there. */
export function specialTokensIn(config: Config): NamedToken[] {
  const own = Object.entries(namedTokens(config)).filter(([role]) => !TOKEN_ROLES.includes(role as never));
  const lists = [config.extra_special_tokens, config.additional_special_tokens].filter(Array.isArray);
  return [...TOKEN_ROLES.map((role) => config[role]), ...own.map(([, content]) => content), ...lists.flat()]
    .filter((token) => contentOf(token))
    .map((token) => ({ ...isRecord(token) ? token : {}, content: contentOf(token)!, special: true }));
}

/**
 * The added tokens, in the order in which Python numbers them. The config's flags win over the file's, and a
 * class that rebuilds its stages drops the tokens that the config does not list. The `extra` ones come last.
 */
export function addedTokens(
  name: string,
  file: AddedToken[],
  listed: AddedToken[],
  config: Config,
  extra: NamedToken[],
): NamedToken[] {
  const tokens = new Map<string, NamedToken>();
  function add({ content, special = false, normalized = !special, single_word, lstrip, rstrip }: NamedToken) {
    special ||= tokens.get(content)?.special ?? false;
    tokens.set(content, { content, special, normalized, single_word, lstrip, rstrip });
  }
  if (name === PLAIN_CLASS) file.forEach(add);
  const byId = config.added_tokens_decoder ? listed : [...listed, ...file];
  const roles = TOKEN_ROLES.map((role) => contentOf(config[role]));
  for (const token of [...byId].sort((a, b) => a.id - b.id)) {
    const isNew = !tokens.has(token.content);
    add(
      isNew && roles.includes(token.content)
        ? { normalized: !token.special, ...token, special: true }
        : token,
    );
  }
  for (const token of specialTokensIn(config)) {
    if (name === "Qwen2Tokenizer") add({ content: token.content, special: true });
    else if (!tokens.has(token.content)) add(token);
  }
  for (const token of extra) if (!tokens.has(token.content)) add(token);
  return [...tokens.values()];
}
