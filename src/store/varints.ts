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

/** Reads what `ListWriter` wrote. The lists share one buffer. */
export class ListReader {
  readonly #bytes: Uint8Array;
  readonly #pool: Uint32Array;
  #position = 0;
  #used = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#pool = new Uint32Array(bytes.length);
  }

  unsigned(): Uint32Array {
    const start = this.#used;
    const end = (this.#used += this.#varint());
    if (end > this.#pool.length) throw new RangeError('A list is longer than its file.');
    let value = 0;
    for (let i = start; i < end; i++) {
      const zigzag = this.#varint();
      this.#pool[i] = value = (value + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
    }
    return this.#pool.subarray(start, end);
  }

  signed(): Int32Array {
    const { buffer, byteOffset, length } = this.unsigned();
    return new Int32Array(buffer, byteOffset, length);
  }

  #varint(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.#bytes[this.#position++];
      if (byte === undefined) throw new RangeError('The lists end early.');
      value |= (byte & 127) << shift;
      if (byte < 128) return value >>> 0;
    }
  }
}
