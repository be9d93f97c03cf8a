/** Two prompts side by side, around the places where they differ. */
import type { Diff } from "../explain/diff.ts";
import type { TracedToken } from "../explain/trace.ts";
import { caption, chipsHtml } from "./chips.ts";
import { tracedChips } from "./strip.ts";
import { table } from "./table.ts";
import { oneLine, visible } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

/** How many agreeing tokens are shown on each side of a difference. */
const CONTEXT = 5;

const ends = (tokens: TracedToken[]): TracedToken[][] =>
  tokens.length > CONTEXT * 2 + 2 ? [tokens.slice(0, CONTEXT), tokens.slice(-CONTEXT)] : [tokens];

function verdict({ first, is_prefix }: Diff): string {
  if (!first) return "The two prompts have the same tokens.";
  const cache = is_prefix ? "A is a prefix of B, so its KV cache serves B." : "A is not a prefix of B.";
  return oneLine(`Prompts A and B agree for ${first.index} tokens. ${first.explanation} ${cache}`);
}

export function diffView(diff: Diff): View {
  const spelt = (tokens: TracedToken[]) => tokens.map(({ text, id }) => `${visible(text)}(${id})`).join(" ");
  const lines = diff.chunks.flatMap(({ same, a, b }) =>
    same
      ? [`  = ${ends(a).map(spelt).join(" … ")}`]
      : [a.length && `A - ${spelt(a)}`, b.length && `B + ${spelt(b)}`]
  );
  const cell = (html: string, span = 1) =>
    `<td colspan="${span}" style="text-align:left;vertical-align:top">${html}</td>`;
  const strip = (tokens: TracedToken[], tint: string) =>
    tokens.length ? chipsHtml(tracedChips(tokens).map((chip) => ({ ...chip, tint }))) : caption("(nothing)");
  const agreeing = (tokens: TracedToken[]) =>
    ends(tokens).map((part) => strip(part, TINT.grey)).join(
      caption(`… ${tokens.length - CONTEXT * 2} more …`),
    );
  const rows = () =>
    diff.chunks.map(({ same, a, b }) =>
      same
        ? `<tr>${cell("both")}${cell(agreeing(a), 2)}</tr>`
        : `<tr>${cell("<b>differ</b>")}${cell(caption("A") + strip(a, TINT.red))}${
          cell(caption("B") + strip(b, TINT.green))
        }</tr>`
    );
  return makeView({
    table: () =>
      table(diff.chunks.flatMap(({ same, a, b }) =>
        Object.entries(same ? { both: a } : { a, b })
          .flatMap(([side, tokens]) => tokens.map(({ id, text }) => ({ side, id, text })))
      )),
    text: () => [verdict(diff), ...lines.filter(Boolean)].join("\n"),
    html: () => `${caption(verdict(diff))}<table><tbody>${rows().join("")}</tbody></table>`,
  });
}
