/** Builds a pipeline from a model's tokenizer files, in either of the two variants (see variants.ts). */
import { advice } from "../host/environment.ts";
import { checkUtf8 } from "../hub/text.ts";
import type { ModelFile } from "../hub/file.ts";
import type { ModelFiles } from "../hub/open.ts";
import { printable, warn } from "../host/options.ts";
import { classDefaults } from "./defaults.ts";
import { type AddedToken, type Definition, readDefinition, type Stages, stagesOf } from "./definition.ts";
import { buildPipeline, numberTokens, withOwnFile } from "./pipeline.ts";
import {
  addedTokens,
  chooseClass,
  PLAIN_CLASS,
  rebuiltStages,
  specialTokensIn,
  whyUnknown,
} from "./python.ts";
import { describeUnknown, sameStages } from "./variants.ts";
import { checkDefinition, checkIdsByToken, checkTokensById } from "./schema.ts";
import type { Config, Like, Tokenizer } from "./tokenizer.ts";
import { toText } from "./utf8.ts";
import { bosAndEos, joinFiles } from "./vocab-merges.ts";
import { Vocabulary } from "./vocabulary.ts";

/** What a model's files say of its tokenizer. */
interface Sources {
  /** tokenizer.json, or one made of vocab.json and merges.txt. */
  file: Uint8Array;
  /** Whether `file` was made of vocab.json and merges.txt. */
  isJoined: boolean;
  /** tokenizer_config.json and special_tokens_map.json. */
  stated: Config;
  /** The added tokens that tokenizer_config.json or added_tokens.json lists. */
  listed: AddedToken[];
  /** config.json. */
  model: Config;
  /** Why a file that only Python's variant needs could not be read. */
  unread?: string;
}

type Assembled = Pick<Tokenizer, "like" | "pipeline" | "config" | "variants">;

/**
 * Each file that is read is entered in `files`. With no `like`, the variant is Python's if that is known, and otherwise
 * the file's, with a warning.
 */
export async function assemble(
  model: ModelFiles,
  files: Record<string, ModelFile>,
  like?: Like,
): Promise<Assembled> {
  const sources = await readSources(model, files);
  let assembled: Assembled;
  try {
    assembled = interpret(model.source, sources, like ?? "python");
  } catch (cause) {
    const name = files["tokenizer.json"]?.name ?? `${files["vocab.json"].name}, with its merges.txt,`;
    const reason = toText(sources.file, 0, 200).includes("version https://git-lfs")
      ? `it is a Git LFS pointer. ${advice("Run `git lfs pull`", "Download the file itself")}`
      : `${
        printable((cause as Error).message).replace(/\.$/, "")
      }. If the file is damaged, delete it and fetch it again`;
    throw new Error(`${name} cannot be used: ${reason}.`, { cause });
  }
  const { unknown } = assembled.variants;
  if (unknown && sources.isJoined) {
    throw new Error(
      `${model.source} has no tokenizer.json, and vocab.json does not say how to split text: ${unknown}. ` +
        "Write a tokenizer.json with Python's save_pretrained.",
    );
  }
  if (unknown && like === "python") {
    throw new Error(`${model.source} cannot be read like Python: ${unknown}. Read it like "file".`);
  }
  if (unknown && !like) {
    warn(
      `${model.source}: ${describeUnknown(unknown)} Give like: "file"${
        advice(" (--like file)")
      } to accept these IDs.`,
    );
  }
  return assembled;
}

/** Python's precedence: the older files count only if the config has no `added_tokens_decoder`. */
async function readSources(model: ModelFiles, files: Record<string, ModelFile>): Promise<Sources> {
  async function read(name: string): Promise<Config> {
    const json = await model.json(name);
    if (json) files[name] = await model.get(name);
    return json ?? {};
  }
  let unread: string | undefined;
  function readForPython(name: string): Promise<Config> {
    return read(name).catch((error: Error) => {
      unread = error.message.replace(/\.$/, "");
      return {};
    });
  }
  const isJoined = !await model.find("tokenizer.json") && Boolean(await model.find("merges.txt"));
  for (const name of isJoined ? ["vocab.json", "merges.txt"] : ["tokenizer.json"]) {
    files[name] = await model.get(name);
  }
  const file = isJoined
    ? joinFiles(files["vocab.json"], files["merges.txt"])
    : checkUtf8(files["tokenizer.json"].bytes(), files["tokenizer.json"].name);

  const config = await read("tokenizer_config.json");
  const byId = config.added_tokens_decoder;
  checkTokensById(`${files["tokenizer_config.json"]?.name}: added_tokens_decoder`, byId);
  const stated = byId ? config : { ...config, ...await read("special_tokens_map.json") };
  const listed = Object.entries(byId ?? {}).map(([id, token]) => ({ ...token, id: Number(id) }));
  const readExtra = isJoined ? read : readForPython;
  const ids = byId ? {} : await readExtra("added_tokens.json");
  checkIdsByToken(files["added_tokens.json"]?.name, ids);
  const special = specialTokensIn(stated).map(({ content }) => content);
  for (const [content, id] of Object.entries(ids)) {
    listed.push({ id, content, special: special.includes(content), normalized: !special.includes(content) });
  }
  const modelConfig = config.tokenizer_class ? await readExtra("config.json") : await read("config.json");
  return { file, isJoined, stated, listed, model: modelConfig, unread };
}

function interpret(
  source: string,
  { file, isJoined, stated, listed, model, unread }: Sources,
  like: Like,
): Assembled {
  const definition = readDefinition(file);
  checkDefinition(definition);
  const vocabulary = new Vocabulary(definition.vocab);
  const configOf = (name: unknown): Config => ({
    ...settingsIn(definition),
    ...classDefaults(name),
    ...stated,
  });

  let python_class = chooseClass(source, stated, model);
  if (isJoined && python_class === PLAIN_CLASS) {
    warn(`${source} names no class for its vocab.json and merges.txt, so they are read as GPT-2's.`);
    python_class = "GPT2Tokenizer";
  }
  const unknown = unread ?? whyUnknown(python_class, definition, stated, model);

  const fileConfig = configOf(stated.tokenizer_class ?? model.tokenizer_class ?? model.model_type);
  const declared = [
    ...stated.added_tokens_decoder ? listed : [],
    ...specialTokensIn(fileConfig).map(({ content }) => ({ content, special: true })),
  ];
  const asFile = stagesOf(definition, {
    added_tokens: numberTokens([...definition.added_tokens, ...declared], vocabulary),
  });
  const build = (stages: Stages) => buildPipeline(file, { ...definition, ...stages }, vocabulary);
  if (unknown) return { like: "file", pipeline: build(asFile), config: fileConfig, variants: { unknown } };

  const pythonConfig = configOf(python_class);
  const asPython = stagesOf(definition, {
    ...rebuiltStages(python_class, pythonConfig),
    added_tokens: numberTokens(
      addedTokens(python_class, definition.added_tokens, listed, pythonConfig),
      vocabulary,
    ),
  });
  if (isJoined) asPython.post_processor = bosAndEos(pythonConfig, asPython);
  const agree = isJoined || sameStages(asFile, asPython);
  if (like === "file" && !isJoined) {
    const variants = { python_class, other: agree ? undefined : asPython };
    return { like, pipeline: build(asFile), config: fileConfig, variants };
  }
  const variants = { python_class, other: agree ? undefined : asFile };
  return { like, pipeline: withOwnFile(build(asPython), asPython), config: pythonConfig, variants };
}

function settingsIn({ padding, truncation }: Definition): Config {
  return {
    ...padding && { pad_token: padding.pad_token, padding_side: padding.direction.toLowerCase() },
    ...truncation?.direction && { truncation_side: truncation.direction.toLowerCase() },
  };
}
