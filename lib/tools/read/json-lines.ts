/** JSON Lines. A line break ends each row, so a broken row cannot harm the next. */
import { joinBytes } from "./bytes.ts";
import { MAX_ROW_BYTES, type RawRow, type Splitter, TOO_LONG, unreadableRow } from "./raw-rows.ts";

const SPACE = 0x20;

const isNotBlank = ({ bytes }: RawRow) => !bytes || bytes.some((byte) => byte > SPACE);

/** `newline` is the byte that ends a line. */
export function splitLines(newline: number): Splitter {
  /** The pieces of a line that spans chunks. Past the limit they are only counted. */
  let pieces: Uint8Array[] = [];
  let size = 0;
  let line = 1;

  function add(piece: Uint8Array): void {
    size += piece.length;
    if (size <= MAX_ROW_BYTES) pieces.push(piece);
  }

  function endLine(): RawRow {
    const row = size > MAX_ROW_BYTES
      ? unreadableRow(line, TOO_LONG)
      : { line, bytes: pieces.length === 1 ? pieces[0] : joinBytes(pieces) };
    pieces = [];
    size = 0;
    line++;
    return row;
  }

  return {
    push(chunk) {
      const rows: RawRow[] = [];
      let from = 0;
      for (let to = chunk.indexOf(newline); to >= 0; to = chunk.indexOf(newline, from)) {
        add(chunk.subarray(from, to));
        rows.push(endLine());
        from = to + 1;
      }
      add(chunk.subarray(from));
      return rows.filter(isNotBlank);
    },
    end: () => [endLine()].filter(isNotBlank),
  };
}
