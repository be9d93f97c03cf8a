/** Cuts a stream of bytes into rows without parsing them, so that threads can share the parsing. */
import { Buffer } from "node:buffer";

export const MOST_ROW_BYTES = 16 * 2 ** 20;

/** A row's JSON, or why there is none. */
export interface RawRow {
  /** Counts from 1. Parquet has no lines. */
  line: number | null;
  bytes?: Uint8Array;
  problem?: string;
}

export interface Splitter {
  push(chunk: Buffer): RawRow[];
  end(): RawRow[];
}

const [LF, CR, SPACE, QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer
    .from('\n\r "\\,:[]{}');

export function sized(line: number | null, size: number, bytes: () => Uint8Array): RawRow {
  if (size <= MOST_ROW_BYTES) return { line, bytes: bytes() };
  return { line, problem: `The row passes the limit of ${MOST_ROW_BYTES / 2 ** 20} MiB.` };
}

/** The pieces of a row that spans chunks. Past the limit they are only counted. */
class Pieces {
  #pieces: Buffer[] = [];
  #size = 0;

  add(piece: Buffer): void {
    if ((this.#size += piece.length) <= MOST_ROW_BYTES) this.#pieces.push(piece);
  }

  take(line: number): RawRow {
    const [pieces, size] = [this.#pieces, this.#size];
    [this.#pieces, this.#size] = [[], 0];
    return sized(line, size, () => pieces.length === 1 ? pieces[0] : Buffer.concat(pieces));
  }
}

/** JSON Lines. A broken line cannot harm the next. */
function byLine(newline: number): Splitter {
  const pieces = new Pieces();
  let line = 1;
  const take = () =>
    [pieces.take(line++)].filter(({ bytes }) => !bytes || bytes.some((byte) => byte > SPACE));
  return {
    push(chunk) {
      const rows: RawRow[] = [];
      let from = 0;
      for (let to; (to = chunk.indexOf(newline, from)) >= 0; from = to + 1) {
        pieces.add(chunk.subarray(from, to));
        rows.push(...take());
      }
      pieces.add(chunk.subarray(from));
      return rows;
    },
    end: take,
  };
}

/**
 * The items of a JSON array, or values that follow one another, by counting brackets. A row with a quote or a
 * bracket missing ends where the next one visibly starts: at a `{` that opens a line, as far in as its own did.
 */
function byBracket(newline: number, isArray: boolean): Splitter {
  const pieces = new Pieces();
  const row = { open: false, line: 1, indent: 0, broken: false };
  const place = { line: 1, indent: 0, fresh: true, depth: 0, inString: false, escaped: false, last: 0 };
  let inArray = false;

  function push(chunk: Buffer): RawRow[] {
    const rows: RawRow[] = [];
    let { line, indent, fresh, depth, inString, escaped, last } = place;
    let from = 0;
    const close = (to: number) => {
      pieces.add(chunk.subarray(from, to));
      rows.push(pieces.take(row.line));
      row.open = false;
    };
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === newline) {
        row.broken ||= inString;
        line++;
        indent = 0;
        fresh = true;
        inString = escaped = false;
      } else if (inString) {
        inString = escaped || byte !== QUOTE;
        escaped = !escaped && byte === BACKSLASH;
      } else if (byte <= SPACE) indent++;
      else {
        const restarts = fresh && byte === OPEN_OBJECT && indent === row.indent &&
          (row.broken ||
            (depth === 1 && last !== COLON && (isArray || last !== COMMA && last !== OPEN_LIST)));
        if (row.open && (restarts || (depth === 0 && (byte === COMMA || byte === CLOSE_LIST)))) close(at);
        if (!row.open && isArray && byte === (inArray ? CLOSE_LIST : OPEN_LIST)) inArray = !inArray;
        else if (!row.open && byte !== COMMA) {
          Object.assign(row, { open: true, line, indent: fresh ? indent : -1, broken: false });
          from = at;
          depth = 0;
        }
        if (byte === QUOTE) inString = true;
        else if (byte === OPEN_OBJECT || byte === OPEN_LIST) depth++;
        else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && row.open && --depth <= 0) close(at + 1);
        fresh = false;
        last = byte;
      }
    }
    if (row.open) pieces.add(chunk.subarray(from));
    Object.assign(place, { line, indent, fresh, depth, inString, escaped, last });
    return rows;
  }

  const cutShort = () => ({ line: place.line, problem: "The file ends before its array does: is it whole?" });
  return { push, end: () => row.open ? [pieces.take(row.line)] : inArray ? [cutShort()] : [] };
}

/** The file's start tells its layout. Its name does not: people save JSON Lines as .json, and arrays as .jsonl. */
export function splitterFor(head: string): Splitter {
  const newline = head.includes("\r") && !head.includes("\n") ? CR : LF;
  const isConversation = /^\s*\[\s*\{\s*"(role|content|from|value)"\s*:/.test(head);
  if (/^\s*\[/.test(head) && !isConversation) return byBracket(newline, true);
  const isIndented = /^\s*([{[]|[{[][^\r\n]*[{[,])[ \t]*[\r\n]+(\s*"|[ \t]+\{)/.test(head);
  return isIndented ? byBracket(newline, false) : byLine(newline);
}
