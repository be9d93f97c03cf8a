/** The decoder that runs our own graph over a model's safetensors. */
import type { Architecture } from "./config.ts";
import { type Cache, damaged, type Decoder, released, type Sequence } from "./decoder.ts";
import { buildGraph, type Outputs } from "./graph.ts";
import { checkBatchFits, type Device, type Placement } from "./memory.ts";
import { openNative } from "./native.ts";
import type { Checkpoint, StoredTensor } from "./safetensors.ts";
import type { Backend, Session, Tensor } from "./session.ts";
import { openWasm } from "./wasm/session.ts";

const BACKENDS: Record<Device, Backend> = { wasm: openWasm, cpu: openNative };

/** Takes over the checkpoint, which is closed when the decoder is released. */
export async function openGraphDecoder(
  architecture: Architecture,
  checkpoint: Checkpoint,
  placement: Placement,
  threads: number,
): Promise<Decoder> {
  try {
    const { graph, embeddings, outputs } = buildGraph(architecture, checkpoint, placement);
    const session = await BACKENDS[placement.device](graph, architecture, placement.dtype, threads);
    return new GraphDecoder(architecture, placement, checkpoint, embeddings, outputs, session);
  } catch (error) {
    checkpoint.close();
    throw error;
  }
}

class GraphDecoder implements Decoder {
  readonly place: string;
  readonly vocabulary: number;
  readonly window: number;
  readonly architecture: Architecture;
  readonly #placement: Placement;
  readonly #checkpoint: Checkpoint;
  readonly #embeddings: StoredTensor;
  readonly #outputs: Outputs;
  #session: Session | undefined;

  constructor(
    architecture: Architecture,
    placement: Placement,
    checkpoint: Checkpoint,
    embeddings: StoredTensor,
    outputs: Outputs,
    session: Session,
  ) {
    this.place = checkpoint.place;
    this.vocabulary = architecture.vocabulary;
    this.window = architecture.window;
    this.architecture = architecture;
    this.#placement = placement;
    this.#checkpoint = checkpoint;
    this.#embeddings = embeddings;
    this.#outputs = outputs;
    this.#session = session;
  }

  async release(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    this.#checkpoint.close();
    await session?.release();
  }

  newCache(rows: number): Cache {
    return this.#live().newCache(rows);
  }

  async pass(rows: Sequence[], cache: Cache, count: number, scored: number): Promise<Float32Array> {
    const session = this.#live();
    this.#checkpoint.checkUnchanged();
    checkBatchFits(this.architecture, this.#placement, rows.length, rows[0].ids.length);
    const next = (list: number[]) => list.slice(cache.length, cache.length + count);
    const inputs = {
      ...this.#rotations(rows.map((row) => next(row.positions))),
      embeddings: this.#embed(rows.map((row) => next(row.ids))),
      scored: { dims: [scored], data: new Int32Array(scored).map((_, index) => count - scored + index) },
    };
    const outputs = [this.#outputs.logits, ...rows[0].recorded ? this.#outputs.compared : []];
    const [logits, ...compared] = await session.run({ rows, count, inputs, outputs }, cache)
      .finally(() => this.#live()); // It may have been released meanwhile.
    record(rows, count, compared);
    return logits;
  }

  #embed(ids: number[][]): Tensor {
    const { hidden } = this.architecture;
    const data = new Float32Array(ids.length * ids[0].length * hidden);
    ids.flat().forEach((id, index) => {
      this.#embeddings.rows(id, 1).read(data.subarray(index * hidden, (index + 1) * hidden));
    });
    if (data.includes(NaN)) throw damaged(this.place);
    return { dims: [ids.length, ids[0].length, hidden], data };
  }

  #rotations(positions: number[][]): { cos: Tensor; sin: Tensor } {
    const { frequencies } = this.architecture;
    const dims = [positions.length, positions[0].length, frequencies.length];
    const angles = Float32Array.from(
      positions.flat().flatMap((position) => Array.from(frequencies, (frequency) => position * frequency)),
    );
    return { cos: { dims, data: angles.map(Math.cos) }, sin: { dims, data: angles.map(Math.sin) } };
  }

  #live(): Session {
    if (this.#session) return this.#session;
    throw released(this.place);
  }
}

/** Shares out each layer's queries and keys among the rows that asked for them. */
function record(rows: Sequence[], count: number, compared: Float32Array[]): void {
  rows.forEach(({ recorded }, row) => {
    for (let token = row * count; recorded && token < (row + 1) * count; token++) {
      const parts = compared.map((all) => {
        const width = all.length / (rows.length * count);
        return all.subarray(token * width, (token + 1) * width);
      });
      recorded.push(
        Array.from({ length: parts.length / 2 }, (_, i) => ({ query: parts[2 * i], key: parts[2 * i + 1] })),
      );
    }
  });
}
