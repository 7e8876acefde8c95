import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import * as problems from './problems.ts';
import type { Exit } from './channel.ts';
import type { Message } from './protocol.ts';
import { PytestProcess, type RunProcess } from './pytest-process.ts';
import { RunState } from './run-state.ts';
import { dumpedStack, isWholeDump } from './stack.ts';
import type { Ending, Failure, Problem, PytestRun, RunJob, RunRequest } from './types.ts';
import type { Lease, WarmRunner } from './warm.ts';

/** In seconds. Start-up, collection and shutdown get at least `OUTSIDE_TESTS`, whatever a test may take. */
const DEFAULT_TIMEOUT = 300;
const OUTSIDE_TESTS = 15;
const LONGEST_EXIT = 30;
/** With capture off, output comes to us. As in the plugin, this much is a flood, and this much is endless. */
const FLOOD_BYTES = 32 * 2 ** 20;
const ENDLESS_BYTES = 4 * 2 ** 30;
const LAST_WORDS: readonly Message['event'][] = ['done', 'exit', 'stale', 'gone'];

/** Runs pytest once. What goes wrong is told in `problems` and `ending`, with the results up to then. */
export async function runPytest(
  request: RunRequest & { readonly warm?: Pick<WarmRunner, 'lease'> | undefined },
  job: RunJob = {},
): Promise<PytestRun> {
  const lease = job.signal?.aborted ? undefined : await request.warm?.lease(request, job.signal);
  if (job.signal?.aborted) {
    lease?.release(true);
    return new RunState(request, job).finish('cancelled', '');
  }
  const warmRun = lease && (await new Attempt(request, job, lease.process, lease).run());
  return warmRun ?? (await new Attempt(request, job, new PytestProcess(request)).run())!;
}

/** What one process, the main one or a worker, is busy with. */
interface Activity {
  pid?: number;
  test?: string | undefined;
  file?: string | undefined;
  /** When it began the test or file, and how much had been printed by then. */
  since: number;
  printed: number;
  /** How many messages it has sent. */
  heard: number;
}

/** Follows one process through one run, and ends it when it hangs or the job is cancelled. */
class Attempt {
  private readonly state: RunState;
  private readonly activities = new Map<string, Activity>();
  private theirRoot: string;
  private greeted = false;
  private exiting = false;
  private probing = false;
  private over = false;
  private lastHeard = performance.now();
  /** Set once we have decided to end the process. */
  private verdict: Ending | undefined;
  private settle!: (outcome: Message) => void;
  private abandon!: (error: unknown) => void;

  constructor(
    private readonly request: RunRequest,
    private readonly job: RunJob,
    private readonly process: RunProcess,
    private readonly lease?: Lease,
  ) {
    const { tests, exclude, keyword, marker, shard, shuffleSeed, collectOnly, failFast, workers } = request;
    const { forks, xdist, alone, keepsReports } = request;
    const choice = { sequence: request.sequence, exclude, keyword, marker, shard, shuffleSeed };
    const ids = tests?.map((id) => id.replace(/^.*?(?=::|$)/s, tidyPath));
    process.send({
      do: 'run',
      tests: ids,
      ...choice,
      collectOnly,
      failFast,
      workers,
      forks,
      xdist,
      alone,
      keepsReports,
    });
    this.state = new RunState(request, job);
    this.theirRoot = request.root;
  }

  /** Undefined when a warm process turned out to be stale, and ran nothing. */
  async run(): Promise<PytestRun | undefined> {
    const { process, job, state } = this;
    const cancel = (): void => this.stop('cancelled');
    const clock = setInterval(() => this.checkTimes(), 250);
    job.signal?.addEventListener('abort', cancel);
    let last: Message | undefined;
    try {
      if (job.signal?.aborted) cancel();
      last = await new Promise<Message>((settle, abandon) => {
        [this.settle, this.abandon] = [settle, abandon];
        process.onMessage = (message) => this.receive(message);
      });
    } finally {
      this.over = true;
      clearInterval(clock);
      job.signal?.removeEventListener('abort', cancel);
      process.onMessage = () => {};
      if (!last) process.kill();
      else if (!this.lease) process.killSoon();
      this.lease?.release();
    }
    if (last.event === 'stale') return undefined;
    // What it printed travels apart from its messages.
    await turn();
    await turn();
    const output = process.output();
    if (this.verdict) return state.finish(this.verdict, output);
    if (last.event === 'done') return state.finish(state.conclude(last.status, output), output);
    const exit = last.event === 'exit' ? problems.exitOf(last.status) : process.exit!;
    return state.finish(this.diagnose(exit, output), output);
  }

  private receive(message: Message): void {
    // Once a test has been blamed, what its last moments send would contradict that.
    if (this.verdict === 'timeout' && !LAST_WORDS.includes(message.event)) return;
    const activity = this.activityOf(message.worker ?? '');
    activity.heard++;
    this.lastHeard = performance.now();
    try {
      this.state.accept(message, activity.test ?? activity.file);
      this.follow(message, activity);
    } catch (error) {
      this.abandon(error);
    }
  }

  private activityOf(worker: string): Activity {
    if (!this.activities.has(worker)) this.activities.set(worker, { since: 0, printed: 0, heard: 0 });
    return this.activities.get(worker)!;
  }

  private follow(message: Message, activity: Activity): void {
    switch (message.event) {
      case 'hello':
        [activity.pid, this.theirRoot, this.greeted] = [message.pid, message.root, true];
        return;
      case 'started':
        [activity.test, activity.since, activity.printed] = [
          message.id,
          this.lastHeard,
          this.process.printed,
        ];
        return;
      case 'result': {
        const printed = this.process.printed - activity.printed;
        if (printed > FLOOD_BYTES) this.state.report(problems.flood(message.id, printed, false));
        activity.test = undefined;
        return;
      }
      case 'collecting':
        [activity.file, activity.since] = [message.path, this.lastHeard];
        return;
      case 'collected':
      case 'finishing':
        activity.test = activity.file = undefined;
        return;
      case 'endlessOutput':
        return this.stopFlood(activity, message.bytes);
      case 'workerLost':
        if (this.verdict) return;
        return this.blame(activity, 'Crash', 'ended its worker', this.process.output(), problems.crash);
      case 'exiting':
        this.exiting = true;
        return;
      default:
        if (LAST_WORDS.includes(message.event)) this.settle(message);
    }
  }

  private checkTimes(): void {
    if (this.verdict || this.probing) return;
    const now = performance.now();
    const limit = (this.request.timeout ?? DEFAULT_TIMEOUT) || Infinity;
    const otherwise = Math.max(limit, OUTSIDE_TESTS);
    let busy = false;
    for (const [worker, activity] of this.activities) {
      if (!activity.test && !activity.file) continue;
      busy = true;
      const [seconds, allowed] = [(now - activity.since) / 1000, activity.test ? limit : otherwise];
      const printed = this.process.printed - activity.printed;
      if (printed > ENDLESS_BYTES) return this.stopFlood(activity, printed);
      if (seconds > allowed) return void this.stopHang(worker, activity, allowed);
      if (seconds > 1 && activity.pid) this.process.send({ do: 'measure', pid: activity.pid, worker });
    }
    const allowed = this.exiting ? Math.min(otherwise, LONGEST_EXIT) : otherwise;
    if (busy || now - this.lastHeard <= allowed * 1000) return;
    void this.stopHang('', this.activityOf(''), allowed);
  }

  private async stopHang(worker: string, activity: Activity, seconds: number): Promise<void> {
    const { process } = this;
    const [before, heard] = [process.printed, activity.heard];
    this.probing = true;
    if (activity.pid) process.askForStack(activity.pid, worker);
    // Until the stack has come and no more follows it, but no longer than two seconds.
    let dump = '';
    for (let waits = 0, seen = before; waits < 40; waits++, seen = process.printed) {
      await sleep(50);
      dump = process.printed > before ? process.output().slice(before - process.printed) : '';
      if (!activity.pid || (isWholeDump(dump) && process.printed === seen)) break;
    }
    this.probing = false;
    // It went on after all, or it was we who were too busy to hear it.
    if (activity.heard !== heard || this.over || this.verdict) return;
    const what = this.exiting ? 'did not exit within' : 'did not end within';
    this.blame(activity, 'Timeout', `${what} ${seconds} s`, dump, problems.timeout);
    this.stop('timeout');
  }

  private stopFlood(activity: Activity, bytes: number): void {
    if (this.verdict) return;
    const problem = problems.flood(activity.test ?? activity.file, bytes, true);
    this.blame(activity, 'Timeout', 'printed without end', '', () => problem);
    this.stop('timeout');
  }

  private stop(ending: Ending): void {
    this.verdict ??= ending;
    if (this.lease) this.lease.interrupt();
    else this.process.kill();
  }

  /** Reports a problem with whatever a process was doing, and fails its test. */
  private blame(
    activity: Activity,
    type: 'Timeout' | 'Crash',
    message: string,
    dump: string,
    problem: (test: string | undefined, failure: Failure) => Problem,
  ): void {
    const { test, file, since } = activity;
    const stack = dumpedStack(dump, this.request.root, this.theirRoot, test);
    const statement = stack.frames.findLast(({ user }) => user)?.source;
    const failure: Failure = {
      phase: test ? 'run' : 'collect',
      type,
      message,
      statement,
      ...stack,
      locals: {},
    };
    if (test) this.state.fail(test, failure, (performance.now() - since) / 1000);
    this.state.report(problem(test ?? file, failure));
    activity.test = activity.file = undefined;
    if (type === 'Crash') this.process.forgetOutput();
  }

  /** The process ended without a word. */
  private diagnose(exit: Exit, output: string): Ending {
    if (!this.greeted) {
      if (!this.state.hasErrors())
        this.state.report(problems.notStarted(exit, output, this.request.interpreter));
      return 'broken';
    }
    const main = this.activityOf('');
    const traceback = !main.test && exit.code === 1 && output.includes('Traceback (most recent call last)');
    if (traceback) return this.state.conclude(3, output);
    this.blame(main, 'Crash', problems.howItEnded(exit), output, problems.crash);
    return 'crashed';
  }
}

/** `./tests\a/` is `tests/a`. */
function tidyPath(path: string): string {
  const parts = path.split(/[\\/]/).filter((part) => part !== '' && part !== '.');
  return parts.join('/') || '.';
}
