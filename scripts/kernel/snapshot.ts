/** Records what the cell compiler reads from this machine, for a kernel that has no disk. */
import { createCompiler } from "./cells/compiler.ts";
import type { Snapshot } from "./cells/host.ts";
import { MACHINE } from "./machine.ts";

/** The snapshot has the types of every entry point, and of the `packages` that cells may import too. */
export function takeSnapshot(packages: string[] = []): Snapshot {
  const { system, layout } = MACHINE;
  const files: Snapshot["files"] = {};
  const links: Snapshot["links"] = {};
  function readFile(path: string): string | undefined {
    const text = system.readFile(path);
    if (text === undefined) return undefined;
    const real = system.realpath!(path).replaceAll("\\", "/");
    files[real] = text;
    if (real !== path) links[path] = real;
    return text;
  }
  const recorder = {
    ...system,
    readFile,
    fileExists: (path: string) => readFile(path) !== undefined,
    // As in `systemOf`, every package is found from the library's folder.
    getCurrentDirectory: () => "/notebooks",
  };
  const imports = [...Object.keys(layout.entryPoints), ...packages].map((name, i) =>
    `import * as m${i} from "${name}";`
  );
  const compiled = createCompiler({ ...MACHINE, system: recorder }).compile(imports.join("\n"));
  if (Array.isArray(compiled)) throw new Error(`The cells' types are not whole. ${compiled[0].messageText}`);

  // Remove the folder that all paths share, so that the site reveals no path of this machine.
  const compiler = system.getExecutingFilePath().replaceAll("\\", "/");
  const paths = [...Object.keys(files), ...Object.keys(links)];
  let shared = compiler;
  while (!paths.every((path) => path.startsWith(shared))) shared = shared.replace(/[^/]*\/?$/, "");
  const move = (path: string) => `/tokenwalk/${path.slice(shared.length)}`;
  const moveAll = (record: Record<string, string>, key: (key: string) => string, value: typeof key) =>
    Object.fromEntries(Object.entries(record).map((entry) => [key(entry[0]), value(entry[1])]));
  return {
    compiler: move(compiler),
    layout: {
      tslab: move(layout.tslab),
      typeRoot: move(layout.typeRoot),
      entryPoints: moveAll(layout.entryPoints, String, move),
    },
    files: moveAll(files, move, String),
    links: moveAll(links, move, move),
  };
}
