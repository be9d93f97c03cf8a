/**
 * Puts our tokens into a form that @huggingface/jinja's parser reads without loss.
 *
 * That parser keeps no positions, forgets parentheses, and knows only some tags. So every name and constant
 * goes in as an identifier that is an index into `marks`, and whatever it would reject or lose goes in as a call:
 *
 *     (a, )                  →  group(a)               x is divisibleby 3  →  x | divisibleby(3)
 *     {% with a = 1 %}…      →  {% call with(group(a), group(1)) %}…{% endcall %}
 *
 * lower.ts reads the marks to undo this.
 */
import { fail, refuse } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Value } from "../python/values.ts";
import { concat, Text } from "../text.ts";
import { closes, find, HEADERS, nothing, opens } from "./headers.ts";
import type { Lexeme, Token } from "./lexer.ts";

/** A token for the parser. `type` is one of its token types. */
export interface Rewritten {
  type: string;
  value: string;
  at: number;
  /** What stood in the source, for error messages. */
  word: string;
}

export interface Mark {
  type: "name" | "constant" | "group" | "tuple" | "filter" | "test" | "negated test" | "tag";
  name: string;
  at: number;
  value?: Value;
}

const TYPES = new Map(
  Object.entries({
    OpenParen: "(",
    CloseParen: ")",
    OpenSquareBracket: "[",
    CloseSquareBracket: "]",
    OpenCurlyBracket: "{",
    CloseCurlyBracket: "}",
    OpenStatement: "{%",
    CloseStatement: "%}",
    OpenExpression: "{{",
    CloseExpression: "}}",
    Comma: ",",
    Dot: ".",
    Colon: ":",
    Pipe: "|",
    Equals: "=",
    AdditiveBinaryOperator: "+,-,~",
    MultiplicativeBinaryOperator: "*,/,//,%",
    ExponentiationBinaryOperator: "**",
    ComparisonBinaryOperator: "<,>,<=,>=,==,!=,in,not in",
  }).flatMap(([type, words]) => words.split(/(?<=.),/).map((word) => [word, type])),
);

const REFUSED = ["include", "import", "from", "extends", "autoescape"];
const WITHOUT_BODY = ["set", "print", "break", "continue"];

export function rewrite(pieces: Lexeme[]): { tokens: Rewritten[]; marks: Mark[] } {
  const out: Rewritten[] = [];
  const marks: Mark[] = [];
  const blocks: { name: string; at: number; hasElse: boolean }[] = [];

  function put(at: number, ...words: string[]): void {
    for (const word of words) out.push({ type: TYPES.get(word) ?? "Identifier", value: word, at, word });
  }

  function mark(type: Mark["type"], name: string, at: number, value?: Value): Mark {
    out.push({ type: "Identifier", value: String(marks.length), at, word: name });
    marks.push({ type, name, at, value });
    return marks.at(-1)!;
  }

  /** One expression, as a group. `end` is the position to report if the expression is incomplete. */
  function expression(tokens: Token[], end: number): void {
    if (!tokens.length) fail("expected an expression", end);
    /** The open brackets: a group, the bare argument of a test, or any other. */
    const open: (Mark | "argument" | null)[] = [mark("group", "(", tokens[0].at)];
    put(tokens[0].at, "(");
    let afterOperand = false;
    let i = 0;

    /** Moves on to the next token, if it is `word`. */
    function skip(word: string): boolean {
      const found = tokens[i + 1]?.word === word;
      if (found) i++;
      return found;
    }

    /** Marks the name of a filter or test, which follows `operator`. */
    function applied(type: Mark["type"], operator: Token): void {
      i++;
      if (tokens[i]?.type !== "name") fail(`expected a name after '${operator.word}'`, operator.at);
      put(operator.at, "|");
      mark(type, tokens[i].word, tokens[i].at);
    }

    for (; i < tokens.length; i++) {
      const token = tokens[i];
      const { type, word, at } = token;
      if (open.length > LIMITS.nesting) fail(`brackets are nested past the limit of ${LIMITS.nesting}`, at);
      if (open.at(-1) === "argument" && afterOperand && word !== "." && word !== "[" && word !== "(") {
        open.pop();
        put(at, ")");
      }
      if (afterOperand && word === "|") {
        applied("filter", token);
      } else if (afterOperand && word === "is") {
        applied(skip("not") ? "negated test" : "test", token);
        const next = tokens[i + 1];
        if (next && (next.type === "symbol" ? /[[{]/.test(next.word) : !/^(else|or|and)$/.test(next.word))) {
          open.push("argument");
          put(at, "(");
          afterOperand = false;
        }
      } else if (afterOperand && type !== "symbol") {
        const keyword = word === "not" && skip("in") ? "not in" : word;
        if (!/^(and|or|if|else|in|not in)$/.test(keyword)) fail(`unexpected '${word}'`, at);
        put(at, keyword);
        afterOperand = false;
      } else if (word === "not" && tokens[i - 1]?.word !== "." && tokens[i + 1]?.word !== "=") {
        put(at, word);
      } else if (type !== "symbol") {
        const strings = [token.value];
        while (token.value instanceof Text && tokens[i + 1]?.value instanceof Text) {
          i++;
          strings.push(tokens[i].value);
        }
        mark(type, word, at, strings.length > 1 ? concat(strings as Text[]) : token.value);
        afterOperand = true;
      } else {
        if (afterOperand && word === "{") fail("unexpected '{'", at);
        const inner = open.at(-1);
        if (word === "," && inner && inner !== "argument") inner.type = "tuple";
        if (opens(token)) open.push(word === "(" && !afterOperand ? mark("group", "(", at) : null);
        if (closes(token)) open.pop();
        put(at, word);
        afterOperand = closes(token);
      }
    }
    if (!afterOperand && tokens.at(-1)!.word !== ",") {
      fail(`expected an expression after '${tokens.at(-1)!.word}'`, end);
    }
    put(end, ...open.map(() => ")"));
  }

  function header(name: string, at: number, parts: Token[][], end: number, value?: Value): void {
    mark("tag", name, at, value);
    put(at, "(");
    for (const part of parts) {
      expression(part, end);
      put(end, ",");
    }
    put(end, ")");
  }

  /** A tag that continues or ends the innermost block. */
  function inner(name: string, tokens: Token[], at: number, end: number): void {
    const block = blocks.at(-1) ?? fail(`unexpected '${name}': no block is open`, at);
    const canBranch = !block.hasElse && (block.name === "if" || (block.name === "for" && name === "else"));
    if (name.startsWith("end") ? name !== `end${block.name}` : !canBranch) {
      fail(`unexpected '${name}': expected 'end${block.name}'`, at);
    }
    put(at, "{%", /^(else|elif|endif|endfor)$/.test(name) ? name : "endcall");
    if (name === "elif") header("if", at, HEADERS.get("if")!(tokens, at), end);
    else nothing(name === "endblock" ? tokens.slice(1) : tokens);
    put(end, "%}");
    block.hasElse = name === "else";
    if (name.startsWith("end")) blocks.pop();
  }

  function statement([first, ...tokens]: Token[], at: number, end: number): void {
    const name = first?.type === "name" ? first.word : fail("expected the name of a tag", at);
    if (tokens.at(-1)?.word === ":") tokens.pop();
    if (/^(else$|elif$|end)/.test(name)) return inner(name, tokens, at, end);
    if (REFUSED.includes(name)) refuse(`the tag '${name}'`, at);
    if (!HEADERS.has(name) || name === "capture") fail(`unknown tag '${name}'`, at);
    const before = tokens.at(-2);
    const recursive = name === "for" && tokens.at(-1)?.word === "recursive" &&
      (before?.type === "symbol" ? closes(before) : before?.word !== "in");
    if (recursive) tokens.pop();
    const form = name === "set" && find(tokens, "=") < 0 ? "capture" : name;
    const hasBody = !WITHOUT_BODY.includes(form);
    if (hasBody) blocks.push({ name, at, hasElse: false });
    if (blocks.length > LIMITS.nesting) fail(`blocks are nested past the limit of ${LIMITS.nesting}`, at);
    if (!hasBody) put(at, "{{");
    else put(at, "{%", name === "if" || name === "for" ? name : "call");
    // The loop's whole header goes in as its iterable, after a stand-in for `x in`.
    if (name === "for") {
      for (const word of ["x", "in"]) out.push({ type: "Identifier", value: word, at, word });
    }
    header(recursive ? "recursive" : form, at, HEADERS.get(form)!(tokens, at), end);
    put(end, hasBody ? "%}" : "}}");
  }

  for (const piece of pieces) {
    if (piece.type === "{%") statement(piece.tokens, piece.at, piece.end);
    else {
      put(piece.at, "{{");
      if (piece.type === "text") header("output", piece.at, [], piece.at, piece.text);
      else header("output", piece.at, [piece.tokens], piece.end);
      put(piece.at, "}}");
    }
  }
  const unclosed = blocks.at(-1);
  if (unclosed) fail(`'${unclosed.name}' is never closed: expected 'end${unclosed.name}'`, unclosed.at);
  return { tokens: out, marks };
}
