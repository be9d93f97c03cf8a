/** Syntax colours for Jinja. CodeMirror's package is for HTML, and fails on `{{-` and on multi-line strings. */
import { StreamLanguage } from "@codemirror/language";

const KEYWORD =
  /^((end)?(if|for|set|macro|call|filter|raw|generation)|elif|else|in|is|not|and|or|break|continue)\b/;

interface Mode {
  inside: "text" | "tag" | "comment" | '"' | "'";
}

export const jinja = StreamLanguage.define<Mode>({
  startState: () => ({ inside: "text" }),
  token(stream, mode) {
    function enter(inside: Mode["inside"], style: string): string {
      mode.inside = inside;
      return style;
    }
    switch (mode.inside) {
      case "text":
        if (stream.match(/^\{[{%][-+]?/)) return enter("tag", "punctuation");
        if (stream.match("{#")) return enter("comment", "comment");
        stream.match(/^[^][^{]*/);
        return "string";
      case "comment":
        if (stream.match(/^.*?#\}/)) return enter("text", "comment");
        stream.skipToEnd();
        return "comment";
      case "tag":
        if (stream.match(/^[-+]?[%}]\}/)) return enter("text", "punctuation");
        if (stream.match(/^["']/)) return enter(stream.current() as Mode["inside"], "string");
        if (stream.match(KEYWORD)) return "keyword";
        if (stream.match(/^(\d+|true|false|none)\b/i)) return "number";
        stream.match(/^(\w+|[^])/);
        return null;
      default:
        if (stream.eat(mode.inside)) return enter("tag", "string");
        stream.match(/^(\\.|[^])[^"'\\]*/);
        return "string";
    }
  },
});
