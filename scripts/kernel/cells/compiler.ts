/** Type-checks and compiles cells with tslab's converter, and remembers the types of earlier cells' names. */
import type * as TS from "@tslab/typescript-for-tslab";
import type { Diagnostic } from "tslab/dist/converter.js";
import type { Host, TypeScript } from "./host.ts";
import { type Outline, rewriteCell } from "./transform.ts";
import { isCellFile, loadTslab } from "./tslab.ts";

/** Plain data, so that one process can compile a cell and another run it. */
export interface CompiledCell extends Outline {
  script: string;
  /** The variables, functions and classes that the cell declares, besides those that it imports. */
  names: string[];
  /** Those among them that `var` declares, which may be read before they are assigned. */
  vars: string[];
  /** The notebook's variables that `script` reads from their holders. */
  held: string[];
  /** Positions in `script`, each with its line in the cell. Lines and columns count from 1. */
  lines: [scriptLine: number, column: number, cellLine: number][];
}

interface Mapping {
  generatedLine: number;
  generatedCharacter: number;
  sourceLine?: number;
}

/** Functions that TypeScript exports at run time, but leaves out of its type declarations. */
interface Internals {
  decodeMappings(mappings: string): Iterable<Mapping>;
  isExpressionNode(node: TS.Node): boolean;
}

export function createCompiler(host: Host) {
  const ts = host.ts as TypeScript & Internals;
  let declarations = "";
  /** The names that earlier cells have given a value. Other declared names, as in `declare const`, are globals. */
  const variables = new Set<string>();
  let emitted: CompiledCell;
  /** The declarations that will hold if the cell that was compiled last runs to its end. */
  let nextDeclarations = "";

  // tslab's JavaScript has no source map, and resets a cell's variables before it runs. So we emit our own.
  const tslab = loadTslab(host, (builder) => {
    builder.emit = (file, write, cancel, onlyTypes, transformers) => {
      const locals = [...localsOf(file!).values()];
      const names = locals.filter(({ flags, declarations = [] }) =>
        flags & ts.SymbolFlags.Value &&
        !declarations.every((node) => ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Ambient)
      );
      emitted = {
        script: "",
        held: [],
        lines: [],
        imports: [],
        functions: [],
        vars: names.filter(({ flags }) => flags & ts.SymbolFlags.FunctionScopedVariable).map(ts.symbolName),
        names: names.map(ts.symbolName),
      };
      const take: TS.WriteFileCallback = (path, text) => {
        if (path.endsWith(".js")) emitted.script = text.replace(/\/\/# sourceMappingURL=.*$/, "");
        if (path.endsWith(".map")) emitted.lines = readLines(JSON.parse(text).mappings);
        write!(path, path.endsWith(".d.ts") ? text + declareNested(builder.getProgram(), names) : "", false);
      };
      const after = [rewriteCell(ts, emitted, (name) => usesVariable(builder.getProgram(), name))];
      if (host.transformer) after.push(host.transformer);
      return builder.getProgram().emit(file, take, cancel, onlyTypes, { ...transformers, after });
    };
  });
  const converter = tslab.createConverter();
  const parse = (text: string) => ts.createSourceFile("cell.ts", text, ts.ScriptTarget.Latest, true);

  /** Whether this identifier refers to a top-level variable of the notebook. */
  function usesVariable(program: TS.Program, name: TS.Identifier): boolean {
    if (!name.parent) return false;
    const isShorthand = ts.isShorthandPropertyAssignment(name.parent) && isName(name);
    if (!isShorthand && (isName(name) || !ts.isExpressionNode(name))) return false;
    const checker = program.getTypeChecker();
    const symbol = isShorthand
      ? checker.getShorthandAssignmentValueSymbol(name.parent)
      : checker.getSymbolAtLocation(name);
    const declaration = symbol?.declarations?.[0];
    if (!declaration || localsOf(declaration.getSourceFile())?.get(name.text) !== symbol) return false;
    if (!isCellFile(declaration.getSourceFile().fileName)) return false;
    const isImported = ts.findAncestor(declaration, ts.isImportDeclaration);
    if (!isImported && !emitted.names.includes(name.text) && !variables.has(name.text)) return false;
    // A class's static members use the class before its variable is assigned.
    if (ts.isClassDeclaration(declaration) && ts.findAncestor(name, (node) => node === declaration)) {
      return false;
    }
    if (!emitted.held.includes(name.text)) emitted.held.push(name.text);
    return true;
  }

  function readLines(mappings: string): CompiledCell["lines"] {
    return [...ts.decodeMappings(mappings)].flatMap(({ generatedLine, generatedCharacter, sourceLine }) =>
      sourceLine === undefined ? [] : [[generatedLine + 1, generatedCharacter + 1, sourceLine]]
    );
  }

  /** TypeScript writes no declaration for a `var` in a block or a loop, although later cells can use it. */
  function declareNested(program: TS.Program, symbols: TS.Symbol[]): string {
    const checker = program.getTypeChecker();
    return symbols.map((symbol) => {
      const node = ts.findAncestor(symbol.valueDeclaration, ts.isVariableDeclarationList);
      if (!node || ts.isVariableStatement(node.parent) && ts.isSourceFile(node.parent.parent)) return "";
      const type = checker.getTypeOfSymbol(symbol);
      return `declare var ${symbol.name}: ${
        checker.typeToString(type, node, ts.TypeFormatFlags.NoTruncation)
      };\n`;
    }).join("");
  }

  /** Keeps only the declarations in `text` whose names are wanted. */
  function select(text: string, isWanted: (name: string) => boolean): string {
    const file = parse(text);
    const print = (node: TS.Node) => ts.createPrinter().printNode(ts.EmitHint.Unspecified, node, file);
    return file.statements.flatMap((node) => {
      if (ts.isVariableStatement(node)) {
        const keyword = node.declarationList.flags & ts.NodeFlags.Const ? "const" : "let";
        return node.declarationList.declarations.filter(({ name }) => isWanted(name.getText()))
          .map((declaration) => `declare ${keyword} ${declaration.getText()};\n`);
      }
      if (ts.isImportDeclaration(node) && node.importClause) {
        const names = namesIn(ts, node.importClause, isName);
        const wanted = new Set(names.filter(isWanted).map(ts.escapeLeadingUnderscores));
        if (wanted.size === 0) return [];
        tslab.keepNamesInImport(node, wanted);
        return `${print(node)}\n`;
      }
      return isWanted((node as TS.DeclarationStatement).name?.text ?? "") ? `${node.getFullText()}\n` : [];
    }).join("");
  }

  function compile(source: string): CompiledCell | Diagnostic[] {
    const { diagnostics, declOutput = "" } = converter.convert(declarations, source);
    if (diagnostics.length) return diagnostics;
    nextDeclarations = declOutput;
    return emitted;
  }

  /** Makes the last compiled cell's types known to later cells. The `unfinished` names keep their old types. */
  function commit(unfinished: string[]): void {
    for (const name of emitted.names) if (!unfinished.includes(name)) variables.add(name);
    declarations = unfinished.length === 0
      ? nextDeclarations
      : select(nextDeclarations, (name) => !unfinished.includes(name)) +
        select(declarations, (name) => unfinished.includes(name));
  }

  /** Forgets every cell, to begin another notebook. */
  function reset(): void {
    declarations = "";
    variables.clear();
    // A file is read again once it has left the program, and a notebook may have rewritten its own modules.
    converter.convert("", "");
  }

  /** Finds the innermost call whose brackets hold the cursor, and gives the end of the called function's name. */
  function calleeAround(node: TS.Node, cursor: number): number | undefined {
    const inner = ts.forEachChild(node, (child) => calleeAround(child, cursor));
    if (inner || !(ts.isCallExpression(node) || ts.isNewExpression(node)) || !node.arguments) return inner;
    const isClosed = node.getLastToken()?.kind === ts.SyntaxKind.CloseParenToken &&
      node.end > node.arguments.end;
    return node.arguments.pos <= cursor && (cursor < node.end || !isClosed) ? node.expression.end : undefined;
  }

  /** The type and comment of the name at the cursor, and of the function that is being called there. */
  function describe(source: string, cursor: number): string {
    const texts = [cursor, calleeAround(parse(source), cursor)].map((position) => {
      const info = position === undefined ? undefined : converter.inspect(declarations, source, position);
      return info && tslab.printQuickInfo(info);
    });
    return [...new Set(texts)].filter(Boolean).join("\n\n");
  }

  /** The first entry point that exports a name. */
  function entryPointOf(name: string): string | undefined {
    const isExport = (part: TS.Identifier) => ts.isExportSpecifier(part.parent) && isName(part);
    return Object.entries(host.layout.entryPoints)
      .find(([, path]) => namesIn(ts, parse(host.system.readFile(path)!), isExport).includes(name))?.[0];
  }

  const complete = (source: string, cursor: number) => converter.complete(declarations, source, cursor);
  return { compile, commit, reset, complete, describe, entryPointOf, isComplete: tslab.isCompleteCode };
}

const localsOf = (file: TS.SourceFile) => (file as TS.SourceFile & { locals: Map<string, TS.Symbol> }).locals;

/** Whether the identifier is the name being declared. In `{ a as b }`, that is `b`. */
const isName = (part: TS.Identifier) => (part.parent as TS.NamedDeclaration).name === part;

function namesIn(ts: TypeScript, node: TS.Node, accepts: (part: TS.Identifier) => boolean): string[] {
  if (ts.isIdentifier(node)) return accepts(node) ? [node.text] : [];
  const names: string[] = [];
  ts.forEachChild(node, (child) => void names.push(...namesIn(ts, child, accepts)));
  return names;
}
