/** Finds repeated rows by a hash of their token IDs. */

/** The first row that had each hash, in a hash table. A `Map` takes four times the memory, and ends at 16 million. */
export class FirstRows {
  #hashes = new Float64Array(1024);
  /** Each is one more than its row, so that 0 is an empty slot. */
  #rows = new Uint32Array(1024);
  #size = 0;

  /** Returns the earlier row, or else remembers this one. */
  findOrAdd(hash: number, row: number): number | undefined {
    const mask = this.#rows.length - 1;
    let slot = hash & mask;
    for (; this.#rows[slot]; slot = (slot + 1) & mask) {
      if (this.#hashes[slot] === hash) return this.#rows[slot] - 1;
    }
    this.#hashes[slot] = hash;
    this.#rows[slot] = row + 1;
    this.#size++;
    if (this.#size > mask * 0.75) this.#grow();
  }

  #grow(): void {
    const hashes = this.#hashes;
    const rows = this.#rows;
    this.#hashes = new Float64Array(rows.length * 2);
    this.#rows = new Uint32Array(rows.length * 2);
    this.#size = 0;
    for (let slot = 0; slot < rows.length; slot++) {
      if (rows[slot]) this.findOrAdd(hashes[slot], rows[slot] - 1);
    }
  }
}
