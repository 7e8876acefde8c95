import { setImmediate } from 'node:timers/promises';
import type { Job } from './job.ts';

const TURN_MILLISECONDS = 25;
const REPORT_MILLISECONDS = 100;

/** Lets long synchronous work yield to the event loop: `if (slicer.due) await slicer.pause(done, total)`. */
export class TimeSlicer {
  private resumed = performance.now();
  private reported = -Infinity;

  constructor(
    private readonly message: string,
    private readonly job: Job = {},
  ) {}

  get due(): boolean {
    return performance.now() - this.resumed > TURN_MILLISECONDS;
  }

  /** Throws when the job was cancelled. */
  async pause(done?: number, total?: number): Promise<void> {
    if (done !== undefined && performance.now() - this.reported > REPORT_MILLISECONDS) {
      this.job.onProgress?.({ message: this.message, done, total });
      this.reported = performance.now();
    }
    await setImmediate();
    this.job.signal?.throwIfAborted();
    this.resumed = performance.now();
  }
}
