/** Loads tslab's converter and adapts it to ES modules. This uses tslab's internals, so its version is pinned. */
import type * as TS from "@tslab/typescript-for-tslab";
import type { Host, TypeScript } from "./host.ts";

type WatchHost = TS.WatchCompilerHostOfFilesAndCompilerOptions<TS.BuilderProgram>;
type Tslab = typeof import("tslab/dist/converter.js") & typeof import("tslab/dist/inspect.js");

interface PathHelpers {
  resolvePath(...parts: string[]): string;
  getDirectoryPath(path: string): string;
  getRelativePathFromDirectory(from: string, to: string, ignoreCase: boolean): string;
}

/** Reads files by the escaped names that `namePackageFiles` gives them. */
const PACKAGE_FILE = "package-file:";

/**
 * tslab takes no compiler options and expects Node. So its CommonJS files are run with a `require` of ours,
 * which gives them an adapted compiler. `onProgram` sees each program before tslab does.
 */
export function loadTslab(host: Host, onProgram: (builder: TS.BuilderProgram) => void): Tslab {
  const { ts, system, layout } = host;
  function createWatchProgram(watchHost: WatchHost) {
    resolveImports(host, watchHost);
    const created = watchHost.afterProgramCreate!;
    watchHost.afterProgramCreate = (builder) => {
      namePackageFiles(builder.getProgram());
      // Imported modules only provide types. They are neither checked nor compiled.
      builder.getAllDependencies = (file) => [file.fileName];
      onProgram(builder);
      created(builder);
    };
    return ts.createWatchProgram(watchHost);
  }

  const paths = ts as TypeScript & PathHelpers;
  const modules: Record<string, object> = {
    "@tslab/typescript-for-tslab": { ...ts, sys: system, createWatchProgram, __esModule: true },
    "path": {
      join: paths.resolvePath,
      dirname: paths.getDirectoryPath,
      relative: (from: string, to: string) => paths.getRelativePathFromDirectory(from, to, false),
    },
    // tslab asks for Node's version to choose the language level: 18 and later get ES2022.
    "semver": { major: () => 18 },
  };
  function require(name: string): object {
    if (modules[name]) return modules[name];
    const source = system.readFile(paths.resolvePath(layout.tslab, `${name}.js`))!;
    modules[name] = {};
    new Function("exports", "require", "process", "__dirname", source)(
      modules[name],
      require,
      {},
      layout.tslab,
    );
    return modules[name];
  }
  return { ...require("./converter"), ...require("./inspect") } as Tslab;
}

/**
 * A cell's variables are passed on as declarations, which must be able to name any type. TypeScript will not
 * write a path through `/node_modules/`, so each file there gets a name in which that is escaped.
 */
function namePackageFiles(program: TS.Program): void {
  for (const file of program.getSourceFiles()) {
    if (!file.fileName.includes("/node_modules/")) continue;
    file.moduleName ??= PACKAGE_FILE + encodeURIComponent(file.fileName);
  }
}

/** Finds tokenwalk and its packages wherever the notebook is. */
function resolveImports({ ts, system, layout }: Host, host: WatchHost): void {
  Object.assign(host.options, {
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    lib: ["lib.esnext.d.ts"],
    typeRoots: [layout.typeRoot],
    types: ["node"],
    sourceMap: true,
    paths: Object.fromEntries(
      Object.entries(layout.entryPoints).map(([entryPoint, path]) => [entryPoint, [path]]),
    ),
    pathsBasePath: system.getCurrentDirectory(),
  });
  // Without this cache, every cell resolves every import of every module again, which takes seconds.
  const cache = ts.createModuleResolutionCache(system.getCurrentDirectory(), (name) => name, host.options);
  host.hasInvalidatedResolutions = () => false;
  host.resolveModuleNameLiterals = (literals, from, _, options) =>
    literals.map(({ text }) => {
      if (text.startsWith(PACKAGE_FILE)) text = decodeURIComponent(text.slice(PACKAGE_FILE.length));
      const resolve = (file: string, cached?: TS.ModuleResolutionCache) =>
        ts.resolveModuleName(text, file, options, host, cached).resolvedModule;
      // A notebook's own file may be written after a cell first asked for it.
      const found = text.startsWith(".")
        ? resolve(from, cache) ?? resolve(from)
        : resolve(from, cache) ?? resolve(layout.entryPoints.tokenwalk, cache);
      const isJson = found?.extension === ts.Extension.Json;
      return {
        resolvedModule: found &&
          { ...found, isExternalLibraryImport: !isJson, resolvedUsingTsExtension: false },
      };
    });

  // A module is imported only once, so its types are read only once too.
  const { watchFile } = host;
  const idle = { close() {} };
  host.watchFile = (path, ...rest) => /\/__\w+__(\.d)?\.ts$/.test(path) ? watchFile(path, ...rest) : idle;
  host.watchDirectory = () => idle;
}
