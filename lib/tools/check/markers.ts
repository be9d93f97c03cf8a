/** Compares the template's markers with the tokenizer's tokens and the model's stop tokens. */
import { lastMarker, MARKER } from "../../core/format/markers.ts";
import type { Prompt, Reply } from "../../core/format/prompt.ts";
import { isContent } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { nearMiss, quote } from "../../core/host/options.ts";
import { encode } from "../../steps/encode.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { QUESTION } from "../../core/format/samples.ts";
import type { Severity } from "../../core/host/diagnostic.ts";
import { lineAt, type TemplateDiagnostic, type Trial } from "./trial.ts";

/** The shape of a control token, `<|name|>`, even with a piece missing. Unlike `<tools>`, it is never meant as text. */
const CONTROL_SHAPE = /<[|｜][^<>\n]{1,60}?[|｜]?>|<[^<>|\s]{1,60}\|>|<\|\w+\|?/g;

const bareName = (marker: string): string => marker.replace(/[<>[\]|｜]/g, "");

function meantToken({ added_tokens }: Tokenizer, marker: string): string | undefined {
  const tokens = added_tokens.map(({ content }) => content).filter((token) => token[0] === marker[0]);
  const name = nearMiss(bareName(marker), tokens.map(bareName));
  return tokens.find((token) => bareName(token) === name);
}

/** The markers in a prompt's framing that the tokenizer cuts into pieces. */
function* splitMarkers(
  tokenizer: Tokenizer,
  prompt: Prompt,
  shape: RegExp,
): Generator<[string, at: { line: number }]> {
  const { offset_mapping } = encode(tokenizer, prompt, { verbose: false });
  const tokens = offset_mapping.map(([start, end]) => ({ start, end }));
  const added = new Set(tokenizer.added_tokens.map(({ content }) => content));
  for (const { 0: marker, index: start } of prompt.text.matchAll(shape)) {
    const end = start! + marker.length;
    if (overlapping(prompt.origins, start!, end).some(isContent)) continue;
    const pieces = overlapping(tokens, start!, end).map((token) =>
      prompt.text.slice(token.start, token.end).trim()
    );
    // `<|channel>thought` or `<|role|>name<|sep|>` is tokens with text between, and no marker of its own.
    if (pieces.length > 1 && !pieces.some((piece) => piece && added.has(piece))) {
      yield [marker, lineAt(prompt, start!)];
    }
  }
}

/** A split marker is surely a mistake if it has the shape of a control token and is also close to a real one. */
function splitSeverity(hasControlShape: boolean, isNearMiss: boolean, usual: Severity): Severity {
  if (hasControlShape && isNearMiss) return "error";
  return hasControlShape || isNearMiss ? usual : "warning";
}

export function checkMarkers(
  { tokenizer, twoTurns, toolRound, servingPrompts, reasonedPrompts, severity }: Trial,
): TemplateDiagnostic[] {
  const findings = new Map<string, TemplateDiagnostic>();
  for (const prompt of [twoTurns, ...servingPrompts, ...reasonedPrompts, toolRound]) {
    if (!prompt) continue;
    const isToolRound = prompt === toolRound;
    for (const shape of [CONTROL_SHAPE, MARKER]) {
      for (const [marker, at] of splitMarkers(tokenizer, prompt, shape)) {
        const meant = meantToken(tokenizer, marker);
        const isControl = shape === CONTROL_SHAPE;
        if (findings.has(marker) || (isToolRound && !isControl && !meant)) continue;
        findings.set(marker, {
          rule: "marker-split",
          severity: splitSeverity(isControl, meant !== undefined, severity),
          at,
          message: `${quote(marker)} is not a token of this model, so it is cut into pieces of plain text.`,
          remedy: meant
            ? `Did you mean ${meant}?`
            : "Use the model's own markers, or add this one to the tokenizer, unless the model was trained on the pieces.",
          ...isToolRound && { data: { only_with: "tools" } },
        });
      }
    }
  }
  return [...findings.values()];
}

/** Where the tokenizer has both `<a>` and `</a>`, each `<a>` must be closed. A serving prompt may end with one open. */
export function checkPairs(
  { tokenizer, twoTurns, toolRound, servingPrompts, reasonedPrompts, severity }: Trial,
): TemplateDiagnostic[] {
  const tokens = tokenizer.added_tokens.map(({ content }) => content);
  const pairs = tokens.filter((token) => token.startsWith("</")).map((
    close,
  ) => [close.replace("/", ""), close])
    .filter(([open]) => tokens.includes(open) && open !== tokenizer.bos_token);
  for (const prompt of [twoTurns, ...reasonedPrompts, ...servingPrompts, toolRound]) {
    // Instructions before the first question may speak of one marker alone.
    const start = prompt?.text.indexOf(QUESTION.content) ?? -1;
    if (!prompt || start < 0) continue;
    for (const [open, close] of pairs) {
      const [opens, closes] = [open, close].map((marker) =>
        prompt.text.slice(start).split(marker).length - 1
      );
      if (opens <= closes + Number(servingPrompts.includes(prompt))) continue;
      return [{
        rule: "marker-unclosed",
        severity,
        at: lineAt(prompt, prompt.text.lastIndexOf(open)),
        message: `${quote(open)} is opened, and no ${quote(close)} closes it.`,
        remedy: `Write ${close} at the end of that part.`,
        ...prompt === toolRound && { data: { only_with: "tools" } },
      }];
    }
  }
  return [];
}

const endingOf = ({ text }: Prompt, { start, end }: Reply): string => text.slice(start, end).trimEnd();

/** The added token that a reply ends with. */
function stopOf({ added_tokens }: Tokenizer, prompt: Prompt, reply: Reply) {
  const ending = endingOf(prompt, reply);
  return added_tokens.find(({ content }) => content.trim() && ending.endsWith(content));
}

function checkListed({ tokenizer }: Trial, prompt: Prompt, reply: Reply, what: string): TemplateDiagnostic[] {
  const { stops, eos_token_id } = tokenizer;
  const stop = stopOf(tokenizer, prompt, reply);
  const listed = stops?.ids.length ? stops : { ids: [eos_token_id], file: "tokenizer_config.json" };
  if (!stop || listed.ids.includes(stop.id)) return [];
  return [{
    rule: "stop-not-listed",
    severity: listed.file === "generation_config.json" && what === "A reply" ? "error" : "warning",
    at: lineAt(prompt, reply.end - 1),
    message:
      `${what} ends with ${quote(stop.content)} (${stop.id}), but ${listed.file} stops generation only at ` +
      `${listed.ids.join(" and ") || "no token"}, so the model would run on.`,
    remedy: `Add ${stop.id} to eos_token_id in generation_config.json.`,
  }];
}

/** If a tool call has no stop token, a model that is trained on it goes on to invent the result. */
function checkCallStop(trial: Trial, stop: string): TemplateDiagnostic[] {
  const { tokenizer, toolRound, severity } = trial;
  const call = toolRound?.replies.find(({ message }) => message === 1);
  if (!toolRound || !call || call.start === call.end) return [];
  const own = stopOf(tokenizer, toolRound, call);
  if (own?.content === stop) return [];
  if (own?.special || call.marked) return checkListed(trial, toolRound, call, "A tool call");
  return [{
    rule: "no-stop-token",
    severity,
    at: lineAt(toolRound, call.end - 1),
    message:
      "A tool call ends with no stop token, so a model that is trained on it goes on to write the result.",
    remedy: `End it as other replies end, with ${stop}.`,
  }];
}

export function checkStopTwice({ tokenizer, twoTurns, severity }: Trial): TemplateDiagnostic[] {
  const stop = twoTurns.replies.length
    ? stopOf(tokenizer, twoTurns, twoTurns.replies[0])?.content
    : undefined;
  const at = stop ? twoTurns.text.indexOf(stop + stop) : -1;
  if (at < 0) return [];
  const message = `A turn ends with ${quote(stop)} twice.`;
  return [{
    rule: "stop-twice",
    severity,
    at: lineAt(twoTurns, at),
    message,
    remedy: "Write it once.",
  }];
}

export function checkStops(trial: Trial): TemplateDiagnostic[] {
  const { tokenizer, format, twoTurns } = trial;
  const [earlier, last] = [twoTurns.replies[0], twoTurns.replies.at(-1)];
  const lastStop = last && stopOf(tokenizer, twoTurns, last);
  // A generation block may be what is wrong, and has a rule of its own.
  if (!last || (last.marked && !lastStop)) return [];
  if (lastStop) {
    const ofCall = checkCallStop(trial, lastStop.content);
    return [
      ...checkListed(trial, twoTurns, last, "A reply"),
      ...ofCall.map((one) => ({ ...one, data: { only_with: "tools" as const } })),
    ];
  }
  const finding = { rule: "no-stop-token", at: lineAt(twoTurns, last.end - 1) };
  const stop = stopOf(tokenizer, twoTurns, earlier);
  if (stop) {
    return [{
      ...finding,
      severity: format.turns.stoppedByNextTurn ? "warning" : trial.severity,
      message: `An earlier reply ends with ${
        quote(stop.content)
      }, but the last has no stop token to be trained on.`,
      remedy: "Write the stop token after the last reply too, or append it to each training row.",
    }];
  }
  const marker = lastMarker(endingOf(twoTurns, last));
  // A format of plain text, with no token between its turns, is stopped by a string.
  const between = twoTurns.text.slice(earlier.start);
  const usesMarkers = Boolean(marker) ||
    tokenizer.added_tokens.some(({ content, special }) => special && between.includes(content));
  return [{
    ...finding,
    severity: usesMarkers ? "error" : trial.severity,
    message: `A reply ends with ${marker ? `${quote(marker)}, which is plain text` : "no stop token"}, ` +
      "so a model that is trained on it never learns to stop.",
    remedy: `End each reply with the model's stop token${
      tokenizer.eos_token ? `, ${tokenizer.eos_token}` : ""
    }.`,
  }];
}

/** `apply_chat_template` adds no BOS token of its own, but `tokenizer(text)` and most servers do. */
export function checkBos({ tokenizer, oneTurn }: Trial): TemplateDiagnostic[] {
  const { input_ids } = encode(tokenizer, oneTurn, { verbose: false });
  const [first] = tokenizer.pipeline.frame.single;
  const added = "ids" in first ? first.ids[0] : undefined;
  const bos = added ?? tokenizer.bos_token_id;
  if (bos === null) return [];
  const [name, at] = [quote(tokenizer.pipeline.token(bos)), lineAt(oneTurn, 0)];
  if (input_ids[0] === bos && input_ids[1] === bos) {
    const message = `The prompt starts with ${name} twice.`;
    return [{ rule: "bos-twice", severity: "error", at, message, remedy: "Write it once." }];
  }
  if (added === undefined) return [];
  if (input_ids[0] === added) {
    const message = `The template writes ${name}, and the tokenizer adds another to any text by default.`;
    const remedy = "Encode rendered text with add_special_tokens=False.";
    return [{ rule: "bos-added-again", severity: "note", at, message, remedy }];
  }
  const message = `The tokenizer starts every text with ${name}, and the template does not. So ` +
    "apply_chat_template gives none, where a server that encodes the rendered text adds one.";
  const remedy = "Start the template with {{ bos_token }}, if the model was trained with it.";
  return [{ rule: "bos-missing", severity: "warning", at, message, remedy }];
}
