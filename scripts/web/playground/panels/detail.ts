/** What is said of the selected token. It quotes the token's sources, since on a phone the editors are out of sight. */
import type { TokenOrigin, TracedToken } from "../../../../lib/mod.ts";
import { printable } from "../../../../lib/core/host/mod.ts";
import { visible } from "../../../../lib/view/text.ts";
import { reasonNote } from "../../../../lib/view/traced.ts";
import { byId, element } from "../dom.ts";
import type { Span } from "../editors/editor.ts";
import type { Place } from "../editors/places.ts";

const HINT =
  "Select a token to light up its message and its template line, or put the cursor in an editor to " +
  "light up its tokens. The arrow keys move too. · is a space, ↵ a newline, ◆ special, and ✓ trained.";

/** A source, with its place in what was typed, and with its line of the template and its place in that line. */
export interface Source {
  origin: TokenOrigin;
  place?: Place;
  line: string;
  inLine: Span;
}

function excerpt(text: string, { from, to }: Span, before: number, after: number): HTMLElement {
  const [start, end] = [Math.max(0, from - before), to + after];
  const part = (a: number, b: number) =>
    printable(text.slice(a, b).replace(/^\p{Cs}|\p{Cs}$/gu, "")).replaceAll("\n", "↵");
  const mark = from < to ? element("mark", "lit-text", part(from, to)) : "";
  return element(
    "code",
    "",
    start ? "…" : "",
    part(start, from).trimStart(),
    mark,
    part(to, end),
    end < text.length ? "…" : "",
  );
}

function sourceLines(
  { origin: { path, from, to, line: number }, place, line, inLine }: Source,
): HTMLElement[] {
  const code = excerpt(line, inLine, path === null ? 20 : 4, path === null ? 20 : 64);
  const written = element(
    "div",
    "",
    `${path === null ? "From" : "Written by"} template line ${number}: `,
    code,
  );
  if (path === null) return [written];
  const quoted = place?.characters ? [" ", excerpt(place.field.string!.value, place.characters, 16, 16)] : [];
  return [element("div", "", `From ${printable(path)} [${from}:${to}]`, ...quoted), written];
}

export function drawDetail(text: string, position: number, run: TracedToken[], sources: Source[]): void {
  const tokens = run.map(({ id, spelling }, i) =>
    `token ${position + i}, ID ${id}, spelt ${visible(spelling)}`
  );
  const reasons = new Set(run.map(({ reason }) => reasonNote(reason)));
  // Tokens that share a character share their sources too.
  const lines = new Map(sources.flatMap(sourceLines).map((line) => [line.textContent, line]));
  byId("detail").replaceChildren(
    element("div", "", element("b", "", visible(text)), `  ${tokens.join("; ")}`),
    ...lines.values(),
    element("div", "", [...reasons].join("\n")),
  );
}

export const drawHint = (): void => byId("detail").replaceChildren(element("span", "quiet hint", HINT));
