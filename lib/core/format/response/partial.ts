/** JavaScript's regular expressions cannot say that a text ends inside a match. A stream has to know that. */

export const END = "(?![^])";

const TOKEN =
  /\[(?:\\.|[^\]\\])*\]|\\[pPu]\{\w+\}|\\u\w{4}|\\x\w\w|\\k<\w+>|\\.|\(\?(?:<?[=!]|:|<\w+>)|\{\d+,?\d*\}|./gsu;
const OPERATOR = /^(?:[|*+?]|\{\d.*)$/;

/**
 * Rewrites an expression so that each of its parts may also match the end of the text. `abc` then matches `ab` at the
 * end. A match that stops before the end is a match of the original, and no further text can change it.
 */
export function partialOf(source: string): string {
  const tokens = source.match(TOKEN) ?? [];
  let at = 0;

  /** Reads up to the bracket that closes the present group. */
  function group(isCopy: boolean): string {
    let written = "";
    while (at < tokens.length) {
      const token = tokens[at++];
      if (token === ")") break;
      written += part(token, isCopy);
    }
    return written;
  }

  function part(token: string, isCopy: boolean): string {
    if (OPERATOR.test(token)) return token;
    // What a back reference stands for is not known here, so any last word may be its start.
    if (/^\\[k1-9]/.test(token)) return `(?:${token}|\\S*${END})`;
    if (!token.startsWith("(")) return `(?:${token}|${END})`;
    if (!/[=!]$/.test(token)) return `${isCopy ? "(?:" : token}${group(isCopy)})`;
    const start = at - 1;
    const inner = group(true);
    const original = tokens.slice(start, at).join("");
    // A lookahead of one character, such as Python's `\Z`, is decided as soon as that character is there.
    const isOneCharacter = at - start === 3 && !/^\\[k1-9]/.test(tokens[start + 1]);
    if (token.includes("<") || isOneCharacter) return `(?:${original}|${END})`;
    // A lookahead that reaches the end is undecided, so the match is made to reach the end too.
    return `(?:(?=(?:${inner})${END})[^]*|${original})`;
  }

  return group(false);
}
