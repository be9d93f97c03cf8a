/** SentencePiece's own normalizer (`Precompiled`): a table of replacements, stored as a double-array trie. */
import { after, type Rewrite, sourcesByMatch } from "./stage.ts";
import { toBytes, toText } from "./utf8.ts";

/** An approximate grapheme cluster. That is enough, since only clusters under 6 bytes are looked up whole. */
const CLUSTER =
  /\r\n|(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|[^][\p{Grapheme_Extend}\p{Mc}\p{Emoji_Modifier}\u200d\u0e33\u0eb3]*/gu;

/** The data is the trie's size in bytes, the trie, and then the replacements, each ended by a zero. */
export function charsmap(base64: string): Rewrite {
  const data = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  const view = new DataView(data.buffer);
  const replacements = data.subarray(4 + view.getUint32(0, true));
  const unit = (node: number) => view.getInt32(4 + 4 * node, true);
  const children = (node: number) => node ^ ((unit(node) >>> 10) << ((unit(node) & 0x200) >> 6));

  /** The replacement for the shortest prefix of `text` that has one. */
  function find(text: string): string | undefined {
    let node = 0;
    for (const byte of toBytes(text)) {
      node = children(node) ^ byte;
      if (byte === 0 || (unit(node) & 0x800000ff) !== byte) return undefined;
      if (unit(node) & 0x100) {
        const at = unit(children(node)) & 0x7fffffff;
        return toText(replacements, at, replacements.indexOf(0, at));
      }
    }
  }

  /** The parts of a cluster that are replaced one by one, each with its replacement. */
  function parts(cluster: string): [old: string, replacement: string][] {
    const whole = toBytes(cluster).length < 6 ? find(cluster) : undefined;
    return whole !== undefined
      ? [[cluster, whole]]
      : Array.from(cluster, (char) => [char, find(char) ?? char]);
  }

  function trace(cluster: string): number[] {
    const sources: number[] = [];
    let start = 0;
    for (const [old, replacement] of parts(cluster)) {
      let at = 0;
      for (const char of replacement) {
        for (let i = 0; i < char.length; i++) sources.push(start + at);
        if (after(old, at) < old.length) at = after(old, at);
      }
      start += old.length;
    }
    return sources;
  }

  return {
    apply: (text) => text.replace(CLUSTER, (cluster) => parts(cluster).map((part) => part[1]).join("")),
    sources: (text) => sourcesByMatch(text, CLUSTER, trace),
  };
}
