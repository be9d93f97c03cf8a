/** Reads the older format, vocab.json with merges.txt. Python's tokenizer class provides all the other stages. */
import type { ModelFile } from "../hub/file.ts";
import { readText } from "../hub/text.ts";
import type { Part, Stages } from "./definition.ts";
import { type Config, contentOf } from "./tokenizer.ts";
import { toBytes } from "./utf8.ts";

/** A tokenizer.json made of the two files. */
export function joinFiles(vocab: ModelFile, merges: ModelFile): Uint8Array {
  const lines = readText(merges).split(/\r\n?|\n/).filter((line) =>
    line.trim() && !line.startsWith("#version")
  );
  const model = `{"type":"BPE","merges":${JSON.stringify(lines)},"vocab":${readText(vocab)}}`;
  return toBytes(`{"version":"1.0","model":${model}}`);
}

/** The post-processor that `add_bos_token` and `add_eos_token` ask for. Beside a tokenizer.json they are ignored. */
export function bosAndEos(config: Config, { added_tokens }: Stages): Part {
  const special_tokens: Record<string, object> = {};
  function slots(role: "bos_token" | "eos_token", type_id: number): object[] {
    const token = added_tokens.find(({ content }) => content === contentOf(config[role]));
    if (!token || !config[`add_${role}`]) return [];
    special_tokens[token.content] = { id: token.content, ids: [token.id], tokens: [token.content] };
    return [{ SpecialToken: { id: token.content, type_id } }];
  }
  const framed = (
    id: string,
    type_id: number,
  ) => [...slots("bos_token", type_id), { Sequence: { id, type_id } }, ...slots("eos_token", type_id)];
  const single = framed("A", 0);
  return { type: "TemplateProcessing", single, pair: [...single, ...framed("B", 1)], special_tokens };
}
