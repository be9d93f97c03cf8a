/** Converts a tiktoken file, in which each line has a token's bytes in base64, and then its rank. */
import { quote } from "../../host/options.ts";
import { byteLevelBpe, wordPattern } from "../classes.ts";
import { LARGEST_ID } from "../tables.ts";
import { toBytes, toText } from "../utf8.ts";
import { BYTE_SPELLINGS } from "../vocabulary.ts";
import { halves } from "./halves.ts";
import type { ConversionInputs, Converted } from "./types.ts";

const LINE = /^((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)[ \t]+(\d+)$/;

export function isTiktoken(bytes: Uint8Array): boolean {
  return /^\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s/.test(toText(bytes, 0, 1000));
}

/** Each token's rank, by its spelling in a byte-level vocabulary. */
function readRanks(bytes: Uint8Array): Map<string, number> {
  const ranks = new Map<string, number>();
  toText(bytes).split(/\r\n?|\n/).forEach((line, index) => {
    if (!line.trim()) return;
    const match = LINE.exec(line.trim());
    if (!match) throw new Error(`line ${index + 1} is ${quote(line)}, not a token in base64 and its rank`);
    const spelling = atob(match[1]).replace(
      /[^!-~]/g,
      (byte) => String.fromCharCode(BYTE_SPELLINGS[byte.charCodeAt(0)]),
    );
    ranks.set(spelling, Number(match[2]));
  });
  if (ranks.size < 256) throw new Error(`it has ${ranks.size} tokens, too few to spell every byte`);
  return ranks;
}

export function fromTiktoken(bytes: Uint8Array, { listed, extras }: ConversionInputs): Converted {
  const ranks = readRanks(bytes);
  const rankOf = (token: string) => ranks.get(token)!;
  const merges = [...ranks.keys()].sort((a, b) => rankOf(a) - rankOf(b)).flatMap((token) =>
    halves(token, ranks).sort(([a], [b]) => rankOf(a) - rankOf(b))
  );
  // The file has no special tokens. They are in the config, and Python fills any gap between their IDs.
  const contents = new Map(listed.map(({ id, content }) => [id, content]));
  const last = [...contents.keys()].reduce((a, b) => Math.max(a, b), -1);
  if (last > LARGEST_ID) throw new Error(`its config lists the ID ${last}, and the largest is ${LARGEST_ID}`);
  const filled = [];
  for (let id = ranks.size; id <= last; id++) filled.push(contents.get(id) ?? `<|reserved_token_${id}|>`);
  const added_tokens = [...new Set([...filled, ...extras ?? []])].map((content, i) => ({
    id: ranks.size + i,
    content,
    special: true,
  }));
  // The file does not say how to cut a text into words. Python always uses the pattern of Llama 3.
  const stages = byteLevelBpe(null, ...wordPattern({}, { digits: "{1,3}" }));
  const model = { type: "BPE", ignore_merges: true, vocab: Object.fromEntries(ranks), merges };
  return { file: toBytes(JSON.stringify({ version: "1.0", added_tokens, ...stages, model })), isFinal: true };
}
