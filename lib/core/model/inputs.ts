/** Checks what a model is given, and works out each token's mask and position as Python does. */
import { checkValue, isRecord, nearMiss, quote, type Rule } from "../host/options.ts";
import type { Sequence } from "./decoder.ts";

/** One row, several rows of one length, or a transformers.js tensor of either. */
export type InputMatrix =
  | readonly number[]
  | readonly (readonly number[])[]
  | { readonly dims: readonly number[]; tolist(): unknown };

/** What a model reads. An encoding is one. */
export interface ModelInputs {
  input_ids: InputMatrix;
  /** 1 for text and 0 for padding. */
  attention_mask?: InputMatrix | null;
}

const FIELDS = ["input_ids", "attention_mask"];
const BIT: Rule = { accepts: (value) => value === 0 || value === 1, remedy: "1 for text or 0 for padding" };

export function tokenIdRule(vocabulary: number): Rule {
  return {
    accepts: (id) => Number.isInteger(id) && Number(id) >= 0 && Number(id) < vocabulary,
    remedy: `a token ID from 0 to ${vocabulary - 1}, made by this model's own tokenizer`,
  };
}

/** Checks that a row is not empty and that each number passes the rule, and gives a copy. */
export function readList(place: string, row: unknown, rule: Rule): number[] {
  const isRow = (list: unknown) =>
    (Array.isArray(list) || ArrayBuffer.isView(list)) && (list as unknown[]).length > 0;
  checkValue(place, row, { accepts: isRow, remedy: "a list of at least one number" });
  return Array.from(row as unknown[], (item, index) => {
    const value = typeof item === "bigint" ? Number(item) : item;
    if (!rule.accepts(value)) checkValue(`${place}[${index}]`, value, rule);
    return value as number;
  });
}

function readMatrix(place: string, given: unknown, rule: Rule): number[][] {
  const list = isRecord(given) && typeof given.tolist === "function" ? given.tolist() : given;
  if (!Array.isArray(list) || !list[0] || typeof list[0] !== "object") return [readList(place, list, rule)];
  const rows = Array.from(list, (row, index) => readList(`${place}[${index}]`, row, rule));
  const uneven = rows.findIndex((row) => row.length !== rows[0].length);
  if (uneven < 0) return rows;
  throw new RangeError(
    `${place}[${uneven}] has ${rows[uneven].length} tokens, but the first row has ${rows[0].length}. ` +
      'Encode the batch with padding: true and padding_side: "left".',
  );
}

/** After `earlier` tokens that were read already, the mask may cover those too. */
export function readInputs(
  caller: string,
  inputs: ModelInputs,
  vocabulary: number,
  earlier = 0,
): { ids: number[][]; mask?: number[][] } {
  checkValue(`${caller}: inputs`, inputs, {
    accepts: (value) => isRecord(value) && !("dims" in value) && !ArrayBuffer.isView(value),
    remedy: "{ input_ids, attention_mask }, as encode returns them",
  });
  const given = Object.entries(inputs).filter(([, value]) => value != null).map(([name]) => name);
  // A prompt's encoding always has offsets, which say nothing to a model.
  const extra = given.find((name) => !FIELDS.includes(name) && name !== "offset_mapping");
  if (extra !== undefined) {
    const meant = nearMiss(extra, FIELDS);
    const remedy = meant ? `Did you mean ${meant}?` : "Pass it only input_ids and attention_mask.";
    throw new TypeError(`${caller}: the model has no input ${quote(extra)}. ${remedy}`);
  }
  const ids = readMatrix(`${caller}: input_ids`, inputs.input_ids, tokenIdRule(vocabulary));
  if (inputs.attention_mask == null) return { ids };
  const mask = readMatrix(`${caller}: attention_mask`, inputs.attention_mask, BIT);
  const [idShape, maskShape] = [ids, mask].map((rows) => `${rows.length} × ${rows[0].length}`);
  if (maskShape === idShape) return { ids, mask };
  if (maskShape === `${ids.length} × ${earlier + ids[0].length}`) {
    return { ids, mask: mask.map((bits) => bits.slice(earlier)) };
  }
  throw new RangeError(
    `${caller}: attention_mask is ${maskShape}, but input_ids is ${idShape}. Take both from one encoding.`,
  );
}

interface PaddingSettings {
  pad?: number;
  eos: number[];
  allowsRightPadding: boolean;
}

/** Without a mask, each padding token is hidden. If that token also stops a reply, it may be text, so none is hidden. */
function inferMask(caller: string, ids: number[][], { pad, eos }: PaddingSettings): number[][] {
  if (pad === undefined || !eos.includes(pad)) return ids.map((row) => row.map((id) => id === pad ? 0 : 1));
  const mayBePadded = ids.findIndex((row) => row[0] === pad || row.at(-1) === pad);
  if (ids.length > 1 && mayBePadded >= 0) {
    throw new TypeError(
      `${caller}: row ${mayBePadded} starts or ends with token ${pad}, which both pads and stops, so it may be ` +
        "padding or text. Pass attention_mask.",
    );
  }
  return ids.map((row) => row.map(() => 1));
}

export function toSequences(
  caller: string,
  { ids, mask: given }: { ids: number[][]; mask?: number[][] },
  settings: PaddingSettings,
): Sequence[] {
  const mask = given ?? inferMask(caller, ids, settings);
  const blank = mask.findIndex((row) => !row.includes(1));
  if (blank >= 0) throw new RangeError(`${caller}: row ${blank} is all padding. Give it at least one token.`);
  const rightPadded = mask.findIndex((row) => row.at(-1) === 0);
  if (rightPadded >= 0 && !settings.allowsRightPadding) {
    throw new RangeError(
      `${caller}: row ${rightPadded} is padded on the right, so the model would continue the padding and not the text. ` +
        'Pad with padding_side: "left". To see the wrong answers, pass allow_right_padding: true.',
    );
  }
  return mask.map((bits, row) => {
    let position = 0;
    return { ids: ids[row], mask: bits, positions: bits.map((bit) => bit ? position++ : 0) };
  });
}
