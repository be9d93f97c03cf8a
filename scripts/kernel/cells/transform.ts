/**
 * Rewrites a cell's JavaScript to run inside `with (variables) { … }`. There a `var` assigns to the notebook's
 * variable at the moment that its value is ready, and every function sees the latest value, as in Python.
 * The calls on `HOOKS` are those of `Hooks` in run.ts.
 */
import type * as TS from "@tslab/typescript-for-tslab";
import type { TypeScript } from "./host.ts";
import { holderName } from "./variables.ts";

export const HOOKS = "__cell__";

/** What the rewriting removed from a cell, and leaves to the runner. */
export interface Outline {
  /** `names` pairs each variable with its export, or with "*" for the whole module. */
  imports: { specifier: string; line: number; names: [string, string][] }[];
  /** The functions that were hoisted. */
  functions: string[];
}

/** A lookup through `with` is slow, so a name for which `usesVariable` is true is read from its holder. */
export function rewriteCell(
  ts: TypeScript,
  outline: Outline,
  usesVariable: (name: TS.Identifier) => boolean,
): TS.TransformerFactory<TS.SourceFile> {
  const { factory, SyntaxKind } = ts;

  /** tslab puts one line before the cell, so this counts from 1. It is 0 for code that the compiler added. */
  function lineOf(node: TS.Node): number {
    const written = ts.getParseTreeNode(node);
    return written?.getSourceFile().getLineAndCharacterOfPosition(written.getStart()).line ?? 0;
  }

  function hook(name: string, node: TS.Node, ...values: TS.Expression[]): TS.Expression {
    const callee = factory.createPropertyAccessExpression(factory.createIdentifier(HOOKS), name);
    return factory.createCallExpression(callee, [], [factory.createNumericLiteral(lineOf(node)), ...values]);
  }

  const reach = (node: TS.Node) => factory.createExpressionStatement(hook("reach", node));

  function assign(name: TS.BindingName, value: TS.Expression = factory.createVoidZero()): TS.Statement {
    const declaration = factory.createVariableDeclaration(name, undefined, undefined, value);
    return factory.createVariableStatement(undefined, [declaration]);
  }

  function noteImport(node: TS.ImportDeclaration): void {
    const { name, namedBindings: bindings } = node.importClause ?? {};
    const names: [string, string][] = name ? [[name.text, "default"]] : [];
    if (bindings && ts.isNamespaceImport(bindings)) names.push([bindings.name.text, "*"]);
    if (bindings && ts.isNamedImports(bindings)) {
      for (const { name, propertyName = name } of bindings.elements) {
        names.push([name.text, propertyName.text]);
      }
    }
    outline.imports.push({
      specifier: (node.moduleSpecifier as TS.StringLiteral).text,
      line: lineOf(node),
      names,
    });
  }

  function hoist(node: TS.FunctionDeclaration, name: TS.Identifier): TS.Statement {
    outline.functions.push(name.text);
    const { asteriskToken: star, parameters, body } = node;
    const modifiers = ts.getModifiers(node)?.filter(({ kind }) => kind === SyntaxKind.AsyncKeyword);
    return assign(
      name,
      factory.createFunctionExpression(modifiers, star, undefined, [], parameters, undefined, body!),
    );
  }

  function toAssignments(node: TS.Statement): TS.Statement[] {
    if (ts.isVariableStatement(node)) {
      return node.declarationList.declarations.map(({ name, initializer }) => assign(name, initializer));
    }
    if (ts.isClassDeclaration(node) && node.name) {
      const { name, heritageClauses, members } = node;
      return [
        assign(name, factory.createClassExpression(undefined, name, undefined, heritageClauses, members)),
      ];
    }
    return [node];
  }

  function fromHolder(name: TS.Identifier): TS.Expression | undefined {
    if (!ts.isParseTreeNode(name) || !usesVariable(name)) return undefined;
    const holder = factory.createIdentifier(holderName(name.text));
    return ts.setTextRange(factory.createPropertyAccessExpression(holder, name.text), name);
  }

  return (context) => {
    function addHooks(original: TS.Node, inFunction: boolean): TS.Node {
      if (ts.isIdentifier(original)) return fromHolder(original) ?? original;
      if (ts.isShorthandPropertyAssignment(original)) {
        const { name, objectAssignmentInitializer: fallback } = original;
        const value = !fallback && name.text !== "__proto__" && fromHolder(name);
        if (value) return factory.createPropertyAssignment(name.text, value);
        const visited = fallback && addHooks(fallback, inFunction) as TS.Expression;
        return factory.updateShorthandPropertyAssignment(original, name, visited);
      }
      const inner = inFunction || ts.isFunctionLike(original);
      const node = ts.visitEachChild(original, (child) => addHooks(child, inner), context);
      if (ts.isThrowStatement(node)) {
        return factory.updateThrowStatement(node, hook("raise", node, node.expression));
      }
      if (ts.isAwaitExpression(node)) {
        return factory.updateAwaitExpression(
          node,
          hook(inFunction ? "wait" : "waitAtTop", node, node.expression),
        );
      }
      if (ts.isCallExpression(node) && node.expression.kind === SyntaxKind.ImportKeyword) {
        return hook("import", node, node.arguments[0]);
      }
      if (ts.isForOfStatement(node) && node.awaitModifier && !inFunction) {
        const body = factory.createBlock([reach(node), node.statement], true);
        return factory.updateForOfStatement(
          node,
          node.awaitModifier,
          node.initializer,
          node.expression,
          body,
        );
      }
      return node;
    }

    return (file) => {
      const statements = file.statements
        .filter((node) => !ts.isExportDeclaration(node))
        .map((node) => addHooks(node, false) as TS.Statement);
      const hoisted: TS.Statement[] = [];
      const body: TS.Statement[] = [];
      for (const node of statements) {
        const written = ts.getParseTreeNode(node);
        const isResult = node === statements.at(-1) && written && ts.isExpressionStatement(written);
        if (ts.isImportDeclaration(node)) noteImport(node);
        else if (ts.isFunctionDeclaration(node) && node.name) {
          hoisted.push(hoist(node, node.name));
          body.push(
            factory.createExpressionStatement(
              hook("define", node, factory.createStringLiteral(node.name.text)),
            ),
          );
        } else if (isResult && ts.isExpressionStatement(node)) {
          const result = factory.createAwaitExpression(hook("waitAtTop", node, node.expression));
          body.push(reach(node), factory.createReturnStatement(result));
        } else body.push(reach(node), ...toAssignments(node));
      }
      return factory.updateSourceFile(file, [...hoisted, ...body]);
    };
  };
}
