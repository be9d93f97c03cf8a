/** One file, on a disk or in a browser's storage, which can be read whole or in parts. */
export interface ModelFile {
  /** What messages call it. */
  name: string;
  size: number;
  /** Its path, if it is on a disk that other programs can read. */
  path?: string;
  /** Known where the file was checked and nothing else can write to it, as in a browser's storage. */
  sha256?: string;
  bytes(): Uint8Array;
  /** Reads from byte `at`, and gives the count, which is 0 at the end. The file then stays open until `close`. */
  read(into: Uint8Array, at: number): number;
  /** A text that changes whenever the file is written to. */
  stamp(): string;
  close(): void;
}
