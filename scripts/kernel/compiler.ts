/** What tslab's compiler must learn to type-check cells that import ES modules written in TypeScript. */
import type * as TS from "@tslab/typescript-for-tslab";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import process from "node:process";
import { LIBRARY } from "../paths.ts";

export type TypeScript = typeof TS;
type Host = TS.WatchCompilerHostOfFilesAndCompilerOptions<TS.BuilderProgram>;

/** tslab compiles two virtual files: the cell, and the declarations of the cells before it. */
const EARLIER_CELLS = "/__prev__.d.ts";
/** Opens the names that `namePackageFiles` gives. */
const PACKAGE_FILE = "package-file:";

export function adaptCompiler(ts: TypeScript): { createWatchProgram(host: Host): unknown } {
  return {
    createWatchProgram(host) {
      resolveImports(ts, host);
      const created = host.afterProgramCreate!;
      host.afterProgramCreate = (builder) => {
        const { emit, getAllDependencies } = builder;
        const program = builder.getProgram();
        namePackageFiles(program);
        builder.getAllDependencies = (file) =>
          getAllDependencies(file).filter((name) =>
            !program.isSourceFileFromExternalLibrary(program.getSourceFile(name)!)
          );
        builder.emit = (file, write, cancel, onlyTypes, transformers) =>
          emit(file, write, cancel, onlyTypes, { ...transformers, before: [mendNames(ts, program)] });
        created(builder);
      };
      return ts.createWatchProgram(host);
    },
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

/** Finds tokenwalk and its packages wherever the notebook lies. Modules give their types, and are not checked. */
function resolveImports(ts: TypeScript, host: Host): void {
  const folderOf = (name: string) => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  Object.assign(host.options, {
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    lib: ["lib.esnext.d.ts"],
    typeRoots: [dirname(folderOf("@types/node"))],
    types: ["node"],
    paths: {
      "tokenwalk": [join(dirname(LIBRARY), "mod")],
      "tokenwalk/*": [join(dirname(LIBRARY), "*", "mod")],
    },
    pathsBasePath: process.cwd(),
  });
  // Without this cache, every cell resolves every import of every module again, which takes seconds.
  const cache = ts.createModuleResolutionCache(process.cwd(), (name) => name, host.options);
  host.hasInvalidatedResolutions = () => false;
  host.resolveModuleNameLiterals = (literals, from, _, options) =>
    literals.map(({ text }) => {
      if (text.startsWith(PACKAGE_FILE)) text = decodeURIComponent(text.slice(PACKAGE_FILE.length));
      const resolve = (file: string, cached?: TS.ModuleResolutionCache) =>
        ts.resolveModuleName(text, file, options, host, cached).resolvedModule;
      // A notebook's own file may be written after a cell first asked for it.
      const found = text.startsWith(".")
        ? resolve(from, cache) ?? resolve(from)
        : resolve(from, cache) ?? resolve(LIBRARY, cache);
      const isJson = found?.extension === ts.Extension.Json;
      return {
        resolvedModule: found &&
          { ...found, isExternalLibraryImport: !isJson, resolvedUsingTsExtension: false },
      };
    });

  // A module is loaded once, so its types stay as they were too.
  const { watchFile } = host;
  const idle = { close() {} };
  host.watchFile = (path, ...rest) => /\/__\w+__(\.d)?\.ts$/.test(path) ? watchFile(path, ...rest) : idle;
  host.watchDirectory = () => idle;
}

/**
 * tslab rewrites each name from an earlier cell to `exports.name`. It misses the value in `{ name }`,
 * and wrongly takes the key in `const { key: renamed } = …` for such a name.
 */
function mendNames(ts: TypeScript, program: TS.Program): TS.TransformerFactory<TS.SourceFile> {
  const { factory } = ts;
  const isEarlier = (node: TS.Node) =>
    program.getTypeChecker().getShorthandAssignmentValueSymbol(node)?.declarations
      ?.some((declaration) => declaration.getSourceFile().fileName.endsWith(EARLIER_CELLS));

  return (context) => {
    function visit(node: TS.Node): TS.Node {
      if (ts.isShorthandPropertyAssignment(node) && isEarlier(node)) {
        const { name: { text }, objectAssignmentInitializer: fallback } = node;
        const value = factory.createPropertyAccessExpression(factory.createIdentifier("exports"), text);
        return factory.createPropertyAssignment(
          text,
          fallback ? factory.createAssignment(value, visit(fallback) as TS.Expression) : value,
        );
      }
      if (ts.isIdentifier(node) && node.parent && ts.isBindingElement(node.parent)) {
        if (node.parent.propertyName === node) return factory.createIdentifier(node.text);
      }
      return ts.visitEachChild(node, visit, context);
    }
    return (file) => ts.visitEachChild(file, visit, context);
  };
}
