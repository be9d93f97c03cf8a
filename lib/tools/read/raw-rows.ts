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

/** How far past a `{` its first keys are looked for. */
const LOOK_AHEAD = 256;
const DECODER = new TextDecoder();

const textAt = (bytes: Uint8Array, at: number) => DECODER.decode(bytes.subarray(at, at + LOOK_AHEAD));

function firstKeyAt(bytes: Uint8Array, at: number): string | undefined {
  return /^\{\s*"([^"{}]+)"\s*:/.exec(textAt(bytes, at))?.[1];
}

/** An object with one of these among its first keys is no turn, part or call. */
const ROW_START =
  /^\{[^{}[\]]*(?<!\\)"(messages|conversations?|contents|instruction|prompt|chosen|system)"\s*:/;
const TURN_KEY = /^\{[^{}[\]]*"(role|from|function)"\s*:/;

/**
 * The items of a JSON array, or values that follow one another, by counting brackets. A row that was cut, or has a
 * quote or a bracket missing, ends where the next one visibly starts.
 */
function byBracket(newline: number, isArray: boolean): Splitter {
  const pieces = new Pieces();
  /**
   * The row being read. Its `indent` is -1 if it does not open a line. It is broken if a string never closed, and
   * flat if a later line of it is no further in than its first.
   */
  let row:
    | { line: number; indent: number; isBroken: boolean; isFlat: boolean; isPastFirstKey: boolean }
    | undefined;
  /** Where the reading stands. `last` is the last byte outside strings that is not whitespace. */
  const place = { line: 1, indent: 0, opensLine: true, inString: false, escaped: false, last: 0 };
  /** The brackets that are open in the row, and the key that rows start with. */
  let open: number[] = [];
  let rowKey: string | undefined;
  /** By depth, whether the open list starts with an object like a row, as a list of examples may. */
  const listsRows: boolean[] = [];
  let inArray = false;
  let held = new Uint8Array();

  /** Whether a `{` inside a row starts the next. One that could not stand there in sound JSON is trusted most. */
  function startsRow(bytes: Uint8Array, at: number): boolean {
    const { opensLine, indent, inString, last } = place;
    const hasRowKey = () => rowKey !== undefined && firstKeyAt(bytes, at) === rowKey;
    // The first row may be cut before its first key ends.
    const mayBeRow = () =>
      rowKey ? hasRowKey() : open[0] === OPEN_OBJECT && firstKeyAt(bytes, at) !== undefined;
    if (inString) return bytes[at + 1] === QUOTE && mayBeRow();
    const inList = open.at(-1) === OPEN_LIST && (last === COMMA || last === OPEN_LIST);
    const isSound = last === COLON || inList;
    const isAligned = opensLine && indent === row!.indent;
    if (isAligned && (row!.isBroken || (!isSound && (open.length === 1 || !row!.isFlat)))) return true;
    if (!isSound) return mayBeRow();
    if (inList && hasRowKey()) {
      const text = textAt(bytes, at);
      if (last === OPEN_LIST) listsRows[open.length] = ROW_START.test(text) || !TURN_KEY.test(text);
      else if (ROW_START.test(text) && !listsRows[open.length]) return true;
    }
    // Among a conversation's turns, no object starts as a row does.
    const isAmongTurns = !row!.isPastFirstKey && (rowKey === "messages" || rowKey === "conversations") &&
      (open.length <= 2 || isAligned);
    return (isAmongTurns || (isAligned && !row!.isFlat)) && hasRowKey();
  }

  /** Reads `bytes` up to `end`. The rest is there to look ahead in. */
  function read(bytes: Uint8Array, end: number): RawRow[] {
    const rows: RawRow[] = [];
    let from = 0;
    function endRow(to: number): void {
      pieces.add(bytes.subarray(from, to));
      rows.push(pieces.take(row!.line));
      row = undefined;
      place.inString = place.escaped = false;
    }
    for (let at = 0; at < end; at++) {
      const byte = bytes[at];
      if (byte === OPEN_OBJECT && row && startsRow(bytes, at)) endRow(at);
      if (byte === newline) {
        if (row && place.inString) row.isBroken = true;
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
        if (row && !open.length && (byte === COMMA || byte === CLOSE_LIST)) endRow(at);
        if (row && open.length === 1 && byte === COMMA) row.isPastFirstKey = true;
        if (row && place.opensLine && place.indent <= row.indent) row.isFlat = true;
        if (!row && isArray && byte === (inArray ? CLOSE_LIST : OPEN_LIST)) {
          inArray = !inArray;
        } else if (!row && byte !== COMMA) {
          row = {
            line: place.line,
            indent: place.opensLine ? place.indent : -1,
            isBroken: false,
            isFlat: false,
            isPastFirstKey: false,
          };
          rowKey = firstKeyAt(bytes, at) ?? rowKey;
          from = at;
          open = [];
        }
        if (byte === QUOTE) place.inString = true;
        if (row && (byte === OPEN_OBJECT || byte === OPEN_LIST)) open.push(byte);
        if (byte === OPEN_LIST) listsRows[open.length] = false;
        if (row && (byte === CLOSE_OBJECT || byte === CLOSE_LIST)) {
          open.pop();
          if (!open.length) endRow(at + 1);
        }
        place.opensLine = false;
        // Nothing sound follows a comma that no item stands before.
        const isStray = byte === COMMA && (place.last === COMMA || place.last === OPEN_LIST);
        place.last = isStray ? 0 : byte;
      }
    }
    if (row) pieces.add(bytes.subarray(from, end));
    return rows;
  }

  function push(chunk: Uint8Array): RawRow[] {
    const bytes = joinBytes([held, chunk]);
    const end = Math.max(0, bytes.length - LOOK_AHEAD);
    held = bytes.slice(end);
    return read(bytes, end);
  }

  function end(): RawRow[] {
    const rows = read(held, held.length);
    if (row) rows.push(pieces.take(row.line));
    else if (inArray) {
      rows.push({ line: place.line, problem: "The file ends before its array does: is it whole?" });
    }
    return rows;
  }
  return { push, end };
}

/** Whether an array's items are the turns of one conversation, and not rows. */
function listsTurns(head: string, newline: number): boolean {
  const splitter = byBracket(newline, true);
  const [first] = [...splitter.push(new TextEncoder().encode(head)), ...splitter.end()];
  try {
    const item = JSON.parse(DECODER.decode(first.bytes));
    const has = (...keys: string[]) => keys.some((key) => key in item);
    return has("role", "from") && has("content", "value", "tool_calls") && !has("messages", "conversations");
  } catch {
    // The first item is broken, or longer than the head.
    return /^\s*\[\s*\{(\s*"id"\s*:[^,]*,)?\s*"(role|content|from|value)"\s*:/.test(head);
  }
}

/** The file's start tells its layout. Its name does not: people save JSON Lines as .json, and arrays as .jsonl. */
export function splitterFor(head: string): Splitter {
  const newline = head.includes("\r") && !head.includes("\n") ? CR : LF;
  if (/^\s*\[/.test(head)) {
    if (!listsTurns(head, newline)) return byBracket(newline, true);
    const isOneOnEachLine = /^\s*[^\r\n]*(\s*$|[\r\n]\s*\[)/.test(head);
    return isOneOnEachLine ? byLine(newline) : byBracket(newline, false);
  }
  // The first line stops at an opening bracket or a comma, and the second is a key or an indented object.
  const isIndented = /^\s*(\{|\{[^\r\n]*[{[,])[ \t]*[\r\n]+(\s*"|[ \t]+\{)/.test(head);
  return isIndented ? byBracket(newline, false) : byLine(newline);
}
