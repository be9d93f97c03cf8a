/** The KV cache in the kernel's memory, in the layout of kernel/attention.ts. It grows by pages, and never moves. */
import type { Architecture } from "../config.ts";
import type { Cache, Sequence } from "../decoder.ts";
import type { Tensor } from "../session.ts";
import { PAGE_TOKENS, SLAB_PAGES } from "./kernel/attention.ts";
import { JOB } from "./kernel/jobs.ts";
import { type Kernel, roundUp } from "./kernel/kernel.ts";
import { BLOCK_ROWS } from "./kernel/product.ts";

/** Frees the pages of a cache that its owner abandoned. */
const dropped = new FinalizationRegistry((free: () => void) => free());

/** Where one of a pass's tokens stands. Padding is not stored, so nothing has to hide it. */
interface TokenPlace {
  row: number;
  /** How many tokens of its row it looks at. Unless it is padding, the last of them is itself. */
  visible: number;
  isText: boolean;
}

/** This is outside the class, so that the function it returns holds no reference to the cache. */
function freeing(pages: number[][], spare: number[]): () => void {
  return () => pages.forEach((list) => spare.push(...list.splice(0)));
}

export class PagedCache implements Cache {
  length = 0;
  readonly free: () => void;
  readonly #kernel: Kernel;
  readonly #architecture: Architecture;
  /** The head size, filled up to whole blocks. */
  readonly #padded: number;
  /** The addresses of each row's pages. */
  readonly #pages: number[][];
  readonly #spare: number[];
  #places: TokenPlace[] = [];

  /** `spare` lists the pages that the model's caches have freed. */
  constructor(kernel: Kernel, architecture: Architecture, rows: number, spare: number[]) {
    this.#kernel = kernel;
    this.#architecture = architecture;
    this.#padded = roundUp(architecture.headSize, BLOCK_ROWS);
    this.#pages = Array.from({ length: rows }, () => []);
    this.#spare = spare;
    this.free = freeing(this.#pages, spare);
    dropped.register(this, this.free);
  }

  truncate(length: number): void {
    this.length = Math.min(this.length, length);
    for (const pages of this.#pages) this.#spare.push(...pages.splice(Math.ceil(this.length / PAGE_TOKENS)));
  }

  /** Makes room for the next `count` tokens of each row, which `attend` then reads. */
  prepare(rows: Sequence[], count: number): void {
    this.#places = rows.flatMap(({ mask }, row) => {
      let visible = 0;
      for (let token = 0; token < this.length; token++) visible += mask[token];
      const places = mask.slice(this.length, this.length + count)
        .map((bit) => ({ row, visible: visible += bit, isText: bit === 1 }));
      while (this.#pages[row].length * PAGE_TOKENS < visible) this.#pages[row].push(this.#takePage());
      return places;
    });
  }

  /** Stores one layer's new keys and values, and gives its attention. That is valid until the kernel's next job. */
  attend(layer: number, [queries, keys, values]: Tensor[]): Tensor {
    const kernel = this.#kernel;
    const { job } = kernel;
    const { heads, keyValueHeads, headSize } = this.#architecture;
    const tokens = this.#places.length;
    this.#store(layer, keys.data as Float32Array, values.data as Float32Array);
    kernel.writeInputs(queries.data as Float32Array, headSize, this.#padded);
    const results = kernel.area("results", 4 * tokens * heads * this.#padded);
    kernel.floats(results, tokens * heads * this.#padded).fill(0);
    // One page more, because softmax writes a little past the end.
    const mostPages = this.#pages.reduce((most, pages) => Math.max(most, pages.length), 0);
    const scoreBytes = 4 * PAGE_TOKENS * (mostPages + 1);
    job[JOB.tokens] = tokens;
    job[JOB.results] = results;
    job[JOB.contexts] = this.#writeContexts();
    job[JOB.layerOffset] = layer * this.#layerBytes();
    job[JOB.keyValueHeads] = keyValueHeads;
    job[JOB.headsInGroup] = heads / keyValueHeads;
    job[JOB.headSize] = headSize;
    job[JOB.scores] = kernel.area("scores", kernel.threads * heads / keyValueHeads * scoreBytes);
    job[JOB.scoreBytes] = scoreBytes;
    kernel.run("attention", tokens * keyValueHeads);
    return { dims: queries.dims, data: kernel.readResults(results, tokens * heads, headSize, this.#padded) };
  }

  /** The bytes of one layer in a slab. */
  #layerBytes(): number {
    return 4 * 2 * this.#architecture.keyValueHeads * SLAB_PAGES * this.#padded * PAGE_TOKENS;
  }

  /** The lowest spare page is taken, so that a text's pages follow each other in their slab. */
  #takePage(): number {
    const partBytes = 4 * this.#padded * PAGE_TOKENS;
    const slabBytes = this.#architecture.layers * this.#layerBytes();
    if (this.#spare.length === 0) {
      const slab = this.#kernel.allocate(slabBytes);
      for (let page = 0; page < SLAB_PAGES; page++) this.#spare.push(slab + page * partBytes);
    }
    const page = this.#spare.sort((a, b) => b - a).pop()!;
    // The kernel multiplies unused places by 0, so they must hold numbers.
    for (let part = page; part < page + slabBytes; part += SLAB_PAGES * partBytes) {
      this.#kernel.floats(part, partBytes / 4).fill(0);
    }
    return page;
  }

  #store(layer: number, keys: Float32Array, values: Float32Array): void {
    const { keyValueHeads, headSize } = this.#architecture;
    const layerBytes = this.#layerBytes();
    const partLength = this.#padded * PAGE_TOKENS;
    const partDistance = SLAB_PAGES * partLength;
    this.#places.forEach(({ row, visible, isText }, token) => {
      if (!isText) return;
      const slot = (visible - 1) % PAGE_TOKENS;
      const address = this.#pages[row][Math.floor((visible - 1) / PAGE_TOKENS)];
      const page = this.#kernel.floats(
        address + layer * layerBytes,
        layerBytes / 4 - partDistance + partLength,
      );
      for (let head = 0; head < keyValueHeads; head++) {
        const from = (token * keyValueHeads + head) * headSize;
        const keysAt = 2 * head * partDistance + slot;
        const valuesAt = (2 * head + 1) * partDistance + slot * BLOCK_ROWS;
        for (let i = 0; i < headSize; i++) {
          const lane = i % BLOCK_ROWS;
          page[keysAt + i * PAGE_TOKENS] = keys[from + i];
          page[valuesAt + (i - lane) * PAGE_TOKENS + lane] = values[from + i];
        }
      }
    });
  }

  /** Writes each token's context, followed by each row's list of pages. */
  #writeContexts(): number {
    const length = this.#pages.reduce((sum, pages) => sum + pages.length, 2 * this.#places.length);
    const address = this.#kernel.area("tables", 4 * length);
    const words = this.#kernel.words(address, length);
    let end = 2 * this.#places.length;
    const lists = this.#pages.map((pages) => {
      words.set(pages, end);
      end += pages.length;
      return address + 4 * (end - pages.length);
    });
    this.#places.forEach(({ row, visible }, token) => {
      words[2 * token] = visible;
      words[2 * token + 1] = lists[row];
    });
    return address;
  }
}
