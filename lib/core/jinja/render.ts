/** The template engine's entry point: Jinja as transformers sets it up, over text that keeps its origins. */
import { lookUpGlobal } from "./builtins/globals.ts";
import { fail, Fault, lineStarts, placeOf, TemplateError } from "./errors.ts";
import { InputDict } from "./variables.ts";
import { count, LIMITS, run } from "./limits.ts";
import { type Context, Scope } from "./scopes.ts";
import { followOrigins, type Span, type Traced } from "./spans.ts";
import { compileScope, type Execute } from "./statements.ts";
import { descend, type Expression, parseTemplate, type Statement } from "./syntax/lower.ts";
import { concat, Text } from "./text.ts";

export { TemplateError };
export type { Input } from "./input.ts";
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

type Options = { now?: Date; watch?: boolean };

const CACHED_TEMPLATES = 128;
const cache = new Map<string, Compiled>();

/** Runs one stage under a step limit, and gives its failure a line and column. */
function guarded<T>(lines: number[], steps: number, stage: () => T): T {
  Object.assign(run, { stepsLeft: steps, earned: 0, at: 0, turn: -1, calls: 0 });
  try {
    return stage();
  } catch (error) {
    // A `RangeError` is JavaScript's stack running out: a chain of a thousand filters, a list in itself.
    if (!(error instanceof Fault || error instanceof RangeError)) throw error;
    const { line, column } = placeOf(lines, (error as Fault).at ?? run.at);
    const reason = error instanceof Fault ? error.message : "an expression or a value passes the depth limit";
    throw new TemplateError(reason, line, column, (error as Fault).isRunaway);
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
    const tree = parseTemplate(source);
    const scope = new Scope(null);
    return { execute: compileScope(tree, scope), facts: gatherFacts(tree, scope), lines };
  });
  if (cache.size >= CACHED_TEMPLATES) cache.delete(cache.keys().next().value!);
  cache.set(source, compiled);
  return compiled;
}

/** The operand that names a field, as in `x["a"]`, `x.get("a")`, `selectattr("a")` and `"a" in x`. */
function keyOf({ type, name, operands: [first, second] }: Expression): Expression | undefined {
  if (type === "item" || (type === "call" && first.name === "get")) return second;
  if (type === "filter" && name.endsWith("attr")) return second;
  return ["attribute", "in", "not in"].includes(name) ? first : undefined;
}

function gatherFacts(tree: Statement[], scope: Scope): TemplateFacts {
  const literals = new Set<string>();
  const fields = new Set<string>();
  let hasGeneration = false;

  function note(node: Expression): void {
    if (node.value instanceof Text) literals.add(node.value.string);
    if (node.type === "attribute") fields.add(node.name);
    const key = keyOf(node)?.value;
    if (key instanceof Text) fields.add(key.string);
  }

  function visit({ tag, parts, body, otherwise }: Statement): void {
    if (tag === "generation") hasGeneration = true;
    for (const part of parts) descend(part, note);
    [...body, ...otherwise].forEach(visit);
  }

  tree.forEach(visit);
  const variables = [...scope.free].filter((name) => !lookUpGlobal(name));
  return { hasGeneration, literals: [...literals], variables, fields: [...fields] };
}

/** What is known of a template without running it. */
export function describeTemplate(source: string): TemplateFacts {
  return compile(source).facts;
}

class RenderResult implements Rendered {
  text: string;
  read: Set<string>;
  #output: Text;
  #lines: number[];
  #steps: number;
  #traced: Traced | undefined;

  constructor(output: Text, lines: number[], read: Set<string>) {
    this.text = output.string;
    this.read = read;
    this.#output = output;
    this.#lines = lines;
    // Tracing makes several objects for each escape, so it is allowed more steps for its input than rendering is.
    this.#steps = LIMITS.steps + run.earned * 8;
  }

  get spans(): Span[] {
    return this.#trace().spans;
  }

  get generation(): [number, number][] {
    return this.#trace().generation;
  }

  #trace(): Traced {
    this.#traced ??= guarded(this.#lines, this.#steps, () => followOrigins(this.#output, this.#lines));
    return this.#traced;
  }
}

/**
 * Renders a template. `now` sets the clock of `strftime_now`; `watch` fills `read`.
 *
 * With `user.name` set to Ada, `Hi {{ user.name }}` has two spans: "Hi " from the template, and "Ada" from
 * the input `user.name`.
 */
export function render(source: string, variables: Record<string, unknown>, options: Options = {}): Rendered {
  const { now, watch } = options;
  const { execute, lines } = compile(source);
  const read = new Set<string>();
  const turns = Array.isArray(variables.messages) ? variables.messages.length : 0;
  return guarded(lines, LIMITS.steps + LIMITS.stepsPerPair * turns ** 2, () => {
    const context: Context = { variables: new InputDict(variables, null, watch ? read : null), now, out: [] };
    execute({ slots: [], outer: null, context });
    return new RenderResult(concat(context.out), lines, read);
  });
}
