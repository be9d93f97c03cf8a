/** As much of @mlc-ai/web-xgrammar as we use. `loadXgrammar` in packages.ts loads it. */

interface Handle {
  dispose(): void;
}

export interface XgrammarMatcher extends Handle {
  acceptToken(id: number): boolean;
  _acceptString(text: string): boolean;
  /** One bit for each token, which is set if the token may come next. */
  getNextTokenBitmask(): Promise<Int32Array>;
}

export interface Xgrammar {
  Grammar: {
    fromEBNF(rules: string): Promise<Handle>;
    fromJSONSchema(
      schema: string,
      anyWhitespace: boolean,
      indent: number,
      separators: string[],
    ): Promise<Handle>;
  };
  TokenizerInfo: {
    createTokenizerInfo(
      tokens: string[],
      spelling: string,
      addsSpace: boolean,
      size: number,
      stops: number[],
    ): Promise<Handle>;
  };
  GrammarCompiler: {
    createGrammarCompiler(
      vocabulary: Handle,
      caches: boolean,
    ): Promise<Handle & { compileGrammar(grammar: Handle): Promise<Handle> }>;
  };
  GrammarMatcher: { createGrammarMatcher(compiled: Handle): Promise<XgrammarMatcher> };
}
