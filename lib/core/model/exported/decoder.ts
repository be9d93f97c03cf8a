/** The decoder that runs a model's ONNX export, whatever its architecture, on transformers.js's `forward`. */
import type { StockTensor } from "../../host/packages.ts";
import { warn } from "../../host/options.ts";
import { type Cache, cacheApart, type Decoder, released, type Sequence } from "../decoder.ts";
import type { Device } from "../memory.ts";
import { fromFloat16 } from "../safetensors.ts";
import type { Export } from "./files.ts";
import { type Network, openNetwork, type Tensors } from "./network.ts";

const EXPORT_AGAIN = "export the model with optimum-cli's --task text-generation-with-past";

class ExportCache implements Cache {
  length = 0;
  past?: Tensors;

  /** Some exports keep a running state, which cannot be cut. */
  truncate(length: number): void {
    if (length < this.length) this.free();
  }

  free(): void {
    this.length = 0;
    this.past = undefined;
  }
}

export async function openExportDecoder(
  exported: Export,
  config: Record<string, unknown>,
  place: string,
  device: Device,
  threads: number,
): Promise<Decoder> {
  const network = await openNetwork(exported, config, device, threads);
  const window = Number(config.max_position_embeddings ?? config.n_positions ?? Infinity);
  const decoder = new ExportDecoder(network, exported.operators, place, window);
  try {
    // One token shows that the export runs, and how many tokens it scores.
    const row = { ids: [0], mask: [1], positions: [0] };
    decoder.vocabulary = (await decoder.pass([row], new ExportCache(), 1, 1)).length;
    return decoder;
  } catch (error) {
    await decoder.release();
    throw error;
  }
}

class ExportDecoder implements Decoder {
  vocabulary = 0;
  #network: Network | undefined;
  readonly #hasCache: boolean;
  /** Why it cannot skip padding that comes after text, if it cannot. */
  readonly #cannotSkip: string | undefined;

  constructor(network: Network, operators: Set<string>, readonly place: string, readonly window: number) {
    this.#network = network;
    this.#hasCache = Object.keys(network.emptyPast()).length > 0;
    if (!this.#hasCache) {
      warn(
        `${place}: this ONNX export has no cache, so every step reads the whole text. For speed, ${EXPORT_AGAIN}.`,
      );
    }
    const absent = ["attention_mask", "position_ids"].find((name) => !network.inputs.includes(name));
    if (absent) this.#cannotSkip = `takes no ${absent}`;
    if (operators.has("GroupQueryAttention")) this.#cannotSkip = "only counts the ones in attention_mask";
  }

  async release(): Promise<void> {
    const network = this.#network;
    this.#network = undefined;
    await network?.release();
  }

  /** Many exports misread left padding, and say nothing. So each row is read alone, without it. */
  newCache(rows: number): Cache {
    return cacheApart(rows, () => new ExportCache());
  }

  async pass([row]: Sequence[], cache: ExportCache, count: number, scored: number): Promise<Float32Array> {
    const network = this.#live();
    if (this.#cannotSkip && row.mask.includes(0)) {
      throw new RangeError(
        `${this.place}: this ONNX export ${this.#cannotSkip}, so it cannot skip padding that comes after text. ` +
          'Encode with padding_side: "left".',
      );
    }
    const start = this.#hasCache ? cache.length : 0;
    const end = cache.length + count;
    const asRow = (values: number[]) => network.integers(values, [1, values.length]);
    const { logits, past } = await network.forward({
      input_ids: asRow(row.ids.slice(start, end)),
      position_ids: asRow(row.positions.slice(start, end)),
      attention_mask: asRow(row.mask.slice(0, end)),
      num_logits_to_keep: network.integers([scored], []),
    }, cache.past ?? network.emptyPast()).catch((cause) => {
      this.#live();
      throw this.#failure(cause, end);
    });
    this.#live(); // It may have been released meanwhile.
    cache.past = past;
    cache.length = end;
    return this.#last(logits, scored);
  }

  #last({ data, dims, type }: StockTensor, scored: number): Float32Array {
    const length = scored * dims.at(-1)!;
    if (length > data.length) {
      throw new RangeError(
        `${this.place}: this ONNX export gives only the last token's logits, so it can generate but cannot ` +
          `score a given text. For that, ${EXPORT_AGAIN}.`,
      );
    }
    const last = data.subarray(data.length - length);
    if (type !== "float16") return last as Float32Array;
    return Float32Array.from(new Uint16Array(last.buffer, last.byteOffset, length), fromFloat16);
  }

  #failure(cause: Error, length: number): Error {
    if (length > this.window) {
      const message = `this ONNX export cannot read past its ${this.window} positions. Shorten the text.`;
      return new RangeError(`${this.place}: ${message}`, { cause });
    }
    return new Error(
      `${this.place}: this ONNX export cannot be run (${cause.message}). Try another dtype, or ${EXPORT_AGAIN}.`,
      { cause },
    );
  }

  #live(): Network {
    if (this.#network) return this.#network;
    throw released(this.place);
  }
}
