/** Where a trainer's labels differ from ours, on the tokens that both sides have. */
import type { Diff } from "../../explain/diff.ts";
import type { Trace, TracedToken } from "../../explain/trace.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { quote } from "../../core/host/options.ts";
import { IGNORED } from "../../steps/mask.ts";
import { type Cause, diagnose, placeOf } from "./causes.ts";

function causeOf(ours: TracedToken, next: TracedToken | undefined, followsTrained: boolean): Cause {
  if (ours.trained) {
    const isStop = ours.reason === "end of turn" || (ours.special && !next?.trained);
    return isStop && followsTrained ? "stop-masked" : "reply-masked";
  }
  if (ours.reason === "input") return "prompt-trained";
  return ours.reason === "left out" || ours.reason === "earlier reply"
    ? "left-out-trained"
    : "framing-trained";
}

/** `ours` is side A of the diff. */
export function compareLabels(ours: Trace, theirs: Trace, { chunks }: Diff): Diagnostic<Cause>[] {
  const { input_ids, labels } = theirs;
  const wrong = labels.findIndex((label, i) => label !== IGNORED && label !== input_ids[i]);
  if (wrong >= 0) {
    const isShifted = labels.slice(0, -1).every((label, i) =>
      label === IGNORED || label === input_ids[i + 1]
    );
    const detail = `Token ${wrong} is ${input_ids[wrong]}, and its label is ${labels[wrong]}.`;
    return [diagnose(isShifted ? "labels-shifted" : "labels-differ", detail)];
  }
  const trained = ours.tokens.filter((token) => token.trained);
  if (trained.length && labels.every((label) => label === IGNORED)) {
    return [diagnose("nothing-trained", "Every label is -100.", placeOf(trained))];
  }

  const groups = new Map<Cause, TracedToken[]>();
  function add(cause: Cause, token: TracedToken): void {
    if (!groups.has(cause)) groups.set(cause, []);
    groups.get(cause)!.push(token);
  }
  for (const { a, b } of chunks.filter(({ same }) => same)) {
    a.forEach((token, i) => {
      if (token.trained !== b[i].trained) add(causeOf(token, a[i + 1], b[i - 1]?.trained ?? true), token);
    });
  }
  for (const token of theirs.tokens) {
    if (token.trained && token.reason === "padding") add("padding-trained", token);
  }
  if (groups.has("prompt-trained") || groups.has("left-out-trained")) groups.delete("framing-trained");
  return [...groups].map(([cause, tokens]) => {
    const verb = cause === "stop-masked" || cause === "reply-masked" ? "mask" : "train";
    const count = tokens.length === 1 ? "1 such token:" : `${tokens.length} such tokens, starting with`;
    return diagnose(cause, `They ${verb} ${count} ${quote(tokens[0].text)}.`, placeOf(tokens));
  });
}
