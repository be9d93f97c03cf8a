/** Builds a pipeline from a model's tokenizer files, in either of the two variants (see variants.ts). */
import { advice } from "../host/environment.ts";
import type { ModelFile } from "../hub/file.ts";
import type { ModelFiles } from "../hub/open.ts";
import { printable, warn } from "../host/options.ts";
import { bosAndEos, CLASSES, PLAIN_CLASS } from "./classes.ts";
import { readVocabulary, type VocabularyFile } from "./convert/files.ts";
import { classDefaults } from "./defaults.ts";
import { type AddedToken, type Definition, readDefinition, type Stages, stagesOf } from "./definition.ts";
import { buildPipeline, numberTokens, withOwnFile } from "./pipeline.ts";
import { addedTokens, chooseClass, specialTokensIn, whyUnfit, whyUnknown } from "./python.ts";
import { describeUnknown, sameStages } from "./variants.ts";
import { checkDefinition, checkIdsByToken, checkTokensById } from "./schema.ts";
import { type Config, contentOf, type Like, type Tokenizer } from "./tokenizer.ts";
import { Vocabulary } from "./vocabulary.ts";

/** What a model's files say of its tokenizer. */
interface Sources {
  vocabulary: VocabularyFile;
  /** tokenizer_config.json and special_tokens_map.json. */
  stated: Config;
  /** tokenizer_config.json's list of extra special tokens, if it has one. */
  extras?: string[];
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
  const { stated, vocabulary: { kind, name } } = sources;
  let python_class = chooseClass(model.source, stated, sources.model);
  if (kind === "merges.txt" && python_class === PLAIN_CLASS) {
    warn(`${model.source} names no class for its vocab.json and merges.txt, so they are read as GPT-2's.`);
    python_class = "GPT2Tokenizer";
  }
  function refuseConversion(reason: string | undefined): void {
    if (!reason || kind === "tokenizer.json") return;
    throw new Error(
      `${model.source} has no tokenizer.json, and ${kind} alone does not say how to split text: ${reason}. ` +
        "Write a tokenizer.json with Python's save_pretrained.",
    );
  }
  const unknownClass = sources.unread ?? whyUnknown(python_class, stated, sources.model);
  refuseConversion(unknownClass);
  let assembled: Assembled;
  try {
    assembled = interpret(sources, python_class, like ?? "python", unknownClass);
  } catch (cause) {
    const reason = printable((cause as Error).message).replace(/\.$/, "");
    throw new Error(
      `${name} cannot be used: ${reason}. If the file is damaged, delete it and fetch it again.`,
      { cause },
    );
  }
  const { unknown } = assembled.variants;
  refuseConversion(unknown);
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
  async function readForPython(name: string): Promise<Config> {
    // A broken file is a property of the model. One that could not be fetched is an error, or the IDs would depend on luck.
    await model.find(name);
    return await read(name).catch((error: Error) => {
      unread = error.message.replace(/\.$/, "");
      return {};
    });
  }
  const vocabulary = await readVocabulary(model, files);
  const config = await read("tokenizer_config.json");
  const byId = config.added_tokens_decoder;
  checkTokensById(`${files["tokenizer_config.json"]?.name}: added_tokens_decoder`, byId);
  const stated = byId ? config : { ...config, ...await read("special_tokens_map.json") };
  const listed = Object.entries(byId ?? {}).map(([id, token]) => ({ ...token, id: Number(id) }));
  const readExtra = vocabulary.kind === "tokenizer.json" ? readForPython : read;
  const ids = byId ? {} : await readExtra("added_tokens.json");
  checkIdsByToken(files["added_tokens.json"]?.name, ids);
  const special = specialTokensIn(stated).map(({ content }) => content);
  for (const [content, id] of Object.entries(ids)) {
    listed.push({ id, content, special: special.includes(content), normalized: !special.includes(content) });
  }
  const modelConfig = config.tokenizer_class ? await readExtra("config.json") : await read("config.json");
  const lists = [config.extra_special_tokens, config.additional_special_tokens];
  const hasExtras = Array.isArray(lists[0]) || lists[1] !== undefined;
  const extras = hasExtras
    ? lists.filter(Array.isArray).flat().flatMap((token) => contentOf(token) ?? [])
    : undefined;
  return { vocabulary, extras, stated, listed, model: modelConfig, unread };
}

function interpret(
  { vocabulary: source, extras, stated, listed, model }: Sources,
  python_class: string,
  like: Like,
  unknownClass?: string,
): Assembled {
  const isConverted = source.kind !== "tokenizer.json";
  const { file, isFinal, defaults, extraTokens = [] } = source.convert({
    python_class,
    config: { ...classDefaults(python_class), ...stated },
    listed,
    extras,
  });
  const definition = readDefinition(file);
  checkDefinition(definition);
  const vocabulary = new Vocabulary(definition.vocab);
  const configOf = (name: unknown): Config => ({
    ...defaults,
    ...settingsIn(definition),
    ...classDefaults(name),
    ...stated,
  });
  const builder = isFinal ? PLAIN_CLASS : python_class;
  const unknown = unknownClass ?? whyUnfit(builder, definition.model.type);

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

  const classSettings = CLASSES[builder].defaults?.(stated);
  const pythonConfig = { ...classSettings, ...configOf(python_class) };
  const added = addedTokens(
    builder,
    definition.added_tokens,
    listed,
    pythonConfig,
    extraTokens,
  );
  const kept = stagesOf(definition, { added_tokens: numberTokens(added, vocabulary) });
  if (isConverted) kept.post_processor = bosAndEos(pythonConfig, kept);
  // Beside a tokenizer.json, Python ignores what the config says of these two.
  const ignoring = !isConverted && { add_bos_token: classSettings?.add_bos_token, add_eos_token: false };
  const settings = { ...pythonConfig, ...ignoring };
  const asPython = { ...kept, ...CLASSES[builder].stages(settings, kept) };
  const agree = isConverted || sameStages(asFile, asPython);
  if (like === "file" && !isConverted) {
    const variants = { python_class, other: agree ? undefined : asPython };
    return { like, pipeline: build(asFile), config: fileConfig, variants };
  }
  const variants = { python_class: builder, other: agree ? undefined : asFile };
  return { like, pipeline: withOwnFile(build(asPython), asPython), config: pythonConfig, variants };
}

function settingsIn({ padding, truncation }: Definition): Config {
  return {
    ...padding && { pad_token: padding.pad_token, padding_side: padding.direction.toLowerCase() },
    ...truncation?.direction && { truncation_side: truncation.direction.toLowerCase() },
  };
}
