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

interface Binder {
  bindSourceFile(file: TS.SourceFile, options: TS.CompilerOptions): void;
}

/** Whether this is one of the two files that tslab makes: the cell, and the declarations of earlier cells. */
export const isCellFile = (path: string): boolean => /\/__(tslab__|prev__\.d)\.ts$/.test(path);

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
    watchHost.createProgram = keepingParsedFiles(ts);
    const created = watchHost.afterProgramCreate!;
    watchHost.afterProgramCreate = (builder) => {
      namePackageFiles(builder.getProgram());
      // tslab reads the cell's names from here. Binding only this file saves making a type checker for that.
      const cell = builder.getSourceFiles().findLast(({ fileName }) => fileName.endsWith("/__tslab__.ts"));
      (ts as TypeScript & Binder).bindSourceFile(cell!, builder.getCompilerOptions());
      // Imported modules only provide types. They are neither checked nor compiled.
      builder.getAllDependencies = (file) => [file.fileName];
      onProgram(builder);
      created(builder);
    };
    return ts.createWatchProgram(watchHost);
  }

  // tslab converts its JavaScript to CommonJS, which we do not run.
  const transpileModule = () => ({ outputText: "" });
  const paths = ts as TypeScript & PathHelpers;
  const modules: Record<string, object> = {
    "@tslab/typescript-for-tslab": {
      ...ts,
      sys: system,
      createWatchProgram,
      transpileModule,
      __esModule: true,
    },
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
 * Makes programs without the bookkeeping of incremental builds, which would visit every file for every cell.
 * A file that leaves the program and comes back with the same text is not parsed again.
 */
function keepingParsedFiles(ts: TypeScript): TS.CreateProgram<TS.BuilderProgram> {
  const parsed = new Map<string, TS.SourceFile>();
  return (roots, options, watchHost, previous) => {
    function getSourceFile(path: string, format: TS.ScriptTarget | TS.CreateSourceFileOptions) {
      if (isCellFile(path)) return watchHost!.getSourceFile(path, format);
      const known = parsed.get(path);
      if (known && previous?.getSourceFile(path)) return known;
      const text = watchHost!.readFile(path);
      if (text === undefined) return undefined;
      if (text !== known?.text) parsed.set(path, ts.createSourceFile(path, text, format));
      return parsed.get(path);
    }
    const compilerHost = { ...watchHost!, getSourceFile, getSourceFileByPath: undefined };
    return ts.createAbstractBuilder(roots, options, compilerHost, previous);
  };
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
      // A notebook may write or remove its own files, and install a package, after a cell first asked for them.
      const found = text.startsWith(".")
        ? (isCellFile(from) ? undefined : resolve(from, cache)) ?? resolve(from)
        : resolve(from, cache) ?? resolve(layout.entryPoints.tokenwalk, cache) ??
          (isCellFile(from) ? resolve(from) : undefined);
      const isJson = found?.extension === ts.Extension.Json;
      return {
        resolvedModule: found &&
          { ...found, isExternalLibraryImport: !isJson, resolvedUsingTsExtension: false },
      };
    });

  // A module is imported only once, so its types are read only once too.
  const { watchFile } = host;
  const idle = { close() {} };
  host.watchFile = (path, ...rest) => isCellFile(path) ? watchFile(path, ...rest) : idle;
  host.watchDirectory = () => idle;
}
