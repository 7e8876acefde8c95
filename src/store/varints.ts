/** Writes lists of integers as a length and zigzag differences, seven bits a byte. */
export class ListWriter {
  #bytes = new Uint8Array(1 << 16);
  #length = 0;

  list(values: ArrayLike<number>): void {
    this.#reserve((values.length + 1) * 5);
    this.#varint(values.length);
    let previous = 0;
    for (let i = 0; i < values.length; i++) {
      const difference = (values[i]! - previous) | 0;
      this.#varint(((difference << 1) ^ (difference >> 31)) >>> 0);
      previous = values[i]!;
    }
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }

  #varint(value: number): void {
    for (; value > 127; value >>>= 7) this.#bytes[this.#length++] = (value & 127) | 128;
    this.#bytes[this.#length++] = value;
  }

  #reserve(more: number): void {
    if (this.#length + more <= this.#bytes.length) return;
    const larger = new Uint8Array((this.#length + more) * 2);
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}

/** Reads what `ListWriter` wrote into one buffer, so that passing over a list costs nothing. */
export class ListReader {
  private constructor(
    /** Each list's length, and then its values. */
    readonly pool: Uint32Array,
    /** Where the next list's length is. */
    public position: number,
  ) {}

  static of(bytes: Uint8Array): ListReader {
    const pool = new Uint32Array(bytes.length);
    let [used, left, value] = [0, 0, 0];
    for (let at = 0; at < bytes.length;) {
      let byte = bytes[at++]!;
      let varint = byte & 127;
      for (let shift = 7; byte > 127; shift += 7) varint |= ((byte = bytes[at++]!) & 127) << shift;
      if (left-- > 0) pool[used++] = value = (value + ((varint >>> 1) ^ -(varint & 1))) | 0;
      else {
        pool[used++] = left = varint;
        value = 0;
      }
    }
    return new ListReader(pool.subarray(0, used), 0);
  }

  /** Another reader, which goes on from here. */
  fork(): ListReader {
    return new ListReader(this.pool, this.position);
  }

  skip(lists: number): void {
    const { pool } = this;
    let { position } = this;
    for (let i = 0; i < lists && position <= pool.length; i++) position += (pool[position] ?? 0) + 1;
    if (position > pool.length) throw new RangeError('The lists end early.');
    this.position = position;
  }

  unsigned(): Uint32Array {
    const start = this.position + 1;
    this.skip(1);
    return this.pool.subarray(start, this.position);
  }

  signed(): Int32Array {
    const { buffer, byteOffset, length } = this.unsigned();
    return new Int32Array(buffer, byteOffset, length);
  }
}
