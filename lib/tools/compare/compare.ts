/** Our tokens beside another program's, with every difference traced to its place and its cause. */
import { overlapping } from "../../core/format/ranges.ts";
import { type Diff, diff } from "../../explain/diff.ts";
import { joinedTextSettings } from "../read/no-template.ts";
import { unseenInput } from "../../explain/request.ts";
import { buildTrace, type Trace, type TraceOptions } from "../../explain/trace.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { checkValue, isRecord, quote } from "../../core/host/options.ts";
import { sharedLength } from "../../core/host/shared-length.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Cause, diagnose, type Difference, placeOf, toDifference } from "./causes.ts";
import { type ForeignTrace, readTokens } from "./foreign.ts";
import { compareLabels } from "./labels.ts";
import { type ComparedRequest, findRewrites, type RewrittenRequest } from "./rewrites.ts";
import { causeOf, differingSpans, textOf } from "./spans.ts";

export interface Comparison extends Diff {
  /** One for each cause, in the order of the prompt. Those of the labels come last, and do not touch `same`. */
  differences: Difference[];
}

/** A difference, and about where in our text it starts. */
type Located = [at: number, Diagnostic<Cause>];

const CONTEXT = 12;

function contrast(ours: string, theirs: string, at: number): string {
  const [a, b] = [ours, theirs].map((text) => quote(text.slice(Math.max(0, at - CONTEXT), at + 3 * CONTEXT)));
  return `We have ${a}, and they have ${b}.`;
}

export const traceOf = (tokenizer: Tokenizer, { conversation, options }: ComparedRequest): Trace =>
  buildTrace(tokenizer, conversation, options as TraceOptions, joinedTextSettings(tokenizer, options));

/**
 * Our trace after a rewrite. Our template engine cannot print a float as C++ does, so the rewrite may have edited the
 * rendered text. Then that text is encoded again, and each token takes the sources of the one that it replaces.
 */
function retrace(tokenizer: Tokenizer, { request, text }: RewrittenRequest): Trace {
  const traced = traceOf(tokenizer, request);
  if (traced.text === text) return traced;
  const { chunks } = diff(traced, readTokens(tokenizer, text));
  const tokens = chunks.flatMap(({ same, a, b }) =>
    b.map((token, i) => ({ ...a[same ? i : 0] ?? token, ...token, ...same && explanationOf(a[i]) }))
  );
  return { ...traced, text, tokens, input_ids: tokens.map(({ id }) => id) };
}

const explanationOf = ({ sources, trained, reason }: Trace["tokens"][number]) => ({
  sources,
  trained,
  reason,
});

/** We see only a part of the prompt of such a request, so no comparison can call it the same as another. */
export function unseenDifferences(request?: ComparedRequest): Diagnostic<Cause>[] {
  const unseen = request ? unseenInput(request.conversation) : [];
  return unseen.map(({ message, at }) => diagnose("input-on-server", message, at));
}

/** Without the request, no rewrite of it can be tried, and only the tokens are compared. */
export function findDifferences(
  tokenizer: Tokenizer,
  first: Trace,
  theirs: ForeignTrace,
  request?: ComparedRequest,
): Diagnostic<Cause>[] {
  const located = unseenDifferences(request).map((found): Located => [0, found]);
  let ours = first;
  let aligned = diff(ours, theirs);
  const theirText = textOf(tokenizer, theirs.tokens.filter(({ reason }) => reason !== "padding"));
  for (const step of request && !aligned.same ? findRewrites(tokenizer, request, ours.text, theirText) : []) {
    const next = retrace(tokenizer, step);
    const at = sharedLength(ours.text, next.text);
    // What we lack altogether, such as a message that the template dropped, has its place in the new trace.
    const near = [ours, next].flatMap(({ tokens }) => overlapping(tokens, at, at + 1));
    const place = placeOf(near.length ? near : ours.tokens.slice(-1));
    located.push([at, diagnose(step.cause, contrast(ours.text, next.text, at), place)]);
    ours = next;
  }
  if (ours !== first) aligned = diff(ours, theirs);

  const last = (request?.conversation.messages.length ?? 0) - 1;
  const prefill = request?.options.continue_final_message ? `messages[${last}].content` : undefined;
  for (const span of differingSpans(aligned)) {
    const { a, b, before, after } = span;
    const cause = causeOf(span, { tokenizer, ours, theirs, prefill });
    const near = a.length ? a : [before?.a.at(-1) ?? after?.a[0] ?? []].flat();
    const [x, y] = [a, b].map((tokens) => {
      const ids = textOf(tokenizer, a) === textOf(tokenizer, b)
        ? ` as [${tokens.slice(0, 8).map(({ id }) => id)}]`
        : "";
      return tokens.length ? quote(textOf(tokenizer, tokens)) + ids : "nothing";
    });
    located.push([
      near[0]?.start ?? 0,
      diagnose(cause, `We have ${x}, and they have ${y}.`, placeOf(near)),
    ]);
  }

  const inOrder = located.sort(([a], [b]) => a - b).map(([, found]) => found);
  const each = inOrder.filter(({ rule }, i) => inOrder.findIndex((one) => one.rule === rule) === i);
  const hasLabels = theirs.given === "labels" && (first as Partial<ForeignTrace>).given !== "text" &&
    (first as Partial<ForeignTrace>).given !== "ids";
  return hasLabels ? [...each, ...compareLabels(ours, theirs, aligned)] : each;
}

/** Adds the differences to a diff, and its known cause to the first divergence. Either side may be ours. */
export function withDifferences(found: Diff, diagnostics: Diagnostic<Cause>[]): Comparison {
  const { first } = found;
  const differences = diagnostics.map(toDifference);
  if (first && differences.length) {
    if (first.cause === "template" && /^(messages|tools|documents)/.test(diagnostics[0].at?.path ?? "")) {
      first.cause = "input";
    }
    first.explanation += ` The cause: ${differences[0].why}.`;
  }
  if (diagnostics.some(({ rule }) => rule === "input-on-server")) found.same = false;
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
export function compareTokens(
  tokenizer: Tokenizer,
  request: ComparedRequest,
  theirs: ForeignTrace,
): Comparison {
  const has = (field: string) => (value: unknown) => isRecord(value) && field in value;
  checkValue("compareTokens: request", request, {
    accepts: has("conversation"),
    remedy: "what readRequest gives",
  });
  checkValue("compareTokens: theirs", theirs, { accepts: has("given"), remedy: "what readTokens gives" });
  const dated = { ...request, options: { now: new Date(), ...request.options } };
  const ours = traceOf(tokenizer, dated);
  return withDifferences(diff(ours, theirs), findDifferences(tokenizer, ours, theirs, dated));
}
