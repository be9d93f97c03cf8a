/**
 * Every way to cut a token into two others, from left to right. SentencePiece and tiktoken store no merges: they join
 * any two neighbours that make a token, so each such cut is a merge.
 */
export function halves(token: string, ids: ReadonlyMap<string, number>): [left: string, right: string][] {
  const pairs: [string, string][] = [];
  for (let cut = 1; cut < token.length; cut++) {
    const left = token.slice(0, cut);
    if (ids.has(left) && ids.has(token.slice(cut))) pairs.push([left, token.slice(cut)]);
  }
  return pairs;
}
