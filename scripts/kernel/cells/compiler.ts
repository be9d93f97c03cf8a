/** Type-checks and compiles cells with tslab's converter, and remembers the types of earlier cells' names. */
import type * as TS from "@tslab/typescript-for-tslab";
import type { Diagnostic } from "tslab/dist/converter.js";
import type { Host, TypeScript } from "./host.ts";
import { type Outline, rewriteCell } from "./transform.ts";
import { loadTslab } from "./tslab.ts";

export interface CompiledCell extends Outline {
  script: string;
  /** The variables, functions and classes that the cell declares, besides those that it imports. */
  names: string[];
  /** Those among them that `var` declares, which may be read before they are assigned. */
  vars: string[];
  /** Maps a position in `script` to a line of the cell. Lines and columns count from 1. */
  lineAt(line: number, column: number): number | undefined;
  /** Makes the cell's types known to later cells. The `unfinished` names keep the types that they had. */
  commit(unfinished: Set<string>): void;
}

interface Mapping {
  generatedLine: number;
  generatedCharacter: number;
  sourceLine?: number;
}

/** Functions that TypeScript exports at run time, but leaves out of its type declarations. */
interface Internals {
  decodeMappings(mappings: string): Iterable<Mapping>;
  getRootDeclaration(node: TS.Node): TS.Node;
  isExpressionNode(node: TS.Node): boolean;
}

export function createCompiler(host: Host, isVariable: (name: string) => boolean = () => false) {
  const ts = host.ts as TypeScript & Internals;
  let declarations = "";
  let emitted: Omit<CompiledCell, "lineAt" | "commit"> & { mappings: string };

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
        mappings: "",
        imports: [],
        functions: [],
        vars: names.filter(({ flags }) => flags & ts.SymbolFlags.FunctionScopedVariable).map(ts.symbolName),
        names: names.map(ts.symbolName),
      };
      const take: TS.WriteFileCallback = (path, text) => {
        if (path.endsWith(".js")) emitted.script = text.replace(/\/\/# sourceMappingURL=.*$/, "");
        if (path.endsWith(".map")) emitted.mappings = JSON.parse(text).mappings;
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
    if (!name.parent || isName(name) || !ts.isExpressionNode(name)) return false;
    if (!emitted.names.includes(name.text) && !isVariable(name.text)) return false;
    const symbol = program.getTypeChecker().getSymbolAtLocation(name);
    const declaration = symbol?.valueDeclaration;
    if (!declaration || !ts.isVariableDeclaration(ts.getRootDeclaration(declaration))) return false;
    return localsOf(declaration.getSourceFile()).get(name.text) === symbol;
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
    const { mappings, ...cell } = emitted;
    return {
      ...cell,
      lineAt(line, column) {
        const onLine = [...ts.decodeMappings(mappings)].filter(({ generatedLine }) =>
          generatedLine === line - 1
        );
        return (onLine.findLast(({ generatedCharacter }) => generatedCharacter < column) ?? onLine[0])
          ?.sourceLine;
      },
      commit(unfinished) {
        declarations = unfinished.size === 0
          ? declOutput
          : select(declOutput, (name) => !unfinished.has(name)) +
            select(declarations, (name) => unfinished.has(name));
      },
    };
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
  return { compile, complete, describe, entryPointOf, isComplete: tslab.isCompleteCode };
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
