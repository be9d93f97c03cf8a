/** Our tokens beside another program's, with every difference traced to its place and its cause. */
import { overlapping } from "../../core/format/ranges.ts";
import { type Diff, diff } from "../../explain/diff.ts";
import { joinedTextSettings } from "../audit/joined-text.ts";
import { buildTrace, type Trace, type TraceOptions } from "../../explain/trace.ts";
import { checkValue, isRecord, quote } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Difference, difference, placeOf } from "./causes.ts";
import { type ForeignTrace, readTokens } from "./foreign.ts";
import { compareLabels } from "./labels.ts";
import { type Asked, findRewrites, type RewrittenRequest } from "./rewrites.ts";
import { causeOf, stretchesOf, textOf } from "./stretches.ts";

export interface Comparison extends Diff {
  /** One for each cause, in the order of the prompt. Those of the labels come last, and do not touch `same`. */
  differences: Difference[];
}

/** A difference, and about where in our text it starts. */
type Located = [at: number, Difference];

const CONTEXT = 12;

function contrast(ours: string, theirs: string, at: number): string {
  const [a, b] = [ours, theirs].map((text) => quote(text.slice(Math.max(0, at - CONTEXT), at + 3 * CONTEXT)));
  return `We have ${a}, and they have ${b}.`;
}

export const traceOf = (tokenizer: Tokenizer, { conversation, options }: Asked): Trace =>
  buildTrace(tokenizer, conversation, options as TraceOptions, joinedTextSettings(tokenizer, options));

/** Our trace after a rewrite. Where floats print as no number of ours does, the text is read anew, and keeps what sources it can. */
function retrace(tokenizer: Tokenizer, { asked, text }: RewrittenRequest): Trace {
  const traced = traceOf(tokenizer, asked);
  if (traced.text === text) return traced;
  const { chunks } = diff(traced, readTokens(tokenizer, text));
  const tokens = chunks.flatMap(({ same, a, b }) =>
    b.map((token, i) => ({ ...a[same ? i : 0] ?? token, ...token, ...same && keptOf(a[i]) }))
  );
  return { ...traced, text, tokens, input_ids: tokens.map(({ id }) => id) };
}

const keptOf = ({ sources, trained, reason }: Trace["tokens"][number]) => ({ sources, trained, reason });

/** Without the request, no rewrite of it can be tried, and only the tokens are compared. */
export function findDifferences(
  tokenizer: Tokenizer,
  first: Trace,
  theirs: ForeignTrace,
  asked?: Asked,
): Difference[] {
  const located: Located[] = [];
  let ours = first;
  let aligned = diff(ours, theirs);
  const theirText = textOf(tokenizer, theirs.tokens.filter(({ reason }) => reason !== "padding"));
  for (const step of asked && !aligned.same ? findRewrites(tokenizer, asked, ours.text, theirText) : []) {
    const next = retrace(tokenizer, step);
    let at = 0;
    while (at < ours.text.length && ours.text[at] === next.text[at]) at++;
    // What we lack altogether, such as a message that the template dropped, has its place in the new trace.
    const near = [ours, next].flatMap(({ tokens }) => overlapping(tokens, at, at + 1));
    const place = placeOf(near.length ? near : ours.tokens.slice(-1));
    located.push([at, difference(step.cause, place, contrast(ours.text, next.text, at))]);
    ours = next;
  }
  if (ours !== first) aligned = diff(ours, theirs);

  const last = (asked?.conversation.messages.length ?? 0) - 1;
  const prefill = asked?.options.continue_final_message ? `messages[${last}].content` : undefined;
  for (const stretch of stretchesOf(aligned)) {
    const { a, b, before, after } = stretch;
    const cause = causeOf(stretch, { tokenizer, ours, theirs, prefill });
    const near = a.length ? a : [before?.a.at(-1) ?? after?.a[0] ?? []].flat();
    const [x, y] = [a, b].map((tokens) => {
      const ids = textOf(tokenizer, a) === textOf(tokenizer, b)
        ? ` as [${tokens.slice(0, 8).map(({ id }) => id)}]`
        : "";
      return tokens.length ? quote(textOf(tokenizer, tokens)) + ids : "nothing";
    });
    located.push([
      near[0]?.start ?? 0,
      difference(cause, placeOf(near), `We have ${x}, and they have ${y}.`),
    ]);
  }

  const inOrder = located.sort(([a], [b]) => a - b).map(([, found]) => found);
  const each = inOrder.filter(({ cause }, i) => inOrder.findIndex((one) => one.cause === cause) === i);
  const hasLabels = theirs.given === "labels" && (first as Partial<ForeignTrace>).given !== "text" &&
    (first as Partial<ForeignTrace>).given !== "ids";
  return hasLabels ? [...each, ...compareLabels(ours, theirs, aligned)] : each;
}

/** Adds the differences to a diff, and its known cause to the first divergence. Either side may be ours. */
export function withDifferences(found: Diff, differences: Difference[]): Comparison {
  const { first } = found;
  if (first && differences.length) {
    if (first.cause === "template" && /^(messages|tools|documents)/.test(differences[0].place ?? "")) {
      first.cause = "input";
    }
    first.explanation += ` The cause: ${differences[0].why}.`;
  }
  // The same object, since its view finds the templates by it.
  return Object.assign(found, { differences });
}

/**
 * Compares our tokens for a request (from `readRequest`) with another program's (from `readTokens`). The result is
 * `diff`'s, with ours as A, and `differences`: each with its place in our trace, its known cause and a remedy.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, readRequest } from "tokenwalk";
 * import { compareTokens, readTokens } from "tokenwalk/serving";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const request = readRequest(tokenizer, { messages: [{ role: "user", content: "Hi" }] });
 * const theirs = readTokens(tokenizer, "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
 * assert.equal(compareTokens(tokenizer, request, theirs).differences[0].cause, "default-system");
 * ```
 */
export function compareTokens(tokenizer: Tokenizer, request: Asked, theirs: ForeignTrace): Comparison {
  const has = (field: string) => (value: unknown) => isRecord(value) && field in value;
  checkValue("compareTokens: request", request, {
    accepts: has("conversation"),
    remedy: "what readRequest gives",
  });
  checkValue("compareTokens: theirs", theirs, { accepts: has("given"), remedy: "what readTokens gives" });
  const asked = { ...request, options: { now: new Date(), ...request.options } };
  const ours = traceOf(tokenizer, asked);
  return withDifferences(diff(ours, theirs), findDifferences(tokenizer, ours, theirs, asked));
}
