/** Reads a model's vocabulary. One in another format is converted to a tokenizer.json, as Python converts it. */
import { advice } from "../../host/environment.ts";
import { type ModelFile, type Store, VOCABULARY_FILES } from "../../hub/file.ts";
import { checkUtf8, readText } from "../../hub/text.ts";
import { toBytes, toText } from "../utf8.ts";
import { fromSentencePiece } from "./sentencepiece.ts";
import { fromTiktoken, isTiktoken } from "./tiktoken.ts";
import type { ConversionInputs, Converted } from "./types.ts";

export interface VocabularyFile {
  /** One of `VOCABULARY_FILES`. */
  kind: string;
  /** What errors call it. */
  name: string;
  convert(context: ConversionInputs): Converted;
}

export async function findVocabulary(model: Store): Promise<string | undefined> {
  for (const name of VOCABULARY_FILES) if (await model.find(name)) return name;
}

/** Each file that is read is entered in `files`. */
export async function readVocabulary(
  model: Store,
  files: Record<string, ModelFile>,
): Promise<VocabularyFile> {
  const kind = await findVocabulary(model) ?? "tokenizer.json";
  if (kind === "merges.txt") files["vocab.json"] = await model.get("vocab.json");
  const source = files[kind] = await model.get(kind);
  if (kind === "merges.txt") {
    const file = joinFiles(files["vocab.json"], source);
    return { kind, name: `${files["vocab.json"].name}, with its merges.txt,`, convert: () => ({ file }) };
  }
  const bytes = kind === "tokenizer.json" ? checkUtf8(source.bytes(), source.name) : source.bytes();
  if (toText(bytes, 0, 200).trimStart().startsWith("version https://git-lfs")) {
    const remedy = advice("Run `git lfs pull`", "Download the file itself");
    throw new Error(`${source.name} cannot be used: it is a Git LFS pointer. ${remedy}.`);
  }
  if (kind === "tokenizer.json") return { kind, name: source.name, convert: () => ({ file: bytes }) };
  // Llama 3's tiktoken file is called tokenizer.model too, so the content decides.
  const convert = isTiktoken(bytes) ? fromTiktoken : fromSentencePiece;
  return { kind, name: source.name, convert: (context) => convert(bytes, context) };
}

/** vocab.json and merges.txt state the model only. Python's tokenizer class provides all the other stages. */
function joinFiles(vocab: ModelFile, merges: ModelFile): Uint8Array {
  const lines = readText(merges).split(/\r\n?|\n/).filter((line) =>
    line.trim() && !line.startsWith("#version")
  );
  const model = `{"type":"BPE","merges":${JSON.stringify(lines)},"vocab":${readText(vocab)}}`;
  return toBytes(`{"version":"1.0","model":${model}}`);
}
