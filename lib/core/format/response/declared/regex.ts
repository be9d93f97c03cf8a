/** A response_template's patterns are Python's. There `\w` and `\d` know all of Unicode, and any sign may be escaped. */
import { quote } from "../../../host/options.ts";
import { SPACE } from "../../../jinja/python/strings.ts";

const WORD = "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\u200c\\u200d";
const BLANK = SPACE.replace("\\x1c-", "");
const IN_SET: Record<string, string> = { "\\w": WORD, "\\d": "\\p{Nd}", "\\D": "\\P{Nd}", "\\s": BLANK };
const OUTSIDE: Record<string, string> = {
  "\\w": `[${WORD}]`,
  "\\W": `[^${WORD}]`,
  "\\d": "\\p{Nd}",
  "\\D": "\\P{Nd}",
  "\\s": `[${BLANK}]`,
  "\\S": `[^${BLANK}]`,
  "\\b": `(?:(?<=[${WORD}])(?![${WORD}])|(?<![${WORD}])(?=[${WORD}]))`,
  "\\A": "(?<![^])",
  "\\Z": "(?![^])",
  "\\z": "(?![^])",
  "(?P<": "(?<",
  "{": "\\{",
  "}": "\\}",
  "]": "\\]",
};
const TOKEN = /\[\^?\]?(?:\\.|[^\]\\])*\]|\\[pP]\{\w+\}|\\.|\(\?P<|\(\?P=\w+\)|\{(?:\d+,?\d*|,\d+)\}|./gsu;

const escaped = (token: string) =>
  /^\\[^a-zA-Z\d]$/u.test(token) ? `\\u{${token.codePointAt(1)!.toString(16)}}` : token;

function translate(token: string, multiline: boolean): string {
  if (token === "$" && !multiline) return "(?=\\n?$)";
  if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
  if (token.startsWith("{,")) return `{0${token.slice(1)}`;
  // A set of a class and its opposite is any character, which JavaScript's own classes say as well.
  if (token === "[\\s\\S]" || token === "[\\S\\s]") return "[^]";
  if (!token.startsWith("[")) return OUTSIDE[token] ?? escaped(token);
  return token.replace(/^(\[\^?)\]/, "$1\\]").replace(/(\\[wds])-/g, "$1\\-")
    .replace(/\\./gsu, (one) => IN_SET[one] ?? escaped(one));
}

/** A global expression in which `.` matches a newline too. */
export function pythonRegex(place: string, pattern: string): RegExp {
  const [inline = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(inline.length).replace(
    TOKEN,
    (token) => translate(token, flags.includes("m")),
  );
  try {
    return new RegExp(source, `gsu${flags.replace("s", "")}`);
  } catch (cause) {
    throw new TypeError(
      `${place} is ${
        quote(pattern)
      }. Use a regular expression without recursion, atomic groups or possessive repeats.`,
      { cause },
    );
  }
}
