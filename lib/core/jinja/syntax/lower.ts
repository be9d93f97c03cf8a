/** Runs @huggingface/jinja's parser on the rewritten tokens, and converts its tree to ours, which has positions. */
import { parse } from "@huggingface/jinja";
import { fail } from "../errors.ts";
import { FALSE, NONE, TRUE, type Value } from "../python/values.ts";
import { lex } from "./lexer.ts";
import { type Mark, rewrite, type Rewritten } from "./rewrite.ts";

export interface Expression {
  // deno-fmt-ignore
  type:
    | "constant" | "name" | "list" | "tuple" | "dict" | "attribute" | "item" | "slice"
    | "not" | "sign" | "and" | "or" | "arithmetic" | "concat" | "compare" | "choice"
    | "call" | "filter" | "test" | "keyword" | "*" | "**" | "printed";
  at: number;
  /** The name of the variable, attribute, filter or keyword; an operator; a chain's operators, with commas. */
  name: string;
  /** For a call, filter or test: the subject, then the arguments. For a dict: keys and values in turn. */
  operands: Expression[];
  value?: Value;
}

export interface Statement {
  // deno-fmt-ignore
  tag:
    | "output" | "if" | "for" | "recursive" | "break" | "continue"
    | "set" | "capture" | "with" | "block" | "filter" | "macro" | "call" | "generation";
  at: number;
  /** The header's expressions, as `HEADERS` in headers.ts cuts them. */
  parts: Expression[];
  body: Statement[];
  otherwise: Statement[];
}

/** A node of the parser's tree. The package does not export its node types. */
type Node =
  & { type: string; value: string & Node & Node[] & Map<Node, Node>; computed: boolean }
  & { operator: Rewritten }
  & { [field in "args" | "body" | "alternate" | "defaultBlock"]: Node[] }
  // deno-fmt-ignore
  & { [field in "callee" | "object" | "property" | "left" | "right" | "argument" | "operand" | "filter" | "key"
    | "test" | "lhs" | "condition" | "trueExpr" | "falseExpr" | "start" | "stop" | "step" | "call" | "iterable"]: Node };

const WORDS = new Map(
  Object.entries({ true: TRUE, True: TRUE, false: FALSE, False: FALSE, none: NONE, None: NONE }),
);

/** The expressions whose result is made of their operands' text. */
const JOINS_TEXT = ["arithmetic", "concat", "choice", "and", "or"];

function parseTokens(tokens: Rewritten[]): Node[] {
  const run = (tokens: Rewritten[]) => parse(tokens as Parameters<typeof parse>[0]).body as Node[];
  try {
    return run(tokens);
  } catch (error) {
    if (error instanceof RangeError) throw error;
    // The parser does not say where it stopped, so run it again and watch which token it reads last.
    let last = tokens[0];
    const watched = new Proxy(tokens, {
      get(target, key) {
        last = target[Number(key)] ?? last;
        return Reflect.get(target, key);
      },
    });
    try {
      run(watched);
    } catch { /* The same error. */ }
    const { message } = error as Error;
    const isReadable = /argument|parameter/i.test(message) && !message.includes("!==");
    fail(isReadable ? message : `unexpected '${last.word}'`, last.at);
  }
}

export function parseTemplate(source: string): Statement[] {
  const { tokens, marks } = rewrite(lex(source));
  /** The latest position seen, for nodes that have none. */
  let near = 0;

  function markOf(node: Node): Mark {
    if (node.type !== "Identifier") fail("expected a name", near);
    const mark = marks[Number(node.value)] ?? fail(`unexpected '${node.value}'`, near);
    near = mark.at;
    return mark;
  }

  function make(type: Expression["type"], at: number, operands: Expression[], name = ""): Expression {
    return { type, at, name, operands };
  }

  const constant = (value: Value, at: number): Expression => ({ ...make("constant", at, []), value });

  function argument(node: Node): Expression {
    if (node.type === "SpreadExpression") return make("*", near, [lower(node.argument)]);
    if (node.type === "KeywordSpreadExpression") return make("**", near, [lower(node.argument)]);
    if (node.type !== "KeywordArgumentExpression") return lower(node);
    const { type, name, at } = markOf(node.key);
    if (type !== "name") fail("expected a name before '='", at);
    return make("keyword", at, [lower(node.value)], name);
  }

  /** The parser nests operators of equal precedence to the left. This flattens such a chain. */
  function chain(node: Node): { operands: Expression[]; operators: Rewritten[] } {
    const links = [];
    const { type } = node.operator;
    for (; node.type === "BinaryExpression" && node.operator.type === type; node = node.left) {
      links.push(node);
    }
    links.reverse();
    const operands = [node, ...links.map((link) => link.right)].map(lower);
    return { operands, operators: links.map((link) => link.operator) };
  }

  /** In Jinja `~` binds more tightly than `+` and `-`; to the parser they are equal. */
  function sum(node: Node): Expression {
    const { operands, operators } = chain(node);
    const terms = [[operands[0]]];
    for (const [i, { value }] of operators.entries()) {
      if (value !== "~") terms.push([]);
      terms.at(-1)!.push(operands[i + 1]);
    }
    const signs = operators.filter(({ value }) => value !== "~");
    return terms
      .map((term) => term.length > 1 ? make("concat", term[0].at, term) : term[0])
      .reduce((left, right, i) => make("arithmetic", signs[i - 1].at, [left, right], signs[i - 1].value));
  }

  const LOWER: Record<string, (node: Node) => Expression> = {
    Identifier(node) {
      const { name, at, value = WORDS.get(name) } = markOf(node);
      return value ? constant(value, at) : make("name", at, [], name);
    },
    ArrayLiteral: (node) => make("list", near, node.value.map(lower)),
    ObjectLiteral: (node) =>
      make("dict", near, [...node.value.entries() as Iterable<Node[]>].flat().map(lower)),
    Ternary: (node) => make("choice", near, [node.condition, node.trueExpr, node.falseExpr].map(lower)),
    SelectExpression: (node) => make("choice", near, [node.test, node.lhs].map(lower)),
    UnaryExpression: ({ operator: { value, at }, argument }) =>
      make(value === "not" ? "not" : "sign", at, [lower(argument)], value),
    BinaryExpression(node) {
      const { type, value, at } = node.operator;
      if (type === "AdditiveBinaryOperator") return sum(node);
      if (type === "ComparisonBinaryOperator") {
        const { operands, operators } = chain(node);
        return make("compare", operators[0].at, operands, operators.map(({ value }) => value).join());
      }
      const kind = value === "and" || value === "or" ? value : "arithmetic";
      return make(kind, at, [node.left, node.right].map(lower), value);
    },
    MemberExpression({ object, property, computed }) {
      const of = lower(object);
      if (property.type === "SliceExpression") {
        const bounds = [property.start, property.stop, property.step];
        const lowerBound = (bound: Node) => bound ? lower(bound) : constant(NONE, near);
        return make("slice", near, [of, ...bounds.map(lowerBound)]);
      }
      if (!computed) {
        const { type, name, at, value } = markOf(property);
        if (type === "name") return make("attribute", at, [of], name);
        if (value?.kind !== "int") fail("expected a name or a number after '.'", at);
      }
      const key = lower(property);
      return make("item", key.at, [of, key]);
    },
    CallExpression({ callee, args }) {
      const mark = callee.type === "Identifier" ? markOf(callee) : undefined;
      if (mark?.type === "group" && args.length > 1) {
        fail("a second 'if' needs brackets around the first", mark.at);
      }
      if (mark?.type === "group" && args.length === 1) return lower(args[0]);
      if (mark?.type === "group" || mark?.type === "tuple") return make("tuple", mark.at, args.map(lower));
      const subject = lower(callee);
      return make("call", subject.at, [subject, ...args.map(argument)]);
    },
    FilterExpression({ operand, filter }) {
      const subject = lower(operand);
      const called = filter.type === "CallExpression" && filter.callee.type === "Identifier";
      if (!called && filter.type !== "Identifier") {
        fail("put brackets around a filter to look into its result", near);
      }
      const { type, name, at } = markOf(called ? filter.callee : filter);
      const args = called ? filter.args.map(argument) : [];
      const applied = make(type === "filter" ? type : "test", at, [subject, ...args], name);
      return type === "negated test" ? make("not", at, [applied]) : applied;
    },
  };

  function lower(node: Node): Expression {
    return LOWER[node.type]?.(node) ?? fail(`unexpected '${node.key ? "=" : "*"}'`, near);
  }

  /**
   * In a `{{ }}` of several lines, marks each piece of the output that starts on a later line than `from`, so that its
   * text is traced to that line. A tag of one line gets no marks, and so renders no slower.
   */
  function markLaterLines(node: Expression, from: number): Expression {
    if (["constant", "keyword", "*", "**"].includes(node.type)) return node;
    let subject = node;
    while (subject.type === "filter") subject = subject.operands[0];
    if (JOINS_TEXT.includes(subject.type)) {
      return {
        ...node,
        operands: node.operands.map((operand) => markLaterLines(operand, from)),
      };
    }
    let start = node.at;
    descend(node, (inner) => start = Math.min(start, inner.at));
    return /[\r\n]/.test(source.slice(from, start)) ? make("printed", start, [node]) : node;
  }

  function statement(node: Node): Statement {
    const { callee, args } = node.test ?? node.iterable ?? node.call ?? node;
    const { name, at, value } = markOf(callee);
    const tag = (name === "print" ? "output" : name) as Statement["tag"];
    const parts = value ? [constant(value, at)] : args.map(lower);
    return {
      tag,
      at,
      parts: tag === "output" ? parts.map((part) => markLaterLines(part, at)) : parts,
      body: node.body?.map(statement) ?? [],
      otherwise: (node.alternate ?? node.defaultBlock)?.map(statement) ?? [],
    };
  }

  return parseTokens(tokens).map(statement);
}

/** Visits an expression and every one under it. */
export function descend(node: Expression, visit: (node: Expression) => void): void {
  visit(node);
  for (const operand of node.operands) descend(operand, visit);
}
