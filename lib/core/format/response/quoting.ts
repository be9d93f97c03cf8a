/** Tells a call or a marker that the model only shows, as in a code block, from one that it means. */
import { MARKER } from "../markers.ts";

const FENCE = /^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}|~{3,})(.*)$/;
/** Text inside these tags is code, or is reasoning that the template does not know of. */
const QUOTING_TAG = /<(\/?)(code|pre|blockquote|(?:\w+:)?think(?:ing)?|thought|reasoning)(?: [^<>]*)?>/g;

/** What stands after the last fenced block, or nothing if the text ends inside one. */
function afterFences(text: string): string | undefined {
  let open = "";
  let lines: string[] = [];
  for (const line of text.split(/\r?\n/)) {
    const [, fence, rest] = FENCE.exec(line) ?? [];
    if (open) {
      if (fence?.startsWith(open) && !rest.trim()) open = "";
    } else if (fence && !rest.includes(fence)) [open, lines] = [fence, []];
    else lines.push(line);
  }
  return open ? undefined : lines.join("\n");
}

/** Inline code ends at the next run of as many backticks. A run that nothing closes quotes the rest of its line. */
function isInInlineCode(before: string, after: string): boolean {
  let open: { run: string; at: number } | undefined;
  for (const { 0: run, index = 0 } of before.matchAll(/`+|\n[ \t]*\n/g)) {
    // A blank line ends inline code, but models also open a fenced block in the middle of a line.
    if (run === open?.run || (run[0] === "\n" && (open?.run.length ?? 0) < 3)) open = undefined;
    else if (run[0] === "`") open ??= { run, at: index };
  }
  return Boolean(open && (after.includes(open.run) || !before.includes("\n", open.at)));
}

function isInTag(before: string): boolean {
  const open = new Set<string>();
  for (const [, slash, name] of before.replace(/`[^`\n]*`/g, "").matchAll(QUOTING_TAG)) {
    if (slash) open.delete(name);
    else open.add(name);
  }
  return open.size > 0;
}

const lastLine = (text: string): string => text.slice(text.lastIndexOf("\n") + 1);
const hasWords = (text: string): boolean => /\p{L}/u.test(text.replace(MARKER, ""));

/** Whether the text between `before` and `after` has quotation marks or backticks directly around it. */
export function isInQuotes(before: string, after: string): boolean {
  return /[`"'“‘「]/.test(before.slice(-1)) && /^[`"'”’」]/.test(after);
}

/** Whether a sentence runs through the text between `before` and `after`, on one line. */
export function isInSentence(before: string, after: string): boolean {
  const start = lastLine(before).trimEnd();
  return hasWords(start) && !/[.!?。！？]/.test(start.slice(-1)) && hasWords(after.split("\n", 1)[0]);
}

/** `before` and `after` are the content on either side of a call. */
export function isQuoted(before: string, after: string): boolean {
  const prose = afterFences(before);
  if (prose === undefined) return true;
  const line = lastLine(prose);
  const isIndentedBlock = /^( {4}|\t)\s*$/.test(line) && prose.endsWith(`\n\n${line}`) && prose.trim() !== "";
  return isIndentedBlock || /^ {0,3}> /.test(line) || isInInlineCode(prose, after) || isInTag(prose) ||
    isInQuotes(before, after) || isInSentence(before, after);
}
