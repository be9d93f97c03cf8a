/** Added tokens, such as `<|im_end|>`, are found in the text before the model sees it, whoever typed them. */
import type { AddedToken } from "./definition.ts";
import { WORD_CHARACTERS } from "./pretokenize.ts";
import { emit, shift, type Stage } from "./stage.ts";

interface Trie {
  token?: AddedToken;
  next?: Map<number, Trie>;
}

const SPACE = /\p{White_Space}/u;
const AFTER_WORD = new RegExp(`(?<=[${WORD_CHARACTERS}])`, "uy");
const BEFORE_WORD = new RegExp(`[${WORD_CHARACTERS}]`, "uy");

/** Finds each token by its spelling: the leftmost match wins, and of those the longest. */
export function findingAdded(tokens: AddedToken[], spell: (token: AddedToken) => string): Stage {
  const root: Trie = {};
  for (const token of tokens) {
    const spelling = spell(token);
    let node = root;
    for (let i = 0; i < spelling.length; i++) {
      const unit = spelling.charCodeAt(i);
      node.next ??= new Map();
      if (!node.next.has(unit)) node.next.set(unit, {});
      node = node.next.get(unit)!;
    }
    node.token ??= token;
  }
  if (!root.next) return (next) => next;
  const escaped = Array.from(root.next.keys(), (unit) => `\\u${unit.toString(16).padStart(4, "0")}`);
  const opener = new RegExp(`[${escaped.join("")}]`, "g");

  return (next) => (whole, from, to, first, out) => {
    if (out.added === "none") return next(whole, from, to, first, out);
    const text = whole.slice(from, to);
    const count = out.ids.length;
    let done = 0;
    for (let at = 0; test(opener, text, at);) {
      let start = opener.lastIndex - 1;
      let token: AddedToken | undefined;
      at = start + 1;
      for (let i = start, node: Trie | undefined = root; node && i < text.length;) {
        node = node.next?.get(text.charCodeAt(i++));
        if (!node?.token) continue;
        token = node.token;
        at = i;
      }
      if (!token || (token.special && out.added === "ordinary")) continue;
      if (token.single_word && (test(AFTER_WORD, text, start) || test(BEFORE_WORD, text, at))) continue;
      let end = at;
      while (token.lstrip && start > done && SPACE.test(text[start - 1])) start--;
      while (token.rstrip && end < text.length && SPACE.test(text[end])) end++;
      if (done < start) next(text, done, start, first && done === 0, out);
      emit(out, token.id, start, end);
      done = end;
    }
    if (done < text.length) next(text, done, text.length, first && done === 0, out);
    shift(out, count, from);
  };
}

function test(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}
