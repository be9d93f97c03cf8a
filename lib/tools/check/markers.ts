/** The template's markers, beside the tokenizer's tokens and the model's stop tokens. */
import { lastMarker, MARKER } from "../../core/format/conventions.ts";
import { profileOf } from "../../core/format/profile.ts";
import type { Prompt, Reply } from "../../core/format/prompt.ts";
import { isContent } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { nearMiss, quote } from "../../core/host/options.ts";
import { encode } from "../../steps/encode.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { lineAt, QUESTION, type TemplateFinding, type Trial } from "./trial.ts";

/** Nobody writes these in prose, where `<tools>` or `[note]` may well be meant as text. Half of one counts too. */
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
): Generator<[string, line: number]> {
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

export function checkMarkers(
  { tokenizer, talk, toolRound, served, reasoned, oddity }: Trial,
): TemplateFinding[] {
  const findings = new Map<string, TemplateFinding>();
  for (const prompt of [talk, ...served, ...reasoned, toolRound]) {
    if (!prompt) continue;
    const isToolRound = prompt === toolRound;
    for (const shape of [CONTROL_SHAPE, MARKER]) {
      for (const [marker, line] of splitMarkers(tokenizer, prompt, shape)) {
        const meant = meantToken(tokenizer, marker);
        const isControl = shape === CONTROL_SHAPE;
        if (findings.has(marker) || (isToolRound && !isControl && !meant)) continue;
        let severity: TemplateFinding["severity"] = meant ? oddity : "warning";
        if (isControl) severity = meant ? "error" : oddity;
        findings.set(marker, {
          rule: "marker-split",
          severity,
          line,
          message: `${quote(marker)} is no token of this model, so it is cut into pieces of plain text.`,
          remedy: meant
            ? `Did you mean ${meant}?`
            : "Use the model's own markers, or add this one to the tokenizer, unless the model was trained on the pieces.",
          ...isToolRound && { only_with: "tools" },
        });
      }
    }
  }
  return [...findings.values()];
}

/** Where the tokenizer has both `<a>` and `</a>`, the turns have as many of each. A served prompt may end inside one. */
export function checkPairs(
  { tokenizer, talk, toolRound, served, reasoned, oddity }: Trial,
): TemplateFinding[] {
  const tokens = tokenizer.added_tokens.map(({ content }) => content);
  const pairs = tokens.filter((token) => token.startsWith("</")).map((
    close,
  ) => [close.replace("/", ""), close])
    .filter(([open]) => tokens.includes(open) && open !== tokenizer.bos_token);
  for (const prompt of [talk, ...reasoned, ...served, toolRound]) {
    // Instructions before the first question may speak of one marker alone.
    const start = prompt?.text.indexOf(QUESTION.content) ?? -1;
    if (!prompt || start < 0) continue;
    for (const [open, close] of pairs) {
      const [opens, closes] = [open, close].map((marker) =>
        prompt.text.slice(start).split(marker).length - 1
      );
      if (opens <= closes + Number(served.includes(prompt))) continue;
      return [{
        rule: "marker-unclosed",
        severity: oddity,
        line: lineAt(prompt, prompt.text.lastIndexOf(open)),
        message: `${quote(open)} is opened, and no ${quote(close)} closes it.`,
        remedy: `Write ${close} at the end of that part.`,
        ...prompt === toolRound && { only_with: "tools" },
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

function checkListed({ tokenizer }: Trial, prompt: Prompt, reply: Reply, what: string): TemplateFinding[] {
  const { stops, eos_token_id } = tokenizer;
  const stop = stopOf(tokenizer, prompt, reply);
  const listed = stops?.ids.length ? stops : { ids: [eos_token_id], file: "tokenizer_config.json" };
  if (!stop || listed.ids.includes(stop.id)) return [];
  return [{
    rule: "stop-not-listed",
    severity: listed.file === "generation_config.json" && what === "A reply" ? "error" : "warning",
    line: lineAt(prompt, reply.end - 1),
    message:
      `${what} ends with ${quote(stop.content)} (${stop.id}), but ${listed.file} stops generation only at ` +
      `${listed.ids.join(" and ") || "no token"}, so the model would run on.`,
    remedy: `Add ${stop.id} to eos_token_id in generation_config.json.`,
  }];
}

/** A call that ends with no control token at all, where other replies do, leaves the model to invent its result. */
function checkCallStop(trial: Trial, stop: string): TemplateFinding[] {
  const { tokenizer, toolRound, oddity } = trial;
  const call = toolRound?.replies.find(({ message }) => message === 1);
  if (!toolRound || !call || call.start === call.end) return [];
  const own = stopOf(tokenizer, toolRound, call);
  if (own?.content === stop) return [];
  if (own?.special || call.marked) return checkListed(trial, toolRound, call, "A tool call");
  return [{
    rule: "no-stop-token",
    severity: oddity,
    line: lineAt(toolRound, call.end - 1),
    message:
      "A tool call ends with no stop token, so a model that is trained on it goes on to write the result.",
    remedy: `End it as other replies end, with ${stop}.`,
  }];
}

export function checkStopTwice({ tokenizer, talk, oddity }: Trial): TemplateFinding[] {
  const stop = talk.replies.length ? stopOf(tokenizer, talk, talk.replies[0])?.content : undefined;
  const at = stop ? talk.text.indexOf(stop + stop) : -1;
  if (at < 0) return [];
  const message = `A turn ends with ${quote(stop)} twice.`;
  return [{
    rule: "stop-twice",
    severity: oddity,
    line: lineAt(talk, at),
    message,
    remedy: "Write it once.",
  }];
}

export function checkStops(trial: Trial): TemplateFinding[] {
  const { tokenizer, talk } = trial;
  const [earlier, last] = [talk.replies[0], talk.replies.at(-1)];
  const lastStop = last && stopOf(tokenizer, talk, last);
  // A generation block may be what is wrong, and has a rule of its own.
  if (!last || (last.marked && !lastStop)) return [];
  if (lastStop) {
    const ofCall = checkCallStop(trial, lastStop.content);
    return [
      ...checkListed(trial, talk, last, "A reply"),
      ...ofCall.map((one) => ({ ...one, only_with: "tools" as const })),
    ];
  }
  const finding = { rule: "no-stop-token", line: lineAt(talk, last.end - 1) };
  const stop = stopOf(tokenizer, talk, earlier);
  if (stop) {
    return [{
      ...finding,
      severity: profileOf(talk).stoppedByNextTurn ? "warning" : trial.oddity,
      message: `An earlier reply ends with ${
        quote(stop.content)
      }, but the last has no stop token to be trained on.`,
      remedy: "Write the stop token after the last reply too, or append it to each training row.",
    }];
  }
  const marker = lastMarker(endingOf(talk, last));
  // A format of plain text, with no token between its turns, is stopped by a string.
  const between = talk.text.slice(earlier.start);
  const usesMarkers = Boolean(marker) ||
    tokenizer.added_tokens.some(({ content, special }) => special && between.includes(content));
  return [{
    ...finding,
    severity: usesMarkers ? "error" : trial.oddity,
    message: `A reply ends with ${marker ? `${quote(marker)}, which is plain text` : "no stop token"}, ` +
      "so a model that is trained on it never learns to stop.",
    remedy: `End each reply with the model's stop token${
      tokenizer.eos_token ? `, ${tokenizer.eos_token}` : ""
    }.`,
  }];
}

/** `apply_chat_template` adds no special token, and `tokenizer(text)` and most servers do. */
export function checkBos({ tokenizer, exchange }: Trial): TemplateFinding[] {
  const { input_ids } = encode(tokenizer, exchange, { verbose: false });
  const [first] = tokenizer.pipeline.frame.single;
  const added = "ids" in first ? first.ids[0] : undefined;
  const bos = added ?? tokenizer.bos_token_id;
  if (bos === null) return [];
  const [name, line] = [quote(tokenizer.pipeline.token(bos)), lineAt(exchange, 0)];
  if (input_ids[0] === bos && input_ids[1] === bos) {
    const message = `The prompt starts with ${name} twice.`;
    return [{ rule: "bos-twice", severity: "error", line, message, remedy: "Write it once." }];
  }
  if (added === undefined) return [];
  if (input_ids[0] === added) {
    const message = `The template writes ${name}, and the tokenizer adds another to any text by default.`;
    const remedy = "Encode rendered text with add_special_tokens=False.";
    return [{ rule: "bos-added-again", severity: "note", line, message, remedy }];
  }
  const message = `The tokenizer starts every text with ${name}, and the template does not. So ` +
    "apply_chat_template gives none, where a server that encodes the rendered text adds one.";
  const remedy = "Start the template with {{ bos_token }}, if the model was trained with it.";
  return [{ rule: "bos-missing", severity: "warning", line, message, remedy }];
}
