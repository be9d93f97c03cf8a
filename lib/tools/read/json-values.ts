/**
 * The items of a JSON array, or JSON values that follow one another over several lines. A streaming parser checks
 * each and finds its end. After a fault nothing tells where the next row starts, so the whole file is refused.
 */
import { type ParsedTokenInfo, Tokenizer, TokenParser, TokenType } from "@streamparser/json";
import { parseJson } from "../../core/jinja/json.ts";
import { LIMITS } from "../../core/jinja/limits.ts";
import { joinBytes } from "./bytes.ts";
import {
  MAX_ROW_BYTES,
  placeInFile,
  type RawRow,
  type Splitter,
  TOO_LONG,
  unreadableRow,
} from "./raw-rows.ts";

export class BrokenJsonError extends Error {}

const [CAPITAL_N, CAPITAL_I, LETTER_A, LETTER_Z, DIGIT_1] = new TextEncoder().encode("NIaz1");

/**
 * The parser is given a copy of the same length, in which Python's `NaN` and `Infinity` are digits and all is ASCII.
 * Its values are not used: each row is read from the original bytes, which keeps `1.0` and the order of keys.
 */
function asciiCopier(): (chunk: Uint8Array) => Uint8Array {
  let inWord = false;
  return (chunk) => {
    const copy = new Uint8Array(chunk.length);
    for (let i = 0; i < chunk.length; i++) {
      const byte = chunk[i];
      inWord = byte === CAPITAL_N || byte === CAPITAL_I || (inWord && byte >= LETTER_A && byte <= LETTER_Z);
      copy[i] = inWord ? DIGIT_1 : byte > 0x7f ? LETTER_Z : byte;
    }
    return copy;
  };
}

/** The part of a file that has been received and not yet taken. */
class Backlog {
  /** Where it starts and ends in the file, and the line of its start. */
  start = 0;
  end = 0;
  line = 1;
  readonly #chunks: Uint8Array[] = [];
  readonly #newline: number;

  constructor(newline: number) {
    this.#newline = newline;
  }

  add(chunk: Uint8Array): void {
    this.#chunks.push(chunk);
    this.end += chunk.length;
  }

  /** Removes the bytes before a place in the file, and returns them. */
  takeUntil(offset: number): Uint8Array {
    const pieces: Uint8Array[] = [];
    while (this.start < offset) {
      const chunk = this.#chunks.shift()!;
      const piece = chunk.subarray(0, offset - this.start);
      if (piece.length < chunk.length) this.#chunks.unshift(chunk.subarray(piece.length));
      for (let at = -1; (at = piece.indexOf(this.#newline, at + 1)) >= 0;) this.line++;
      this.start += piece.length;
      pieces.push(piece);
    }
    return pieces.length === 1 ? pieces[0] : joinBytes(pieces);
  }
}

/** What `parseJson` says of a broken row, since it names the place and the remedy. */
function describeFault(bytes: Uint8Array, firstLine: number): string | undefined {
  try {
    parseJson(new TextDecoder().decode(bytes));
  } catch (error) {
    return placeInFile((error as Error).message, firstLine);
  }
}

/** With `isArray`, the outermost brackets hold the rows, and several such arrays may follow one another. */
export function splitValues(file: string, newline: number, isArray: boolean): Splitter {
  const tokenizer = new Tokenizer({ separator: "" });
  const parser = new TokenParser({ separator: "", paths: [], keepStack: false });
  const toAscii = asciiCopier();
  const backlog = new Backlog(newline);
  const rows: RawRow[] = [];
  /** The latest row, until a token after it shows where it ends. */
  let row: { index: number; line: number; start: number } | undefined;
  let rowCount = 0;
  let depth = 0;
  let inArray = false;

  function endRow(offset: number): void {
    const bytes = backlog.takeUntil(offset);
    if (!row) return;
    const { line, start } = row;
    rows.push(
      bytes.length < offset - start || bytes.length > MAX_ROW_BYTES
        ? unreadableRow(line, TOO_LONG)
        : { line, bytes },
    );
    row = undefined;
  }

  /** Whether a token outside all rows is a comma between them, or a bracket of the array. */
  function separatesRows(token: TokenType): boolean {
    const isBracket = isArray && token === (inArray ? TokenType.RIGHT_BRACKET : TokenType.LEFT_BRACKET);
    if (isBracket) inArray = !inArray;
    return isBracket || token === TokenType.COMMA;
  }

  tokenizer.onToken = (info: ParsedTokenInfo) => {
    const { token, offset } = info;
    if (depth === 0) {
      endRow(offset);
      if (separatesRows(token)) return;
      row = { index: rowCount++, line: backlog.line, start: offset };
    }
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (depth > LIMITS.data) throw new RangeError("The row is nested too deeply.");
    parser.write(info);
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
  };

  function refuse(cause: unknown): never {
    const isWhole = backlog.start === (row?.start ?? backlog.start);
    const line = row?.line ?? backlog.line;
    const place = row ? `in row ${row.index}, which starts there` : `after ${rowCount} whole rows`;
    const fault = (isWhole && describeFault(backlog.takeUntil(backlog.end), line)) ||
      `The JSON breaks at or before line ${backlog.line}.`;
    throw new BrokenJsonError(
      `${file}, line ${line}, ${place}: ${fault} No later row can be found for certain, so repair the file there.`,
      { cause },
    );
  }

  function parse(step: () => void): void {
    try {
      step();
    } catch (cause) {
      refuse(cause);
    }
  }

  return {
    push(chunk) {
      backlog.add(chunk);
      parse(() => tokenizer.write(toAscii(chunk)));
      // Memory stays flat while a row past the limit is skipped.
      if (backlog.end - backlog.start > MAX_ROW_BYTES + chunk.length) backlog.takeUntil(backlog.end);
      return rows.splice(0);
    },
    end() {
      parse(() => tokenizer.end());
      if (depth > 0) {
        throw new BrokenJsonError(
          `${file}, line ${row!.line}, in row ${
            row!.index
          }, which starts there: The row is still open at the end of ` +
            "the file. Either it lacks a closing bracket, or the file is not whole.",
        );
      }
      endRow(backlog.end);
      if (inArray) {
        throw new BrokenJsonError(
          `${file}, line ${backlog.line}: The file ends after ${rowCount} rows, before its array does. Is it whole?`,
        );
      }
      return rows.splice(0);
    },
  };
}
