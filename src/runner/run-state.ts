import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { EMPTY_RECORDING } from '../attribution/recording.ts';
import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import { pathFrom } from './channel.ts';
import { environmentFingerprint } from './environment.ts';
import * as problems from './problems.ts';
import type { Collected, Message, Result } from './protocol.ts';
import { RecordingBuilder } from './recording-builder.ts';
import type {
  CollectedTest,
  Ending,
  Failure,
  FixtureCost,
  Location,
  Problem,
  PytestRun,
  RunJob,
  RunRequest,
  TestResult,
} from './types.ts';

/** What a run has found so far. It knows nothing of processes or of time limits. */
export class RunState {
  private readonly time = Date.now();
  private readonly results: TestResult[] = [];
  private readonly problems: Problem[] = [];
  private readonly fixtures = new Map<string, FixtureCost>();
  private readonly locations = new Map<string, Location>();
  private readonly builder: RecordingBuilder;
  private readonly environment: string;
  /** Files that are broken or skipped whole. Under pytest-xdist, every worker reports them. */
  private readonly unloaded = new Set<string>();
  private collected: CollectedTest[] = [];
  private collection: Collected | undefined;
  private versions: PytestRun['versions'];
  private filters: PytestRun['filters'];
  private stopped = false;
  private finished = false;
  private wasForked = false;

  constructor(
    private readonly request: RunRequest,
    private readonly job: RunJob,
  ) {
    this.builder = new RecordingBuilder(request.record === 'branches');
    this.environment = request.record ? environmentFingerprint(request.interpreter) : '';
  }

  /** `during` is the test or file that the message's process is busy with. */
  accept(message: Message, during: string | undefined): void {
    switch (message.event) {
      case 'started':
        return this.job.onEvent?.({ kind: 'started', id: message.id });
      case 'result':
        return this.acceptResult(message, message.worker);
      case 'hello':
        this.versions = message.versions;
        return;
      case 'filters':
        this.filters ??= { keyword: message.keyword, marker: message.marker };
        return;
      case 'collecting':
        return this.job.onProgress?.({ message: `Collecting ${message.path}`, done: 0 });
      case 'collected':
        return this.collection ? undefined : this.acceptCollection(message);
      case 'loadError':
        if (!this.unloaded.has(message.id)) this.report(problems.loadError(message));
        return void this.unloaded.add(message.id);
      case 'skippedWhole':
        if (this.unloaded.has(message.id)) return;
        this.unloaded.add(message.id);
        return this.acceptResult({ ...message, event: 'result', outcome: 'skipped', seconds: [0, 0, 0] });
      case 'unfit':
        return this.report(problems.unfit(message, this.request.interpreter));
      case 'usageError':
        return this.report(problems.usageError(message.message));
      case 'internalError':
        return this.report(problems.internalError(message.failure, during));
      case 'interrupted':
        // pytest-xdist stops at the first failure by interrupting itself.
        if (/^[\w.]*Interrupted\b/.test(message.message)) this.stopped = true;
        else this.report(problems.interrupted(message.message, during));
        return;
      case 'flood':
        return this.report(problems.flood(during, message.bytes, false));
      case 'djangoSetup':
        return this.report(problems.djangoSetup(message));
      case 'oneProcess':
        return this.report(problems.oneProcess(message.message));
      case 'forked':
        this.wasForked = true;
        return;
      case 'adapterOff':
        return this.report(problems.adapterOff(message.message));
      case 'covOff':
        return this.report(problems.COV_OFF);
      case 'finishing':
        this.stopped ||= message.stopped;
        return;
      case 'finished':
        this.finished ||= !message.worker;
        if (message.work) this.builder.add(message.worker ?? '', message.work);
        // pytest has its summary and a last collection of garbage still to do.
        if (!message.worker) this.builder.prepare();
        return message.fixtures.forEach((cost) => this.addFixture(cost));
    }
  }

  report(problem: Problem): void {
    if (this.problems.some(({ cause }) => cause === problem.cause)) return;
    this.problems.push(problem);
    this.job.onEvent?.({ kind: 'problem', problem });
  }

  /** For a test that never came to its end. */
  fail(id: string, failure: Failure, seconds: number): void {
    this.acceptResult({
      event: 'result',
      id,
      outcome: 'failed',
      seconds: [0, seconds, 0],
      failures: [failure],
    });
  }

  hasErrors(): boolean {
    return this.problems.some(({ warning }) => !warning);
  }

  private acceptResult({ id, outcome, seconds, failures, reason, reruns, work }: Result, worker = ''): void {
    const result: TestResult = {
      id,
      outcome,
      durations: { setup: seconds[0], run: seconds[1], teardown: seconds[2] },
      location: this.locations.get(id) ?? { path: splitTestId(id).path, line: 1 },
      ...(failures?.[0] && { failure: failures[0] }),
      ...(failures?.[1] && { otherFailures: failures.slice(1) }),
      ...(reason && { reason }),
      ...(reruns && { reruns }),
    };
    this.results.push(result);
    this.job.onEvent?.({ kind: 'result', result });
    const total = Math.max(this.collected.length, this.results.length);
    this.job.onProgress?.({ message: id, done: this.results.length, total });
    if (work) this.builder.add(worker, work, id);
  }

  private acceptCollection(collection: Collected): void {
    this.collection = collection;
    this.collected = collection.tests.map(([id, line, path, markers, keywords]) => {
      const location = { path: path ?? splitTestId(id).path, line };
      this.locations.set(id, location);
      return markers ? { id, location, markers, keywords } : { id, location };
    });
    this.job.onEvent?.({ kind: 'collected', tests: this.collected });
    if (this.request.lenient) return;
    // A file that could not be loaded has said so already.
    const explained = (id: string): boolean =>
      [...this.unloaded].some((other) => isUnder(id, other) || isUnder(other, id));
    const unknown = collection.unmatched.filter((id) => !explained(id));
    const known = unknown.length > 0 ? [...this.locations.keys(), ...(collection.leftOut ?? [])] : [];
    unknown.forEach((id, i) => this.report(problems.unknownTest(id, i < 10 ? known : [])));
    for (const id of collection.widened) this.report(problems.widened(id));
  }

  private addFixture(cost: FixtureCost): void {
    const key = JSON.stringify([cost.name, cost.scope, cost.location]);
    const { setups = 0, seconds = 0 } = this.fixtures.get(key) ?? {};
    this.fixtures.set(key, { ...cost, setups: setups + cost.setups, seconds: seconds + cost.seconds });
  }

  /** How a run ended in which pytest returned this exit status. Never a pass without good reason. */
  conclude(status: number, output: string): Ending {
    const failed = this.results.some(({ failure }) => failure);
    const ran = this.request.collectOnly || this.results.length >= this.collected.length;
    if (!this.hasErrors()) {
      if (this.finished && this.collection && this.collected.length + this.results.length === 0) {
        const { deselected } = this.collection;
        const { lenient, keyword, marker } = this.request;
        if (!lenient || keyword || marker) this.report(problems.noTests(this.request, deselected));
      } else if (!this.finished || (!failed && (!ran || (status !== 0 && status !== 5))) || status > 2) {
        if (status !== 5 || !ran) this.report(problems.unexplainedStatus(status, output));
      }
    }
    const has = (...codes: Problem['code'][]): boolean =>
      this.problems.some(({ code }) => codes.includes(code));
    if (!this.finished || !this.collection || has('usage-error') || status === 3) return 'broken';
    if (has('crash')) return 'crashed';
    return (this.stopped && !ran) || has('interrupted') || !ran ? 'stopped' : 'finished';
  }

  finish(ending: Ending, output: string): PytestRun {
    const { root, directory, tests, keyword, marker, shard, collectOnly, record } = this.request;
    const whole = !tests && !keyword && !marker && !shard && !collectOnly;
    const complete = whole && ending === 'finished' && !this.problems.some(({ failure }) => failure);
    const name = pathFrom(root, resolve(root, directory));
    const environments = new Map([[name, this.environment]]);
    return {
      collected: this.collected,
      deselected: this.collection?.deselected ?? 0,
      results: this.results,
      fixtures: [...this.fixtures.values()],
      problems: this.problems,
      recording: record ? this.builder.finish({ time: this.time, environments, complete }) : EMPTY_RECORDING,
      resources: this.builder.resources(),
      wasForked: this.wasForked,
      ending,
      existing: this.existence(),
      output,
      versions: this.versions,
      filters: this.filters,
    };
  }

  private existence(): (id: string) => boolean {
    const { leftOut, files, passedOver } = this.collection ?? {};
    const [searched, others, unopened] = [leftOut && files, leftOut, passedOver].map((ids) => new Set(ids));
    const onDisk = new Map<string, boolean>();
    const { locations, request } = this;
    return (id) => {
      if (locations.has(id) || others!.has(id)) return true;
      const { path: file, name } = splitTestId(id);
      if (!searched!.has(file)) {
        if (!onDisk.has(file)) onDisk.set(file, existsSync(join(request.root, file)));
        return onDisk.get(file)!;
      }
      const names = [file, ...name.split('::')];
      return names.some((_, depth) => unopened!.has(names.slice(0, depth + 1).join('::')));
    };
  }
}
