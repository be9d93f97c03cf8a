/**
 * What threads send each other: JSON, and bytes as an `ArrayBuffer`. Cloning many small objects takes ten times as
 * long as JSON does, and on Deno a `Uint8Array` takes fifty times as long as its buffer.
 */
import { joinBytes } from "../read/bytes.ts";
import { parseJson, stringifyJson } from "../../core/jinja/json.ts";
import { readDefinition } from "../../core/tokenizer/definition.ts";
import { buildPipeline } from "../../core/tokenizer/pipeline.ts";
import type { RowBatch } from "./examine.ts";
import type { Job } from "./sample.ts";

export interface WorkerMessage {
  json: string;
  bytes: ArrayBufferLike;
}

/** What a worker offers to the thread that started it. */
export interface WorkerFunctions {
  setJob(job: WorkerMessage): void;
  /** Gives the examined rows as JSON. */
  examine(batch: WorkerMessage): string;
}

/** The tokenizer travels with any changes that the caller made, and no file is read again. */
export function packJob(
  { tokenizer: { pipeline, ...tokenizer }, options: { now, ...options }, ...rest }: Job,
): WorkerMessage {
  const added = [...pipeline.added.values()];
  const json = JSON.stringify({ rest, tokenizer, added, now, options: stringifyJson(options) });
  return { json, bytes: new Uint8Array(pipeline.file).buffer };
}

export function unpackJob({ json, bytes }: WorkerMessage): Job {
  const { rest, tokenizer, added, now, options } = JSON.parse(json);
  const file = new Uint8Array(bytes);
  return {
    ...rest,
    tokenizer: {
      ...tokenizer,
      pipeline: buildPipeline(file, { ...readDefinition(file), added_tokens: added }),
    },
    options: { ...parseJson<object>(options), now: new Date(now) },
  };
}

/** The rows' bytes travel end to end in one buffer, and the JSON has the size of each. */
export function packBatch({ rows, ...rest }: RowBatch): WorkerMessage {
  const outlines = rows.map(({ line, problem, bytes }) => ({ line, problem, size: bytes?.length }));
  const joined = joinBytes(rows.flatMap(({ bytes }) => bytes ? [bytes] : []));
  return { json: JSON.stringify({ ...rest, outlines }), bytes: joined.buffer };
}

export function unpackBatch({ json, bytes }: WorkerMessage): RowBatch {
  const { outlines, ...rest } = JSON.parse(json);
  const rows: RowBatch["rows"] = [];
  let start = 0;
  for (const { line, problem, size } of outlines) {
    rows.push(problem ? { line, problem } : { line, bytes: new Uint8Array(bytes, start, size) });
    start += size ?? 0;
  }
  return { ...rest, rows };
}
