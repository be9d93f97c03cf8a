/** Input that may be another program's tokens, and how their differences from ours are shown. */
import { Buffer } from "node:buffer";
import { MAX_ROW_BYTES, openDataset } from "../../../lib/tools/read/mod.ts";
import { decodeText } from "../../../lib/core/hub/mod.ts";
import { warn } from "../../../lib/core/host/mod.ts";
import {
  type Difference,
  type ForeignTrace,
  readTokens,
  type ServerOptions,
} from "../../../lib/tools/compare/mod.ts";
import type { Tokenizer } from "../../../lib/core/tokenizer/mod.ts";
import { oneLine } from "../../../lib/view/text.ts";
import { wholeNumber } from "./flags.ts";
import { type Body, readBodyFrom } from "./request.ts";
import { inputOf, paint } from "./streams.ts";

const DATASET_NAME = /\.(jsonl?|ndjson|[ct]sv|parquet|gz|zst|zip|xlsx?|arrow)$/i;
/** `[INST]` starts a prompt, and `[{` a list of messages. */
const JSON_START = /^\s*(\{|\[\s*([[{"'\]\d-]|$)|$)/;
const TABLE_HEADER = /^"?\w+"?([,;\t]"?\w+"?)+\r?\n/;
/** Also as Python prints them: `[1, 2]`, `tensor([[1, 2]], device='cuda:0')` or `1 2`. */
const ONLY_IDS = /^\s*(?:(?:tensor|array)\()?\[{0,2}(\s*-?\d[-.\d,\s]*)\]{0,2}(?:,\s*\w+=[\w.:']+)*\)?\s*$/;
const PRINTED_TENSOR = /^\s*(tensor|array)\(\[[[\s]*\d/;

/** Rendered text and bare IDs are no rows, so the start of a file is read first, to tell which it holds. */
export async function readInput(file: string | undefined, row?: string, columns?: string[]): Promise<Body> {
  const source = inputOf(file);
  const { name: place, chunks } = openDataset(source);
  const rest = chunks[Symbol.asyncIterator]();
  const first: Uint8Array[] = [];
  let isWhole = false;
  for (let size = 0; size <= MAX_ROW_BYTES;) {
    const { done, value } = await rest.next();
    isWhole = Boolean(done);
    if (done) break;
    first.push(new Uint8Array(value));
    size += value.length;
  }
  const bytes = Buffer.concat(first);
  // PowerShell's > writes UTF-16.
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  const text = new TextDecoder(isUtf16 ? "utf-16le" : "utf-8").decode(bytes);
  const ids = isWhole ? ONLY_IDS.exec(text)?.[1].match(/[^,\s]+/g) : undefined;
  if (ids && !ids.includes("...")) return { place, fields: { tokens: ids.map(Number) }, isDatasetRow: false };
  if (ids || PRINTED_TENSOR.test(text)) {
    throw new Error(
      `${place} holds a tensor that is shortened, or has several rows. Print its .tolist() instead.`,
    );
  }
  const isData = DATASET_NAME.test(place) || JSON_START.test(text) || TABLE_HEADER.test(text) ||
    text.includes("\0");
  if (isWhole && !isData) {
    return { place, fields: { prompt: isUtf16 ? text : decodeText(bytes, place) }, isDatasetRow: false };
  }

  async function* fromTheStart(): AsyncGenerator<Uint8Array> {
    yield bytes;
    if (!isWhole) yield* { [Symbol.asyncIterator]: () => rest };
  }
  if (typeof source === "string") await rest.return?.();
  return readBodyFrom(typeof source === "string" ? source : fromTheStart(), row, columns);
}

/** The columns that make a row with a `prompt` a conversation, not a rendered text. */
const BESIDE_PROMPT =
  /^(messages|conversations?|completions?|response|output|answer|chosen|system|history|instruction)$/;

/** The tokens in a body, or nothing if it is a conversation. A row with both is a conversation, unless `asTokens`. */
export function foreignOf(
  tokenizer: Tokenizer,
  { place, fields }: Body,
  asTokens = false,
): ForeignTrace | undefined {
  const isConversation = Object.keys(fields).some((name) => BESIDE_PROMPT.test(name) && fields[name] != null);
  if (isConversation && fields.input_ids != null && !asTokens) {
    warn(`${place} has input_ids beside its conversation. --as tokens reads those instead.`);
    return undefined;
  }
  const rendered = Object(fields._debug_info).rendered_template;
  let given: unknown;
  if (fields.input_ids != null) given = fields;
  else if (typeof Object(fields.messages)[0] === "number") given = fields.messages;
  else if (Array.isArray(fields.prompt) && typeof fields.prompt[0] === "number") given = fields.prompt;
  else if (rendered) given = rendered;
  else if (!isConversation && (Array.isArray(fields.tokens) || typeof fields.prompt === "string")) {
    given = Array.isArray(fields.tokens) ? fields : fields.prompt;
  } else if (asTokens) throw new Error(`${place} has no input_ids. Leave out --as tokens.`);
  else return undefined;
  if (isConversation && given === fields) warn(`${place} has input_ids, so its conversation is not read.`);
  try {
    return readTokens(tokenizer, given);
  } catch (error) {
    throw new Error(`${place}: ${(error as Error).message}`);
  }
}

export const SERVER_FLAGS = {
  server: {
    value: "URL",
    help: "Compare with a live server. Its key, if it needs one, is read from TOKENWALK_API_KEY",
  },
  "server-model": { value: "NAME", help: "The server's name for the model, if it has several" },
  timeout: { value: "SECONDS", help: "How long to wait for each of the server's answers (default: 60)" },
} as const;

type ServerFlags = { [Name in keyof typeof SERVER_FLAGS]?: string };

export function serverOptions(flags: ServerFlags): ServerOptions {
  if (flags.server === undefined && (flags["server-model"] ?? flags.timeout) !== undefined) {
    throw new Error("--server-model and --timeout need --server.");
  }
  return { model: flags["server-model"], timeout: wholeNumber("--timeout", flags.timeout) };
}

export const COLOURS = { error: "red", warning: "yellow", note: "dim" } as const;

export function describeDifference({ cause, severity, why, place, detail, remedy }: Difference): string {
  return [
    `${paint(COLOURS[severity], cause)}: ${paint("bold", why)}`,
    `  ${oneLine(place ? `At ${place}. ${detail}` : detail)}`,
    `  ${remedy}`,
  ].join("\n");
}
