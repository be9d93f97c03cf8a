/** The post-processor: the tokens that `add_special_tokens` puts around a text or a pair, such as BOS. */
import { quote } from "../host/options.ts";
import { type AddedToken, build, type Part } from "./definition.ts";

/** Fixed IDs, or a placeholder for the first (0) or second (1) text. `type` is for `token_type_ids`. */
export type Slot = { ids: number[]; type: number } | { text: number; type: number };

export interface SpecialTokenFrame {
  single: Slot[];
  pair: Slot[];
  /** Whether offsets leave out the spaces at a token's ends, and whether a text's first space is exempt. */
  trim?: { keepsPrefix: boolean };
}

const text = (index: number, type: number): Slot => ({ text: index, type });
const fixed = ([, id]: [string, number], type: number): Slot => ({ ids: [id], type });

function trimming({ trim_offsets = true, add_prefix_space = true }: Part): Partial<SpecialTokenFrame> {
  return trim_offsets ? { trim: { keepsPrefix: add_prefix_space } } : {};
}

const PROCESSORS: Record<string, (part: Part) => Partial<SpecialTokenFrame>> = {
  ByteLevel: trimming,
  TemplateProcessing({ single, pair, special_tokens }) {
    function slot({ Sequence, SpecialToken }: Part): Slot {
      if (Sequence) return text(Sequence.id === "A" ? 0 : 1, Sequence.type_id);
      const ids = special_tokens[SpecialToken.id]?.ids;
      if (!ids) {
        throw new Error(`post_processor.special_tokens lacks ${quote(SpecialToken.id)}, which it uses`);
      }
      return { ids, type: SpecialToken.type_id };
    }
    return { single: single.map(slot), pair: pair.map(slot) };
  },
  BertProcessing({ cls, sep }) {
    const single = [fixed(cls, 0), text(0, 0), fixed(sep, 0)];
    return { single, pair: [...single, text(1, 1), fixed(sep, 1)] };
  },
  RobertaProcessing(part) {
    const sep = fixed(part.sep, 0);
    const single = [fixed(part.cls, 0), text(0, 0), sep];
    return { single, pair: [...single, sep, text(1, 0), sep], ...trimming(part) };
  },
};

export function frame(parts: Part[]): SpecialTokenFrame {
  const bare = { single: [text(0, 0)], pair: [text(0, 0), text(1, 1)] };
  return Object.assign(bare, ...parts.map((part) => build("post_processor", PROCESSORS, part)));
}

type FramingToken = Pick<AddedToken, "id" | "content">;

/** The post-processor that puts these tokens around each text. `secondType` is the type ID of a pair's second text. */
export function framing(
  before: FramingToken | undefined,
  after: FramingToken | undefined,
  secondType: number,
): Part {
  const special_tokens: Record<string, object> = {};
  function slots(token: FramingToken | undefined, type_id: number): object[] {
    if (!token) return [];
    special_tokens[token.content] = { id: token.content, ids: [token.id], tokens: [token.content] };
    return [{ SpecialToken: { id: token.content, type_id } }];
  }
  const framed = (
    id: string,
    type_id: number,
  ) => [...slots(before, type_id), { Sequence: { id, type_id } }, ...slots(after, type_id)];
  const single = framed("A", 0);
  return {
    type: "TemplateProcessing",
    single,
    pair: [...single, ...framed("B", secondType)],
    special_tokens,
  };
}
