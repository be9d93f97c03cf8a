/** Markers that the data holds, although they are the template's to write. */
import { MARKER } from "../../../core/format/markers.ts";
import { templateFormat } from "../../../core/format/template-format.ts";
import { type Origin, valueOf } from "../../../core/format/prompt.ts";
import { overlapping, type Range } from "../../../core/format/ranges.ts";
import { quote } from "../../../core/host/options.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { rangeOf, type Sample } from "../sample.ts";

/** How the common families open a turn. Data is often rendered for one model, and then used for another. */
export const TURN_HEADER =
  /<\|im_start\|>(system|user|assistant)\s|<\|start_header_id\|>\w+<\|end_header_id\|>|<start_of_turn>(user|model)\s|<[|｜](system|user|assistant)[|｜]>|\[INST\]/i;
/** What may stand before a rendered text's first header: a BOS or the like. */
const BEFORE_HEADER = new RegExp(`^\\s*((${MARKER.source})\\s*){0,2}$`);

/** The input from which a part of this span was copied. */
function inputAt({ prompt }: Sample, { start, end }: Range): Origin | undefined {
  return overlapping(prompt.origins, start, end).find(({ keys }) => keys.length > 1);
}

/** A message that starts or ends with a turn header has been rendered. One in the middle may be a quotation. */
function findHeader(sample: Sample): RowDiagnostic | undefined {
  const { text, typed, prompt } = sample;
  const ownHeader = typed.length ? templateFormat(prompt).turns.header.trim() : "";
  let quoted: RowDiagnostic | undefined;
  for (const origin of prompt.origins) {
    const { start, end, from, path } = origin;
    if (origin.message < 0 || origin.keys.at(-1) === "role") continue;
    const written = text.slice(start, end);
    if (!written.includes("<") && !written.includes("[")) continue;
    const header = TURN_HEADER.exec(written)?.[0] ??
      (ownHeader.search(MARKER) === 0 && written.includes(ownHeader) ? ownHeader : "");
    if (!header) continue;
    const value = String(valueOf(prompt, origin));
    const offset = written.indexOf(header);
    const at = { start: start + offset, end: start + offset + header.length };
    const found = `${path} holds the turn header ${quote(header)}`;
    if (
      BEFORE_HEADER.test(value.slice(0, from + offset)) || (ownHeader && value.trimEnd().endsWith(ownHeader))
    ) {
      return diagnose("already-templated", `${found}, so it has been through a template before.`, at);
    }
    if (!typed.length) quoted ??= diagnose("marker-in-content", `${found}, from some template.`, at);
  }
  return quoted;
}

function findDoubleBos(sample: Sample): RowDiagnostic | undefined {
  const { ids, text, typed, prompt, job } = sample;
  if (ids[0] === ids[1] && job.tokenizer.pipeline.added.get(ids[0])?.special) {
    const message = `The prompt starts with ${quote(text.slice(0, sample.offsets[0][1]))} twice.`;
    return diagnose("double-bos", message, rangeOf(sample, 1));
  }
  const bos = String(prompt.variables.bos_token ?? "");
  if (job.sanitize || !bos || !text.startsWith(bos)) return;
  for (const [start, end] of typed) {
    const input = inputAt(sample, { start, end });
    if (!start || !text.startsWith(bos, start) || !input) continue;
    if (!String(valueOf(prompt, input)).trimStart().startsWith(bos)) continue;
    const message = `${input.path} starts with ${quote(bos)}, which the template has already written.`;
    return diagnose("double-bos", message, { start, end });
  }
}

/** Some datasets give a tool's result as a user's message, inside the tags that the template would write. */
const isWrapped = (text: string): boolean =>
  /^\s*<\w+>/.test(text) && /<\/\w+>$/.test(text.trimEnd().slice(-40));

/** Replies hold `<think>`, and tool instructions `<tool_call>`, by design. A user's message should hold neither. */
function findControlToken(sample: Sample, from = 0): RowDiagnostic | undefined {
  const { messages, text, job: { tokenizer: { pipeline } } } = sample;
  let marker: RowDiagnostic | undefined;
  for (const [start, end] of sample.typed) {
    if (start < from) continue;
    const [token, input] = [text.slice(start, end), inputAt(sample, { start, end })];
    const id = pipeline.id(token)!;
    const place = input?.path ?? "A variable";
    const message = `${place} holds ${quote(token)}, which becomes the control token ${id}.`;
    if (pipeline.added.get(id)?.special) return diagnose("control-token", message, { start, end });
    const holder = messages[input?.message ?? -1];
    if (holder?.role === "user" && !isWrapped(String(holder.content))) {
      marker ??= diagnose("marker-in-content", message, { start, end });
    }
  }
  return marker;
}

/** One cause gives one finding: a templated text is full of control tokens, and may well start with BOS. */
export function checkMarkers(sample: Sample): RowDiagnostic[] {
  const [header, bos] = [findHeader(sample), findDoubleBos(sample)];
  if (header?.rule === "already-templated") {
    return bos && sample.ids[0] === sample.ids[1] ? [header, bos] : [header];
  }
  const control = sample.job.sanitize ? undefined : findControlToken(sample, bos?.at?.end);
  return [bos, control, header].filter((one) => one !== undefined);
}

/** Rendering to text, and tokenizing that with the defaults, is the usual way to a second BOS. */
export function checkAddedBos(sample: Sample): RowDiagnostic[] {
  const [first] = sample.job.tokenizer.pipeline.frame.single;
  if (!("ids" in first) || first.ids[0] !== sample.ids[0]) return [];
  const bos = quote(sample.text.slice(0, sample.offsets[0][1]));
  const message =
    `The template writes ${bos}, and the tokenizer adds another by default. The export has one.`;
  return [diagnose("double-bos-risk", message, rangeOf(sample, 0))];
}
