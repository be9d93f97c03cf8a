/** One conversation from a file: a list of messages, an OpenAI-style request body, or a dataset's row. */
import type { RenderOptions } from "../../../lib/core/format/mod.ts";
import { readColumns, readTemplateInputs, type Row, RowError } from "../../../lib/core/messages/mod.ts";
import { parseRow, prepareRow, type RawRow, readRows, renameColumns } from "../../../lib/tools/read/mod.ts";
import { optionsForRow } from "../../../lib/tools/audit/mod.ts";
import {
  type ChatRequest,
  ENDING,
  isRequestBody,
  readRequest,
  type RequestOptions,
} from "../../../lib/explain/request.ts";
import { checkValue, warn } from "../../../lib/core/host/mod.ts";
import type { Tokenizer } from "../../../lib/core/tokenizer/mod.ts";
import { COMMON_FLAGS, wholeNumber } from "./flags.ts";
import { renamesOf, ROW_FLAGS } from "./rows.ts";
import { inputOf } from "./streams.ts";

export const REQUEST_FLAGS = {
  ...COMMON_FLAGS,
  ...ROW_FLAGS,
  row: { value: "N", help: "Which row of a dataset, counted from 0" },
  as: {
    value: "MODE",
    help:
      `serving (open a reply), training (end with the last message) or prefill (continue it); or tokens (use the row's input_ids). The default
      is training for a dataset's --row or after an assistant's message, and serving otherwise`,
  },
} as const;

export interface Body {
  place: string;
  fields: Row;
  /** The row as the user wrote it, which is what a server is sent. */
  written?: unknown;
  /** True for a row that --row chose and that is not a request body. It is read exactly as the audit reads it. */
  isDatasetRow: boolean;
  /** The file has several rows, and the first was taken because --row chose none. */
  hasUnreadRows?: boolean;
}

/** Runs `read`, and adds the file's name to any error about the row. */
function located<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    const { rule, message } = error.diagnostic;
    throw new Error(`${place}: ${rule === "unreadable-row" ? message : error.message}`);
  }
}

export function readBody(file: string | undefined, rowFlag?: string, columnFlags?: string[]): Promise<Body> {
  return readBodyFrom(inputOf(file), rowFlag, columnFlags);
}

export async function readBodyFrom(
  source: ReturnType<typeof inputOf>,
  rowFlag?: string,
  columnFlags?: string[],
): Promise<Body> {
  const wanted = wholeNumber("--row", rowFlag, 0);
  const place = typeof source === "string" ? source : "standard input";
  const renames = renamesOf(columnFlags);
  let found: RawRow | undefined;
  let seen = 0;
  for await (const rows of readRows(source)) {
    found ??= rows[(wanted ?? 0) - seen];
    seen += rows.length;
    if (seen > (wanted ?? 1)) break;
  }
  if (!seen) throw new Error(`${place} is empty.`);
  if (!found) throw new Error(`${place} has ${seen} rows. Use --row 0 to ${seen - 1}.`);
  const written = located(place, () => renameColumns(parseRow(found!), renames));
  const fields = located(place, () => readColumns(written));
  const hasUnreadRows = wanted === undefined && seen > 1;
  if (hasUnreadRows) {
    warn(`${place} has several rows, and this is row 0. --row chooses another.`);
  }
  return {
    place,
    fields,
    written,
    hasUnreadRows,
    isDatasetRow: wanted !== undefined && !isRequestBody(fields),
  };
}

/** Combines a file's settings with the flags. Flags override a request's body, but a dataset's row overrides them. */
export function makeRequest(
  tokenizer: Tokenizer,
  body: Body,
  flagged: RenderOptions,
  as?: string,
): ChatRequest {
  const { place, isDatasetRow } = body;
  const fields = located(place, () => prepareRow(body.fields, {}, flagged.chat_template));
  if (as !== undefined) checkValue("--as", as, ENDING);
  const request = located(place, () => {
    const options = isDatasetRow
      ? { as: "training", ...optionsForRow(flagged, readTemplateInputs(fields)) }
      : flagged;
    return readRequest(tokenizer, fields, { ...options, ...as && { as } } as RequestOptions);
  });
  for (const warning of request.warnings) warn(`${place}: ${warning}`);
  return request;
}
