/**
 * What threads send each other: JSON, and bytes as an `ArrayBuffer`. Cloning many small objects takes ten times as
 * long as JSON does, and on Deno a `Uint8Array` takes fifty times as long as its buffer.
 */
import { Buffer } from "node:buffer";
import { parseJson, stringifyJson } from "../template/json.ts";
import { readDefinition } from "../tokens/definition.ts";
import { buildPipeline } from "../tokens/pipeline.ts";
import type { Batch } from "./examine.ts";
import type { Job } from "./sample.ts";

export interface Mail {
  json: string;
  bytes: ArrayBufferLike;
}

/** The tokenizer travels with any changes that the caller made, and no file is read again. */
export function packJob(
  { tokenizer: { pipeline, ...tokenizer }, options: { now, ...options }, ...rest }: Job,
): Mail {
  const added = [...pipeline.added.values()];
  const json = JSON.stringify({ rest, tokenizer, added, now, options: stringifyJson(options) });
  return { json, bytes: new Uint8Array(pipeline.file).buffer };
}

export function unpackJob({ json, bytes }: Mail): Job {
  const { rest, tokenizer, added, now, options } = JSON.parse(json);
  const file = Buffer.from(bytes);
  return {
    ...rest,
    tokenizer: { ...tokenizer, pipeline: buildPipeline(file, readDefinition(file), added) },
    options: { ...parseJson<object>(options), now: new Date(now) },
  };
}

export function packBatch({ rows, ...rest }: Batch): Mail {
  const sized = rows.map(({ bytes, ...row }) => ({ ...row, size: bytes?.length }));
  const joined = Buffer.concat(rows.flatMap(({ bytes }) => bytes ? [bytes] : []));
  return { json: JSON.stringify({ ...rest, sized }), bytes: new Uint8Array(joined).buffer };
}

export function unpackBatch({ json, bytes }: Mail): Batch {
  const { sized, ...rest } = JSON.parse(json);
  const joined = new Uint8Array(bytes);
  let at = 0;
  const rows = sized.map(({ size, ...row }: { size?: number }) =>
    size === undefined ? row : { ...row, bytes: joined.subarray(at, at += size) }
  );
  return { ...rest, rows };
}
