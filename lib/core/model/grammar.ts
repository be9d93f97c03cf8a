/** Holds generation to a grammar. At each step, xgrammar says which tokens would break it. */
import { loadXgrammar } from "../host/packages.ts";
import type { Xgrammar, XgrammarMatcher } from "../host/xgrammar.ts";
import { BYTE_SPELLINGS } from "../tokenizer/vocabulary.ts";
import type { Speller } from "./processors.ts";

/** Rules in EBNF, starting at `root`. They may use the names in `schemas`, each for the JSON that fits that schema. */
export interface Grammar {
  rules: string;
  schemas: Record<string, string>;
}

/** One library, with what it has learnt of the last vocabulary and the last grammar. A chat loop repeats both. */
interface Loaded {
  library: Xgrammar;
  log: string[];
  vocabulary?: { tokenizer: Speller["pipeline"]; key: string; compiler: Compiler };
  grammar?: { key: string; compiled: Awaited<ReturnType<Compiler["compileGrammar"]>> };
}
type Compiler = Awaited<ReturnType<Xgrammar["GrammarCompiler"]["createGrammarCompiler"]>>;

let loaded: Loaded | undefined;
/** Grammars are compiled one after another, since each replaces the last. */
let lastCompiled: Promise<unknown> = Promise.resolve();

/** A string, a set of characters, or the name of a rule. */
const EBNF_TOKEN = /"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|[A-Za-z_][\w.-]*/g;

/** The rules for one schema, with names of their own. The JSON is on one line, with a space after `,` and `:`. */
async function rulesFor({ Grammar }: Xgrammar, name: string, schema: string): Promise<string> {
  const grammar = await Grammar.fromJSONSchema(schema, false, -1, [", ", ": "]);
  const rules = grammar.toString();
  grammar.dispose();
  return rules.replace(EBNF_TOKEN, (token) => {
    // xgrammar lets a string of limited length hold control characters, which JSON forbids.
    if (token === String.raw`[^\"\\\r\n]`) return String.raw`[^\0-\x1f\"\\]`;
    return /^["[]/.test(token) ? token : token === "root" ? name : `${name}_${token}`;
  });
}

async function compile(
  state: Loaded,
  grammar: Grammar,
  { pipeline }: Speller,
  size: number,
  stops: number[],
) {
  const { library } = state;
  const sizeAndStops = String([size, stops]);
  if (state.vocabulary?.tokenizer !== pipeline || state.vocabulary.key !== sizeAndStops) {
    // Every tokenizer's tokens are given as bytes, in the spelling of a byte-level vocabulary.
    const spell = (id: number) =>
      String.fromCharCode(...Array.from(pipeline.bytesOf(id), (byte) => BYTE_SPELLINGS[byte]));
    const tokens = Array.from({ length: size }, (_, id) => spell(id));
    const info = await library.TokenizerInfo.createTokenizerInfo(tokens, "byte_level", false, size, stops);
    state.vocabulary?.compiler.dispose();
    state.grammar?.compiled.dispose();
    const compiler = await library.GrammarCompiler.createGrammarCompiler(info, false);
    info.dispose();
    Object.assign(state, {
      vocabulary: { tokenizer: pipeline, key: sizeAndStops, compiler },
      grammar: undefined,
    });
  }
  const key = JSON.stringify(grammar);
  if (state.grammar?.key !== key) {
    const rules = [grammar.rules];
    for (const [name, schema] of Object.entries(grammar.schemas)) {
      rules.push(await rulesFor(library, name, schema));
    }
    const parsed = await library.Grammar.fromEBNF(rules.join("\n"));
    const compiled = await state.vocabulary!.compiler.compileGrammar(parsed);
    parsed.dispose();
    state.grammar?.compiled.dispose();
    state.grammar = { key, compiled };
  }
  return state.grammar.compiled;
}

/** A matcher at the start of the grammar. It allows the tokens in `stops` once the text is complete. Dispose of it. */
export function startMatcher(
  grammar: Grammar,
  tokenizer: Speller,
  vocabulary: number,
  stops: number[],
): Promise<XgrammarMatcher> {
  async function start(): Promise<XgrammarMatcher> {
    const log: string[] = [];
    const state = loaded ??= { library: await loadXgrammar((line) => log.push(line)), log };
    try {
      const compiled = await compile(state, grammar, tokenizer, vocabulary, stops);
      return await state.library.GrammarMatcher.createGrammarMatcher(compiled);
    } catch (cause) {
      // xgrammar prints why it refuses a schema and then aborts, so the next grammar needs a new instance.
      loaded = undefined;
      const reason = state.log.find((line) => line.startsWith("[FATAL]"))?.replace(
        /^.*?:\d+: (.* is false: )?/,
        "",
      );
      throw new Error(`xgrammar refuses the schema (${reason?.trim() ?? "the console says why"})`, { cause });
    } finally {
      state.log.length = 0;
    }
  }
  const turn = lastCompiled.then(start);
  lastCompiled = turn.catch(() => {});
  return turn;
}
