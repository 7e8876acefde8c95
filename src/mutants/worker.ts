import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { getOrMake } from '../grouped.ts';
import { pathFrom } from '../runner/channel.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { wantsFence } from '../runner/sandbox.ts';
import { controlOf, LEARNING, withSqliteCopies, type Terms } from './permissions.ts';
import { PlainTests } from './plain-tests.ts';
import { PreparedSessions, type Way } from './prepared-sessions.ts';
import type { Job, Preload, Setup } from './protocol.ts';
import { ServerTurns } from './server-turns.ts';
import { WorkerProcess } from './worker-process.ts';
import { isUnchanged, resultOf, type Block, type Refusal, type Trial, type TrialResult } from './trial.ts';

export interface WorkerOptions {
  /** Also holds the workspace's folder, and the folder that pytest starts in. */
  readonly interpreter: Interpreter;
  /** The user's own pytest arguments. */
  readonly args: readonly string[];
  /** How many trials run at once. By default, one for each core. */
  readonly lanes?: number;
  /** Start a new interpreter for each trial. */
  readonly spawns?: boolean;
  /** Where the sandbox keeps its undo log, and the `sandbox-allow` setting. */
  readonly sandbox: { readonly folder: string; readonly allow: readonly string[] };
  /**
   * Changed code may also make new files in the workspace, which are removed again. It is for patches: a
   * failing test stops before it has shown all that it does.
   */
  readonly mayCreate?: boolean;
}

const DEFAULT_LIMIT = 30;
/** Times that were recorded under a frozen clock can be years, which no timer takes. */
const LONGEST_LIMIT = 86_400;
const MEGABYTES = 2048;
/** Added to a limit of processor time to give the limit on the clock, which a busy machine must not reach. */
const STALL_SECONDS = 3;
/** The same for a job that waits for a server to drop and copy a database. */
const COPYING_SECONDS = 20;
/** A job that sets its session up may take this many times as long as the shared set-up did. */
const SET_UP_FACTOR = 4;
const FIRST_IMPORT_SECONDS = 600;
/** How often changed code is run again because the unchanged tests were seen to do more. */
const MOST_RETRIES = 8;

/** Each lane is three processes. */
const MOST_LANES = 128;

export const laneCount = (asked: number | undefined): number =>
  Math.min(MOST_LANES, asked ?? availableParallelism());

interface Project {
  /** The stage that a trial starts from when it does not need a new import. */
  readonly stage: Setup['stage'];
  readonly broken: readonly string[];
  readonly importSeconds: number;
  readonly sharing: readonly (readonly string[])[];
  readonly sessions: PreparedSessions;
}

/** A way, and the seconds of set-up that it leaves to a job. */
interface Route {
  readonly way: Way;
  readonly seconds: number;
}

class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal);
  }
}

/**
 * Runs tests against changed source, without touching a file. It collects once, so it must be replaced
 * when any file changes. A trial starts from the latest point that is still right for it: a fork after the
 * session's fixtures, a fork after collection, a fork before the project's import, or a new interpreter.
 */
export class Worker {
  readonly lanes: number;
  private readonly stages = new Map<Setup['stage'], Promise<WorkerProcess>>();
  private first: WorkerProcess;
  private readonly project: Promise<Project>;
  private readonly queue: (() => void)[] = [];
  private readonly started: WorkerProcess[] = [];
  private readonly plainTests = new PlainTests();
  /** The size and time of each SQLite file that importing the project opened. */
  private readonly databases = new Map<string, string>();
  private readonly servers = new ServerTurns();
  /** Why the sandbox has no kernel fence, once that is known. */
  unfenced = '';
  /** The first thing that the sandbox kept changed code from doing. */
  firstBlock: Block | undefined;
  /** Why each job repeats the session's set-up, if a slow one could not be shared. */
  whyRepeated = '';
  /** A job crashed in a fork and not in a new interpreter, as with some of macOS's libraries. */
  private forksCrash = false;
  private running = 0;
  private disposed = false;
  private onNeeded = (): void => {};
  private readonly needed = new Promise<void>((resolve) => (this.onNeeded = resolve));

  /** With `isEarly`, tests are running, so its import changes nothing outside its process until the first trial. */
  constructor(
    private readonly options: WorkerOptions,
    isEarly = false,
  ) {
    this.lanes = laneCount(options.lanes);
    const spawns = options.spawns || process.env.WHOTESTS_FORK === '0';
    this.first = this.start(spawns ? 'spawn' : 'collected', null, isEarly && !spawns);
    this.project = this.open();
    this.project.catch(() => {});
  }

  /** Whether it can no longer run trials. */
  get ended(): boolean {
    const isStale = this.running === 0 && [...this.databases].some(([path, was]) => stateOf(path) !== was);
    return this.disposed || isStale || this.started.some((stage) => stage.ended);
  }

  /**
   * Trials wait for a free lane. After a test that hangs, is blocked or ends its process, the rest run in a
   * new one.
   */
  async run(trial: Trial, signal?: AbortSignal): Promise<TrialResult> {
    this.onNeeded();
    const result = await this.checked(trial, signal);
    const last = result.outcomes.at(-1);
    const rest = last ? trial.tests.slice(trial.tests.indexOf(last.asked) + 1) : [];
    const cut = result.block ?? /^(Timeout|Stall|Exit|KeyboardInterrupt)$/.test(last?.failure?.type ?? '');
    if (!cut || trial.patience !== undefined || rest.length === 0) return result;
    const { outcomes } = await this.run({ ...trial, tests: rest }, signal);
    return { ...result, outcomes: [...result.outcomes, ...outcomes] };
  }

  /** Whether the test has been found to need a set-up of its own since it gave this result. */
  isOutdated({ isShared }: TrialResult, test: string): boolean {
    return isShared === true && this.plainTests.includeAny([test]);
  }

  /** Groups of test functions that get the same value from one of the project's fixtures. */
  async sharing(): Promise<Project['sharing']> {
    this.onNeeded();
    return (await this.project).sharing;
  }

  /** Starts what `fresh` trials need, ahead of the first. */
  expectFresh(): void {
    this.project.then(({ stage }) => (stage === 'spawn' ? undefined : this.stage('bare'))).catch(() => {});
  }

  dispose(): void {
    this.disposed = true;
    for (const stage of this.started) stage.dispose();
  }

  private start(stage: Setup['stage'], preload: Preload | null, isEarly = false): WorkerProcess {
    const { interpreter, args, sandbox } = this.options;
    const folder = pathFrom(interpreter.directory, sandbox.folder);
    const started = new WorkerProcess(interpreter, {
      stage,
      args,
      lanes: this.lanes,
      preload,
      isEarly,
      sandbox: { folder, allow: sandbox.allow, fence: wantsFence() },
    });
    this.started.push(started);
    if (this.disposed) started.dispose();
    return started;
  }

  private async open(): Promise<Project> {
    let began = performance.now();
    const hello = await this.first.ready;
    if (hello.wasTooEarly) {
      this.started.pop()!.dispose();
      await this.needed;
      this.first = this.start('collected', null);
      return this.open();
    }
    this.stages.set(hello.spawns ? 'spawn' : 'collected', Promise.resolve(this.first));
    this.unfenced = hello.unfenced;
    const { sharing = [], plans = [], databases = [] } = hello;
    const sessions = new PreparedSessions(this.first, plans);
    for (const path of databases.map((each) => join(this.options.interpreter.root, each)))
      this.databases.set(path, stateOf(path));
    let { broken = [] } = hello;
    if (hello.spawns) {
      // The first import is that of a job, which must not meet running tests either.
      await this.needed;
      began = performance.now();
      const project = { broken, importSeconds: FIRST_IMPORT_SECONDS };
      const route = { way: sessions.plain, seconds: 0 };
      const answer = await this.first.run(
        jobOf({ changes: [], tests: [], collectAll: true }, project, true, LEARNING, route),
        undefined,
      );
      broken = (resultOf(answer, []) as TrialResult).broken;
    }
    // Threads that were started at import do not live through a fork, and open files would escape the sandbox.
    const stage = hello.spawns ? 'spawn' : hello.threads || hello.hasOpenFiles ? 'bare' : 'collected';
    return { stage, broken, sharing, sessions, importSeconds: (performance.now() - began) / 1000 };
  }

  private stage(name: Setup['stage']): Promise<WorkerProcess> {
    return getOrMake(this.stages, name, async () => {
      const { preload = null } = await this.first.ready;
      const prepared = this.start(name, name === 'bare' ? preload : null);
      const hello = await prepared.ready.catch(() => undefined);
      if (hello && !hello.importedProject && !hello.hasOpenFiles) return prepared;
      this.started.splice(this.started.indexOf(prepared), 1)[0]!.dispose();
      const plain = this.start(name, null);
      await plain.ready;
      return plain;
    });
  }

  private async checked(trial: Trial, signal: AbortSignal | undefined): Promise<TrialResult> {
    const { plainTests } = this;
    const shared = (each: Trial) => this.inQuickestWay(each, false, signal);
    const plain = (each: Trial) => this.inQuickestWay(each, true, signal);
    const result = await this.inQuickestWay(trial, plainTests.includeAny(trial.tests), signal);
    if (!result.isShared) return result;
    await plainTests.check(trial, result, shared, plain);
    return plainTests.includeAny(trial.tests) ? plain(trial) : result;
  }

  private async inQuickestWay(
    trial: Trial,
    mustBePlain: boolean,
    signal: AbortSignal | undefined,
  ): Promise<TrialResult> {
    const { sessions } = await untilAborted(this.project, signal);
    const routes = await untilAborted(sessions.waysFor(trial.tests), signal);
    this.whyRepeated = sessions.whyRepeated;
    for (;;) {
      const suits = ({ way }: Route): boolean =>
        mustBePlain
          ? way === sessions.plain
          : way.plan === undefined || !trial.fresh || !!trial.mayImportLate;
      const route = routes.find(suits)!;
      try {
        const result = await this.contained(trial, route, signal);
        return route.way.isPlain ? result : { ...result, isShared: true };
      } catch (error) {
        if (!(error instanceof Refused) || route.way.isPlain) throw error;
        // Control runs are made with and without a new import, so `later` goes straight to the second.
        if (error.refusal === 'later') trial = { ...trial, fresh: true, mayImportLate: false };
        else if (error.refusal === 'alone') route.way.alone = true;
        else if (error.refusal === 'plain') mustBePlain = true;
        else routes.splice(routes.indexOf(route), 1);
      }
    }
  }

  /**
   * Runs a trial with what its tests are known to do. Most do nothing outside their scratch folder, so
   * unchanged code is run to learn more only when something is blocked.
   */
  private async contained(trial: Trial, route: Route, signal: AbortSignal | undefined): Promise<TrialResult> {
    const { permissions } = route.way;
    const own: string[] = [];
    const attempt = async (each: Trial): Promise<TrialResult> => {
      const result = await this.inLane(each, permissions.termsFor(each, own), route, signal);
      return result.block && isUnchanged(each) ? learn(each) : result;
    };
    const learn = async (each: Trial): Promise<TrialResult> =>
      permissions.learn(each, await this.inLane(each, LEARNING, route, signal));

    for (let retries = 0; ; retries++) {
      const known = permissions.termsFor(trial, own).rules!.length;
      const result = await (permissions.usesServer(trial)
        ? this.servers.run(trial, attempt)
        : attempt(trial));
      const { block } = result;
      if (!block || isUnchanged(trial)) return result;
      const grew = (): boolean => permissions.termsFor(trial, own).rules!.length > known;
      if (block.needsTurn) permissions.takeTurns(trial, block);
      if (!grew() && !block.unseen) await learn(controlOf(trial, result));
      const isNewFile = block.inWorkspace && block.wider?.startsWith('new-in ');
      if (!grew() && isNewFile && this.options.mayCreate) own.push(block.wider!);
      if (grew() && retries < MOST_RETRIES) continue;
      this.firstBlock ??= block;
      return result;
    }
  }

  private async inLane(
    trial: Trial,
    terms: Terms,
    route: Route,
    signal: AbortSignal | undefined,
  ): Promise<TrialResult> {
    const { plan } = route.way;
    const project = await untilAborted(this.project, signal);
    const order = ['collected', 'bare', 'spawn'] as const;
    const first = plan === undefined ? Math.max(order.indexOf(project.stage), trial.fresh ? 1 : 0) : 0;
    if (this.forksCrash && plan !== undefined) throw new Refused('plain');
    const spawning = order.indexOf('spawn');
    let hasCrashed = false;
    for (let index = this.forksCrash ? spawning : first; ; index = hasCrashed ? spawning : index + 1) {
      const stage = await untilAborted(this.stage(order[index]!), signal);
      if (this.running < this.lanes) this.running++;
      else await new Promise<void>((resolve) => this.queue.push(resolve));
      try {
        signal?.throwIfAborted();
        const job = jobOf(trial, project, index > 0, terms, route);
        const answer = await stage.run(job, signal, plan);
        signal?.throwIfAborted();
        if (answer.ending === 'cancelled') throw new Error('The worker was stopped.');
        this.forksCrash ||= hasCrashed && answer.ending === 'done';
        hasCrashed = answer.ending === 'crashed' && !(await stage.ready).spawns;
        if (hasCrashed && plan !== undefined) throw new Refused('plain');
        if (hasCrashed) continue;
        const result = resultOf(answer, trial.tests);
        if (typeof result !== 'string') {
          // C code has gone past the job's copy, to the file itself.
          if (job.sqliteFiles.some((path) => result.block?.action.includes(basename(path))))
            throw new Refused('alone');
          return result;
        }
        if (result !== 'later' || plan !== undefined) throw new Refused(result);
      } finally {
        const next = this.queue.shift();
        if (next) next();
        else this.running--;
      }
    }
  }
}

function stateOf(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  return `${found?.size} ${found?.mtimeMs}`;
}

function jobOf(
  trial: Trial,
  { broken, importSeconds }: Pick<Project, 'broken' | 'importSeconds'>,
  imports: boolean,
  asked: Terms,
  { way: { catalog, alone, isPlain }, seconds }: Route,
): Job {
  const { terms, sqliteFiles } =
    isPlain || alone ? { terms: asked, sqliteFiles: [] } : withSqliteCopies(asked);
  const limitOf = (test: string): number => (trial.limit?.(test) ?? DEFAULT_LIMIT) + SET_UP_FACTOR * seconds;
  const limits = trial.tests.map((test) => Math.min(LONGEST_LIMIT, limitOf(test)));
  const stall = catalog?.addresses.length ? COPYING_SECONDS : STALL_SECONDS;
  const importLimit = 1 + 3 * importSeconds;
  return {
    changes: trial.changes,
    tests: trial.tests,
    limits,
    importLimit,
    stallLimit: stall + limits.reduce((a, b) => Math.max(a, b), imports ? importLimit : 0),
    megabytes: MEGABYTES,
    patience: trial.patience ?? null,
    again: trial.again ?? null,
    collectAll: trial.collectAll ?? false,
    broken,
    explain: trial.explain ?? false,
    trace: trial.trace ?? null,
    assertions: trial.assertions ?? null,
    terms: {
      ...terms,
      alone: terms.alone || alone,
      own: catalog ? [...catalog.addresses, catalog.prefix] : [],
    },
    catalog,
    sqliteFiles,
    fresh: trial.fresh ?? false,
  };
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
