/** Fills `buffer` from `offset` with more UTF-8, and says how many bytes; 0 at the end. */
export type ByteSource = (buffer: Buffer, offset: number) => number;

export class JsonError extends Error {
  constructor(
    readonly cutOff: boolean,
    readonly offset: number,
  ) {
    super(cutOff ? 'JSON is cut off' : 'JSON is not valid');
  }
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const COMMA = 0x2c;
const COLON = 0x3a;
const END = -1;
/** Small enough to stay in the processor's cache between the read and the search. */
const CHUNK_BYTES = 1 << 18;

/** Whether a byte may come directly after a value or a key. */
const follows = (byte: number): boolean =>
  byte <= 0x20 || byte === COMMA || byte === COLON || byte === CLOSE_BRACE || byte === CLOSE_BRACKET;

/** Walks JSON of any size. It holds one chunk, or the one value that the caller asks to have decoded. */
export class JsonScanner {
  private buffer: Buffer;
  /** The part of `buffer` that holds data. */
  private window: Buffer;
  private at = 0;
  private passed = 0;
  private inString = false;

  constructor(
    private readonly source: ByteSource,
    chunkBytes = CHUNK_BYTES,
  ) {
    this.buffer = Buffer.allocUnsafe(chunkBytes);
    this.window = this.buffer.subarray(0, 0);
  }

  get offset(): number {
    return this.passed + this.at;
  }

  get atObject(): boolean {
    return this.peek() === OPEN_BRACE;
  }

  /** The keys of the object that comes next. After each, the caller must take or skip its value. */
  *keys(): Generator<string> {
    this.expect(OPEN_BRACE);
    for (let first = true; this.peek() !== CLOSE_BRACE; first = false) {
      if (!first) this.expect(COMMA);
      if (this.peek() !== QUOTE) throw this.fault();
      const key = this.value() as string;
      this.expect(COLON);
      yield key;
    }
    this.at++;
  }

  value(): unknown {
    return this.decode(this.bytes());
  }

  decode(bytes: Buffer): unknown {
    try {
      return JSON.parse(bytes.toString());
    } catch {
      throw new JsonError(false, this.offset - bytes.length);
    }
  }

  /** The next value, not decoded. The bytes are valid only until the scanner is next used. */
  bytes(): Buffer {
    const first = this.peek();
    if (first === END || follows(first)) throw this.fault();
    const bare = first !== QUOTE && first !== OPEN_BRACE && first !== OPEN_BRACKET;
    let [length, depth, quoted] = [0, 0, false];
    do {
      const { window, at } = this;
      for (; at + length < window.length; length++) {
        const byte = window[at + length]!;
        if (bare) {
          if (follows(byte)) return this.take(length);
        } else if (quoted) {
          if (byte === BACKSLASH) length++;
          else if (byte === QUOTE && depth === 0) return this.take(length + 1);
          else if (byte === QUOTE) quoted = false;
        } else if (byte === QUOTE) quoted = true;
        else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) depth++;
        else if ((byte === CLOSE_BRACE || byte === CLOSE_BRACKET) && --depth === 0) {
          return this.take(length + 1);
        }
      }
    } while (this.refill());
    throw new JsonError(true, this.passed + this.window.length);
  }

  /** Passes over the next value if it is the very array or object that `bytes` spells. */
  skipIf(bytes: Buffer): boolean {
    this.peek();
    const end = this.at + bytes.length;
    if (end > this.window.length || bytes.compare(this.window, this.at, end) !== 0) return false;
    this.at = end;
    return true;
  }

  /**
   * Passes over the next value, and yields after each chunk. Of an object only the braces matter, and the
   * native byte search finds those many times quicker than a loop here could.
   */
  *skip(): Generator<void> {
    if (!this.atObject) return void this.value();
    this.at++;
    this.inString = false;
    for (let depth = 1; (depth = this.skipBraces(depth)) > 0;) {
      yield;
      if (!this.refill()) throw new JsonError(true, this.passed + this.window.length);
    }
  }

  /** Throws unless only white space is left. */
  end(): void {
    if (this.peek() !== END) throw this.fault();
  }

  /** Moves to the end of the object or of the window, and gives the depth there. */
  private skipBraces(depth: number): number {
    const { window } = this;
    const next = (byte: number): number => {
      const found = window.indexOf(byte, this.at);
      return found < 0 ? window.length : found;
    };
    let [open, close] = [-1, -1];
    while (depth > 0) {
      if (open < this.at) open = next(OPEN_BRACE);
      if (close < this.at) close = next(CLOSE_BRACE);
      const brace = Math.min(open, close);
      this.advance(brace);
      if (brace === window.length) break;
      if (this.inString) this.leaveString();
      else {
        depth += brace === open ? 1 : -1;
        this.at++;
      }
    }
    return depth;
  }

  /**
   * Moves to `target`, and finds out whether that is in a string without reading all that lies between:
   * an unescaped quote before a byte that cannot follow a string must be one that opens a string.
   */
  private advance(target: number): void {
    const { window } = this;
    let from = target - 2;
    while (
      from > this.at &&
      (window[from] !== QUOTE || window[from - 1] === BACKSLASH || follows(window[from + 1]!))
    ) {
      from--;
    }
    if (from > this.at) [this.at, this.inString] = [from + 1, true];
    let { at, inString } = this;
    for (; at < target; at++) {
      if (window[at] === QUOTE) inString = !inString;
      // An escape that the window's end divides is left for the next window.
      else if (window[at] === BACKSLASH && at + 1 === window.length) break;
      else if (window[at] === BACKSLASH) at++;
    }
    [this.at, this.inString] = [at, inString];
  }

  /** Skips to the string's end or next escape in one step, since a string with one brace often has many. */
  private leaveString(): void {
    const { window } = this;
    let { at } = this;
    while (at < window.length && window[at] !== QUOTE && window[at] !== BACKSLASH) at++;
    this.at = at;
  }

  private take(length: number): Buffer {
    return this.window.subarray(this.at, (this.at += length));
  }

  /** The next byte that is not white space. */
  private peek(): number {
    do {
      for (const { window } = this; this.at < window.length; this.at++) {
        const byte = window[this.at]!;
        if (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) return byte;
      }
    } while (this.refill());
    return END;
  }

  private expect(byte: number): void {
    if (this.peek() !== byte) throw this.fault();
    this.at++;
  }

  private fault(): JsonError {
    return new JsonError(this.peek() === END, this.offset);
  }

  /** Reads more data into the buffer, keeping the bytes that have not been consumed. */
  private refill(): boolean {
    const kept = this.window.length - this.at;
    if (kept * 2 > this.buffer.length) this.buffer = Buffer.allocUnsafe(this.buffer.length * 2);
    this.window.copy(this.buffer, 0, this.at);
    const read = this.source(this.buffer, kept);
    this.passed += this.at;
    this.at = 0;
    this.window = this.buffer.subarray(0, kept + read);
    return read > 0;
  }
}
