/** Converts a SentencePiece model. The file is a `ModelProto` in the wire format of Protocol Buffers. */
import { warn } from "../../host/options.ts";
import { CLASSES, extraIds, PLAIN_CLASS, SPACE_MARKS_DECODER } from "../classes.ts";
import type { Part } from "../definition.ts";
import { type Config, contentOf } from "../tokenizer.ts";
import { toBytes, toText } from "../utf8.ts";
import { halves } from "./halves.ts";
import type { ConversionInputs, Converted } from "./types.ts";

/** The numbers of the fields that are read, from sentencepiece_model.proto. */
const MODEL = { pieces: 1, trainer: 2, normalizer: 3 };
const PIECE = { text: 1, score: 2, type: 3 };
const TRAINER = { type: 3, byte_fallback: 35, unk_id: 40, bos_id: 41, eos_id: 42, unk: 45, bos: 46, eos: 47 };
const NORMALIZER = { charsmap: 2, add_dummy_prefix: 3 };
const [UNIGRAM, CONTROL, USER_DEFINED] = [1, 3, 4];
const NOT_A_MODEL = "it is neither a whole SentencePiece model nor a tiktoken file";

type Scored = [token: string, score: number];

/** The values of a message's fields, by their numbers. */
class ProtoMessage {
  readonly #numbers = new Map<number, number>();
  readonly #bytes = new Map<number, Uint8Array[]>();

  constructor(message: Uint8Array) {
    let at = 0;
    function varint(): number {
      for (let value = 0, scale = 1; at < message.length; scale *= 128) {
        value += (message[at] & 127) * scale;
        if (message[at++] < 128) return value;
      }
      throw new Error(NOT_A_MODEL);
    }
    while (at < message.length) {
      const tag = varint();
      const [field, wireType] = [tag >>> 3, tag & 7];
      if (wireType === 0) {
        this.#numbers.set(field, varint());
        continue;
      }
      const length = wireType === 2 ? varint() : { 1: 8, 5: 4 }[wireType];
      if (length === undefined || !(at + length <= message.length)) throw new Error(NOT_A_MODEL);
      if (!this.#bytes.has(field)) this.#bytes.set(field, []);
      this.all(field).push(message.subarray(at, at + length));
      at += length;
    }
  }

  all(field: number): Uint8Array[] {
    return this.#bytes.get(field) ?? [];
  }

  number(field: number): number | undefined {
    return this.#numbers.get(field);
  }

  text(field: number): string {
    return this.all(field).map((bytes) => toText(bytes)).pop() ?? "";
  }

  float(field: number): number {
    const [bytes] = this.all(field);
    return bytes?.length === 4 ? new DataView(bytes.buffer, bytes.byteOffset).getFloat32(0, true) : 0;
  }

  message(field: number): ProtoMessage {
    if (this.all(field).length === 0) throw new Error(NOT_A_MODEL);
    return new ProtoMessage(this.all(field)[0]);
  }
}

/** Classes whose vocabulary is more than the file's pieces. */
const VOCABULARIES: Record<string, (pieces: Scored[], config: Config) => Scored[]> = {
  T5Tokenizer: (
    pieces,
    config,
  ) => [...pieces, ...extraIds(config).reverse().map((token): Scored => [token, 0])],
  XLMRobertaTokenizer(pieces, config) {
    const named = (role: string): Scored => [contentOf(config[`${role}_token`])!, 0];
    return [...["bos", "pad", "eos", "unk"].map(named), ...pieces.slice(3), named("mask")];
  },
};

/** Python orders the merges by the IDs of their results, and not by their scores. */
function bpeModel(vocab: Scored[], { python_class, listed }: ConversionInputs): Part {
  const ids = new Map(vocab.map(([token], id) => [token, id]));
  const merges = [...ids.keys()].flatMap((token) => halves(token, ids));
  // With the plain class, the config may give a placeholder of the vocabulary another spelling.
  for (const { id, content } of python_class === PLAIN_CLASS ? listed : []) {
    if (!ids.has(content) && ids.delete(vocab[id]?.[0])) ids.set(content, id);
  }
  return { type: "BPE", fuse_unk: true, vocab: Object.fromEntries(ids), merges };
}

/** The stages are those of the plain class. Any other class replaces them. */
export function fromSentencePiece(bytes: Uint8Array, context: ConversionInputs): Converted {
  const { python_class, config } = context;
  const proto = new ProtoMessage(bytes);
  const [trainer, normalizer] = [proto.message(MODEL.trainer), proto.message(MODEL.normalizer)];
  const pieces = proto.all(MODEL.pieces).map((piece) => new ProtoMessage(piece));
  if (pieces.length === 0) throw new Error(NOT_A_MODEL);
  const scored = pieces.map((piece): Scored => [piece.text(PIECE.text), piece.float(PIECE.score)]);
  const vocab = VOCABULARIES[python_class]?.(scored, config) ?? scored;

  // A token that the model lacks has the ID -1, which reads as a very large number.
  const role = (name: "unk" | "bos" | "eos", id: number, spelling: string) =>
    (trainer.number(TRAINER[`${name}_id`]) ?? id) < pieces.length &&
    { [`${name}_token`]: trainer.text(TRAINER[name]) || spelling };
  const defaults = { ...role("unk", 0, "<unk>"), ...role("bos", 1, "<s>"), ...role("eos", 2, "</s>") };

  const ownType = (trainer.number(TRAINER.type) ?? UNIGRAM) === UNIGRAM ? "Unigram" : "BPE";
  const byte_fallback = Boolean(trainer.number(TRAINER.byte_fallback));
  const model = (CLASSES[python_class].model ?? ownType) === "BPE"
    ? { ...bpeModel(vocab, context), byte_fallback, unk_token: defaults.unk_token }
    : { type: "Unigram", vocab, byte_fallback, unk_id: trainer.number(TRAINER.unk_id) ?? 0 };
  const charsmaps = normalizer.all(NORMALIZER.charsmap).filter((table) => table.length).map((table) => ({
    type: "Precompiled",
    precompiled_charsmap: btoa(Array.from(table, (byte) => String.fromCharCode(byte)).join("")),
  }));
  if (python_class === PLAIN_CLASS && normalizer.number(NORMALIZER.add_dummy_prefix) !== 0) {
    warn(
      "This SentencePiece model puts ▁ before a text. Python's TokenizersBackend, whose IDs these are, leaves it " +
        "out, so a first word gets other tokens than in training. Add the model's tokenizer.json to avoid that.",
    );
  }
  const definition = {
    version: "1.0",
    normalizer: {
      type: "Sequence",
      normalizers: [...charsmaps, { type: "Replace", pattern: { String: " " }, content: "▁" }],
    },
    decoder: { type: "Sequence", decoders: SPACE_MARKS_DECODER.slice(0, byte_fallback ? 3 : 1) },
    model,
  };
  const extraTokens = pieces.flatMap((piece, id) => {
    const type = piece.number(PIECE.type);
    const token = { content: scored[id][0], special: type === CONTROL, normalized: false };
    return type === CONTROL || type === USER_DEFINED ? [token] : [];
  });
  return {
    file: toBytes(JSON.stringify(definition)),
    defaults: python_class === PLAIN_CLASS ? defaults : {},
    // The config's own list, even an empty one, takes the place of the file's.
    extraTokens: context.extras ? [] : extraTokens,
  };
}
