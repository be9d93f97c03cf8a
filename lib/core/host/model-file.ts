/** One file, wherever it is kept: bytes and ranges. */
export interface ModelFile {
  /** What messages call it. */
  name: string;
  size: number;
  /** Where it lies, if that is on a disk that other programs can read. */
  path?: string;
  /** Known where the file was checked and nothing else can write to it, as in a browser's storage. */
  sha256?: string;
  bytes(): Uint8Array;
  /** Reads from byte `at`, and gives the count, which is 0 at the end. The file then stays open until `close`. */
  read(into: Uint8Array, at: number): number;
  /** Differs once the file has been written to. */
  stamp(): string;
  close(): void;
}
