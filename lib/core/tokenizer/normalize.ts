/** Normalizers: changes to the text before it is split. They are why decoding need not restore the input. */
import { charsmap } from "./charsmap.ts";
import { build, type Part } from "./definition.ts";
import { compile, prepending, replacing, type Rewrite, sourcesByMatch } from "./stage.ts";
import { toBytes } from "./utf8.ts";
import { BYTE_SPELLINGS } from "./vocabulary.ts";

const removing = (pattern: RegExp) => replacing(pattern, () => "");

/** One character at a time, so that a final Σ becomes σ, as in the Rust tokenizer. */
const LOWERCASE = replacing(/\p{Changes_When_Lowercased}/gu, (char) => char.toLowerCase());

const HAN =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

export const SPELL_BYTES: Rewrite = replacing(
  /[^!-~]/gu,
  (char) => String.fromCharCode(...Array.from(toBytes(char), (byte) => BYTE_SPELLINGS[byte])),
);

const NORMALIZERS: Record<string, (part: Part) => (Rewrite | false)[]> = {
  NFC: () => [unicodeForm("NFC", "NFD")],
  NFD: () => [unicodeForm("NFD", "NFD")],
  NFKC: () => [unicodeForm("NFKC", "NFKD")],
  NFKD: () => [unicodeForm("NFKD", "NFKD")],
  Lowercase: () => [LOWERCASE],
  StripAccents: () => [removing(/\p{M}/gu)],
  Prepend: ({ prepend }) => [prepending(prepend)],
  Replace: ({ pattern, content }) => [replacing(compile(pattern), () => content)],
  ByteLevel: () => [SPELL_BYTES],
  Strip: ({ strip_left, strip_right }) => [
    strip_left && removing(/^\p{White_Space}+/gu),
    strip_right && removing(/(?<!\p{White_Space})\p{White_Space}+$/gu),
  ],
  BertNormalizer: ({ clean_text, handle_chinese_chars, lowercase, strip_accents }) => [
    clean_text && removing(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu),
    clean_text && replacing(/[^\P{White_Space} ]/gu, () => " "),
    handle_chinese_chars && replacing(HAN, (char) => ` ${char} `),
    ...(strip_accents ?? lowercase) ? [unicodeForm("NFD", "NFD"), removing(/\p{Mn}/gu)] : [],
    lowercase && LOWERCASE,
  ],
  Precompiled: ({ precompiled_charsmap: table }) => [!!table && charsmap(table)],
};

export function normalizer(part: Part): Rewrite[] {
  return build("normalizer", NORMALIZERS, part).filter((rewrite): rewrite is Rewrite => !!rewrite);
}

/**
 * A Unicode normal form. Offsets follow the Rust tokenizer: a composed character comes from the first of its
 * parts, so `e` + `◌́` gives an `é` that covers only the `e`.
 */
function unicodeForm(form: string, decomposed: string): Rewrite {
  function apply(text: string): string {
    if (!/[\u0080-\uffff]/.test(text)) return text;
    return (text.length > 4096 ? sortMarks(text, decomposed) : text).normalize(form);
  }
  function trace(run: string): number[] {
    const normal = apply(run);
    if (normal === run) return Array.from({ length: run.length }, (_, at) => at);
    // Each input character belongs to the output character that takes the first part of its decomposition.
    const opens = new Map<string, boolean[]>();
    const starts: number[] = [];
    let at = 0;
    for (const char of run) {
      [...char.normalize(decomposed)].forEach((part, i) => {
        if (!opens.has(part)) opens.set(part, []);
        opens.get(part)!.push(i === 0);
      });
      starts.push(at);
      at += char.length;
    }
    for (const queue of opens.values()) queue.reverse();
    const sources: number[] = [];
    let used = 0;
    for (const char of normal) {
      const uses = [...char.normalize(decomposed)].filter((part) => opens.get(part)!.pop()).length;
      const source = starts[uses > 0 ? used : used - 1] ?? -1;
      for (let i = 0; i < char.length; i++) sources.push(source);
      used += uses;
    }
    return sources;
  }
  return { apply, sources: (text) => sourcesByMatch(text, /[ -~]?[^ -~]+/g, trace) };
}

/** `normalize` puts combining marks in order by insertion, which takes minutes on a very long run. This sorts first. */
function sortMarks(text: string, decomposed: string): string {
  const swaps = (a: string, b: string) => (a + b).normalize("NFD") !== a + b;
  return text.replace(/[\p{M}\uff9e\uff9f]{64,}/gu, (run) => {
    const marks = Array.from(run, (mark) => mark.normalize(decomposed)).join("");
    // U+0334 sorts before every other mark that moves at all, and U+0345 after.
    const moving = [...new Set(marks)].filter((mark) => swaps(mark, "\u0334") || swaps("\u0345", mark));
    const ranks = new Map(moving.map((a) => [a, moving.filter((b) => swaps(a, b)).length]));
    const sort = (part: string) => [...part].sort((a, b) => ranks.get(a)! - ranks.get(b)!).join("");
    return marks.replace(new RegExp(`[${moving.join("")}]{2,}`, "gu"), sort);
  });
}
