/** Cuts a stream of bytes into rows without parsing them, so that threads can share the parsing. */
import { joinBytes } from "./bytes.ts";

export const MOST_ROW_BYTES = 16 * 2 ** 20;
export const TOO_LONG = `The row passes the limit of ${MOST_ROW_BYTES / 2 ** 20} MiB.`;

/** A row's JSON, or why there is none. */
export interface RawRow {
  /** Counts from 1. Parquet has no lines. */
  line: number | null;
  bytes?: Uint8Array;
  problem?: string;
}

export interface Splitter {
  push(chunk: Uint8Array): RawRow[];
  end(): RawRow[];
}

const code = (char: string) => char.charCodeAt(0);
const [LF, CR, SPACE] = ["\n", "\r", " "].map(code);
const [QUOTE, BACKSLASH, COMMA, COLON] = ['"', "\\", ",", ":"].map(code);
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = ["[", "]", "{", "}"].map(code);

/** The pieces of a row that spans chunks. Past the limit they are only counted. */
class Pieces {
  readonly #pieces: Uint8Array[] = [];
  #size = 0;

  add(piece: Uint8Array): void {
    this.#size += piece.length;
    if (this.#size <= MOST_ROW_BYTES) this.#pieces.push(piece);
  }

  take(line: number): RawRow {
    const pieces = this.#pieces.splice(0);
    const isTooLong = this.#size > MOST_ROW_BYTES;
    this.#size = 0;
    if (isTooLong) return { line, problem: TOO_LONG };
    return { line, bytes: pieces.length === 1 ? pieces[0] : joinBytes(pieces) };
  }
}

const isFilled = ({ bytes }: RawRow) => !bytes || bytes.some((byte) => byte > SPACE);

/** JSON Lines. A broken line cannot harm the next. */
function byLine(newline: number): Splitter {
  const pieces = new Pieces();
  let line = 1;
  return {
    push(chunk) {
      const rows: RawRow[] = [];
      let from = 0;
      for (let to = chunk.indexOf(newline); to >= 0; to = chunk.indexOf(newline, from)) {
        pieces.add(chunk.subarray(from, to));
        rows.push(pieces.take(line++));
        from = to + 1;
      }
      pieces.add(chunk.subarray(from));
      return rows.filter(isFilled);
    },
    end: () => [pieces.take(line)].filter(isFilled),
  };
}

/**
 * The items of a JSON array, or values that follow one another, by counting brackets. A row with a quote or a
 * bracket missing ends where the next one visibly starts: at a `{` that opens a line, as far in as its own did.
 */
function byBracket(newline: number, isArray: boolean): Splitter {
  const pieces = new Pieces();
  /** The row being read. Its `indent` is -1 if it does not open a line, and it is broken if a string never closed. */
  let row: { line: number; indent: number; broken: boolean } | undefined;
  /** Where the reading stands. `last` is the last byte outside strings that is not whitespace. */
  const place = { line: 1, indent: 0, opensLine: true, depth: 0, inString: false, escaped: false, last: 0 };
  let inArray = false;

  function endsRowBefore(byte: number): boolean {
    const { opensLine, indent, depth, last } = place;
    if (depth === 0 && (byte === COMMA || byte === CLOSE_LIST)) return true;
    if (!opensLine || byte !== OPEN_OBJECT || indent !== row!.indent) return false;
    const expectsValue = last === COLON || (!isArray && (last === COMMA || last === OPEN_LIST));
    return row!.broken || (depth === 1 && !expectsValue);
  }

  function push(chunk: Uint8Array): RawRow[] {
    const rows: RawRow[] = [];
    let from = 0;
    function endRow(to: number): void {
      pieces.add(chunk.subarray(from, to));
      rows.push(pieces.take(row!.line));
      row = undefined;
    }
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === newline) {
        if (row && place.inString) row.broken = true;
        place.line++;
        place.indent = 0;
        place.opensLine = true;
        place.inString = place.escaped = false;
      } else if (place.inString) {
        place.inString = place.escaped || byte !== QUOTE;
        place.escaped = !place.escaped && byte === BACKSLASH;
      } else if (byte <= SPACE) {
        place.indent++;
      } else {
        if (row && endsRowBefore(byte)) endRow(at);
        if (!row && isArray && byte === (inArray ? CLOSE_LIST : OPEN_LIST)) {
          inArray = !inArray;
        } else if (!row && byte !== COMMA) {
          row = { line: place.line, indent: place.opensLine ? place.indent : -1, broken: false };
          from = at;
          place.depth = 0;
        }
        if (byte === QUOTE) place.inString = true;
        if (byte === OPEN_OBJECT || byte === OPEN_LIST) place.depth++;
        if (row && (byte === CLOSE_OBJECT || byte === CLOSE_LIST)) {
          place.depth--;
          if (place.depth <= 0) endRow(at + 1);
        }
        place.opensLine = false;
        place.last = byte;
      }
    }
    if (row) pieces.add(chunk.subarray(from));
    return rows;
  }

  function end(): RawRow[] {
    if (row) return [pieces.take(row.line)];
    return inArray
      ? [{ line: place.line, problem: "The file ends before its array does: is it whole?" }]
      : [];
  }
  return { push, end };
}

/** The file's start tells its layout. Its name does not: people save JSON Lines as .json, and arrays as .jsonl. */
export function splitterFor(head: string): Splitter {
  const newline = head.includes("\r") && !head.includes("\n") ? CR : LF;
  const isConversation = /^\s*\[\s*\{\s*"(role|content|from|value)"\s*:/.test(head);
  if (/^\s*\[/.test(head) && !isConversation) return byBracket(newline, true);
  // The first line stops at an opening bracket or a comma, and the second is a key or an indented object.
  const isIndented = /^\s*([{[]|[{[][^\r\n]*[{[,])[ \t]*[\r\n]+(\s*"|[ \t]+\{)/.test(head);
  return isIndented ? byBracket(newline, false) : byLine(newline);
}
