/** The longest that a timer can wait. */
const LONGEST_MS = 2 ** 31 - 1;

/** The time that one call may take, counted from when this is made. */
export class Budget {
  /** Aborts when the time is up, or the caller cancels. */
  readonly signal: AbortSignal;
  private readonly end: number;
  /** Kept here, since `AbortSignal.any` does not keep a timeout from being collected as garbage. */
  private readonly timer: AbortSignal;

  constructor(
    readonly seconds = Infinity,
    private readonly caller?: AbortSignal,
  ) {
    this.end = Date.now() + 1000 * seconds;
    this.timer = AbortSignal.timeout(Math.min(LONGEST_MS, Math.ceil(1000 * seconds)));
    this.signal = AbortSignal.any([this.timer, ...(caller ? [caller] : [])]);
  }

  get secondsLeft(): number {
    return (this.end - Date.now()) / 1000;
  }

  /** The result of work that obeys `signal`, or undefined when the time ran out. Cancelling still throws. */
  async within<T>(work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      if (this.caller?.aborted || !this.timer.aborted) throw error;
      return undefined;
    }
  }
}
