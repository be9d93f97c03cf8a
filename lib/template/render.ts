/** The template engine's front door: Jinja as transformers sets it up, over text that keeps its origins. */
import { lookUpGlobal } from "./builtins/globals.ts";
import { fail, Fault, lastUpTo, lineStarts, TemplateError } from "./errors.ts";
import { InputDict } from "./inputs.ts";
import { count, LIMITS, run } from "./limits.ts";
import { type Context, Scope } from "./scopes.ts";
import { type Span, trace, type Traced } from "./spans.ts";
import { compileScope, type Execute } from "./statements.ts";
import { eachExpression, parseTemplate, type Statement } from "./syntax/lower.ts";
import { concat, Text } from "./text.ts";

export { TemplateError };
export type { Input } from "./inputs.ts";
export type { Span };

export interface Rendered {
  text: string;
  readonly spans: Span[];
  /** The ranges of `{% generation %}` blocks, as JavaScript indices. */
  readonly generation: [number, number][];
  /** With `watch`: the path of every variable and field that the template looked up, present or not. */
  read: Set<string>;
}

export interface TemplateFacts {
  hasGeneration: boolean;
  /** Its raw text and string constants. */
  literals: string[];
  /** The names that it may read from the caller's variables. */
  variables: string[];
  /** The attribute names and constant keys that it mentions. */
  fields: string[];
}

interface Compiled {
  execute: Execute;
  facts: TemplateFacts;
  lines: number[];
}

const CACHED_TEMPLATES = 128;
const cache = new Map<string, Compiled>();

/** Runs one stage under a step limit, and gives its failure a line and column. */
function guarded<T>(lines: number[], steps: number, stage: () => T): T {
  run.stepsLeft = steps;
  run.at = run.calls = run.earned = 0;
  run.turn = -1;
  try {
    return stage();
  } catch (error) {
    // A `RangeError` is JavaScript's stack running out: a chain of a thousand filters, a list in itself.
    if (!(error instanceof Fault || error instanceof RangeError)) throw error;
    const at = (error as Fault).at ?? run.at;
    const row = lastUpTo(lines, at);
    const reason = error instanceof Fault ? error.message : "an expression or a value passes the depth limit";
    throw new TemplateError(reason, row + 1, at - lines[row] + 1);
  }
}

function compile(source: string): Compiled {
  let compiled = cache.get(source);
  if (compiled) return compiled;
  const lines = lineStarts(source.slice(0, LIMITS.source));
  compiled = guarded(lines, LIMITS.steps, () => {
    if (source.length > LIMITS.source) {
      fail(`the template passes the limit of ${count(LIMITS.source)} characters`);
    }
    const [tree, scope] = [parseTemplate(source), new Scope(null)];
    return { execute: compileScope(tree, scope), facts: gatherFacts(tree, scope), lines };
  });
  if (cache.size >= CACHED_TEMPLATES) cache.delete(cache.keys().next().value!);
  cache.set(source, compiled);
  return compiled;
}

function gatherFacts(tree: Statement[], scope: Scope): TemplateFacts {
  const [literals, fields] = [new Set<string>(), new Set<string>()];
  eachExpression(tree, ({ type, name, value, operands: [first, second] }) => {
    if (value instanceof Text) literals.add(value.s);
    if (type === "attribute") fields.add(name);
    const isLookup = type === "item" || (type === "call" && first.name === "get") ||
      (type === "filter" && name.endsWith("attr"));
    const key = isLookup ? second : name === "attribute" || /^(not )?in$/.test(name) ? first : undefined;
    if (key?.value instanceof Text) fields.add(key.value.s);
  });
  const generates = (body: Statement[]): boolean =>
    body.some(({ tag, body, otherwise }) => tag === "generation" || generates(body) || generates(otherwise));
  return {
    hasGeneration: generates(tree),
    literals: [...literals],
    variables: [...scope.free].filter((name) => !lookUpGlobal(name)),
    fields: [...fields],
  };
}

/** What can be told of a template without running it. */
export function describeTemplate(source: string): TemplateFacts {
  return compile(source).facts;
}

class Result implements Rendered {
  text: string;
  read: Set<string>;
  #output: Text;
  #lines: number[];
  #steps: number;
  #traced: Traced | undefined;

  constructor(output: Text, lines: number[], read: Set<string>) {
    this.text = output.s;
    this.read = read;
    this.#output = output;
    this.#lines = lines;
    // Tracing makes several objects for each escape, so the input earns it more than it earned rendering.
    this.#steps = LIMITS.steps + run.earned * 8;
  }

  get spans(): Span[] {
    return this.#trace().spans;
  }

  get generation(): [number, number][] {
    return this.#trace().generation;
  }

  #trace(): Traced {
    return this.#traced ??= guarded(this.#lines, this.#steps, () => trace(this.#output, this.#lines));
  }
}

/**
 * Renders a template. `now` sets the clock of `strftime_now`; `watch` fills `read`.
 *
 * @example
 * ```ts
 * const { text, spans } = render("Hi {{ user.name }}", { user: { name: "Ada" } });
 * assert.deepEqual([text, spans[1].input?.path], ["Hi Ada", "user.name"]);
 * ```
 */
export function render(
  source: string,
  variables: Record<string, unknown>,
  { now, watch = false }: { now?: Date; watch?: boolean } = {},
): Rendered {
  const { execute, lines } = compile(source);
  const read = new Set<string>();
  const turns = Array.isArray(variables.messages) ? variables.messages.length : 0;
  return guarded(lines, LIMITS.steps + LIMITS.stepsPerPair * turns ** 2, () => {
    const context: Context = { variables: new InputDict(variables, null, watch ? read : null), now, out: [] };
    execute({ slots: [], outer: null, context });
    return new Result(concat(context.out), lines, read);
  });
}
