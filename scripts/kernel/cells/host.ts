/** What cells need from their environment, which is a process or a Web Worker. session.ts explains each part. */
import type * as TS from "@tslab/typescript-for-tslab";

export type TypeScript = typeof TS;

/** The paths of what the compiler needs in `Host.system`. */
export interface Layout {
  /** The folder with tslab's converter.js. */
  tslab: string;
  /** The folder that holds the `node` types. */
  typeRoot: string;
  /** The types of each entry point, by its specifier, with "tokenwalk" first. */
  entryPoints: Record<string, string>;
}

export interface Host {
  ts: TypeScript;
  /** The files that the compiler reads. Its current directory is the notebook's. */
  system: TS.System;
  layout: Layout;
  importModule(specifier: string): Promise<object>;
  /** Formats a value as plain text. */
  inspect(value: unknown): string;
  /** Runs a sloppy-mode script, whose stack frames must show `name`. An indirect `eval` by default. */
  evaluate?(script: string, name: string): unknown;
  /** Variables that exist before the first cell runs. */
  variables?: Record<string, unknown>;
  /** Rewrites each cell's JavaScript after all other transformers. */
  transformer?: TS.TransformerFactory<TS.SourceFile>;
}

/** All that the compiler reads, as JSON, for a host without a disk. */
export interface Snapshot {
  layout: Layout;
  /** The path of TypeScript's main file. Its lib.*.d.ts files are in the same folder. */
  compiler: string;
  files: Record<string, string>;
  /** Where each path through a symbolic link leads. */
  links: Record<string, string>;
}

export function systemOf({ compiler, files, links }: Snapshot): TS.System {
  const realpath = (path: string) => links[path] ?? path;
  const nothing = () => {};
  return {
    args: [],
    newLine: "\n",
    useCaseSensitiveFileNames: true,
    realpath,
    resolvePath: (path) => path,
    readFile: (path) => files[realpath(path)],
    fileExists: (path) => realpath(path) in files,
    directoryExists: () => true,
    getDirectories: () => [],
    readDirectory: () => [],
    getCurrentDirectory: () => "/notebooks",
    getExecutingFilePath: () => compiler,
    write: nothing,
    writeFile: nothing,
    createDirectory: nothing,
    exit: nothing,
  };
}
