import * as vscode from 'vscode';
import { explain, WhoTestsError } from '../../errors.ts';
import { logError, signalOf } from '../notices.ts';
import type { Project } from '../project.ts';
import type { RequestOf, ResultOf } from '../protocol.ts';
import { isOn } from '../settings.ts';
import { Reporter } from './reporter.ts';
import type { TestTree } from './tree.ts';

interface RunOptions {
  readonly request?: vscode.TestRunRequest;
  readonly token?: vscode.CancellationToken;
  /** Called before the run ends, with the tests that ran. */
  readonly then?: (run: vscode.TestRun, tests: string[]) => Promise<void>;
}

/** A project's test runs as VS Code shows them: ours, continuous ones, and those of agents and terminals. */
export class Runs implements vscode.Disposable {
  private readonly active = new Set<Reporter>();
  private readonly watches = new Map<AbortController, { native: boolean }>();
  /** The ids of the runs that the Test Explorer has been shown. */
  private readonly seen = new Set<string>();
  private readonly subscription: vscode.Disposable;
  /** Why a continuous run is waiting, such as a syntax error. */
  blocked?: string;

  constructor(
    private readonly controller: vscode.TestController,
    private readonly tree: TestTree,
    private readonly project: Project,
    private readonly onActivity: () => void,
  ) {
    this.subscription = project.onDidChange(({ kind }) => {
      if (kind === 'results') this.showOtherResults().catch(logError);
    });
  }

  get running(): boolean {
    return this.active.size > 0;
  }

  get watching(): boolean {
    return this.watches.size > 0;
  }

  /** Throws when pytest could not run the tests; a test that fails is a result. */
  async run(selection: RequestOf<'runTests'>, options: RunOptions = {}): Promise<ResultOf<'runTests'>> {
    await this.project.saveAll();
    const reporter = this.begin(options.request);
    const tests: string[] = [];
    try {
      const summary = await this.project.call('runTests', selection, {
        signal: signalOf(reporter.run.token, ...(options.token ? [options.token] : [])),
        onEvent: (event) => {
          if (event.kind === 'result') tests.push(event.result.id);
          if (event.kind === 'begin') this.seen.add(event.id);
          else reporter.show(event);
        },
      });
      reporter.print(summary.text);
      if (tests.length > 0) await options.then?.(reporter.run, tests);
      const { problem } = summary;
      if (problem) throw new WhoTestsError(problem.code, problem.cause, problem.fix);
      return summary;
    } finally {
      this.end(reporter);
    }
  }

  /** Runs what each save affects, until `token` is cancelled or `stopWatching` is called. */
  async watch(
    tests?: string[],
    request?: vscode.TestRunRequest,
    token?: vscode.CancellationToken,
  ): Promise<void> {
    const stop = new AbortController();
    token?.onCancellationRequested(() => stop.abort());
    this.watches.set(stop, { native: !!token });
    this.onActivity();
    try {
      while (!stop.signal.aborted) {
        await this.follow(tests, request, stop.signal).catch((error: unknown) => {
          if (!stop.signal.aborted && explain(error).code !== 'engine-stopped') throw error;
        });
      }
    } finally {
      this.watches.delete(stop);
      this.blocked = undefined;
      this.onActivity();
    }
  }

  stopWatching(): void {
    for (const [stop, { native }] of this.watches) {
      stop.abort();
      if (native) void vscode.commands.executeCommand('testing.stopContinuousRun');
    }
  }

  async showOtherResults(): Promise<void> {
    const latest = await this.project.call('resultsExcept', { runs: this.seen });
    const results = latest.filter(({ run }) => !this.seen.has(run));
    if (!results.length) return;
    for (const { run } of results) this.seen.add(run);
    const reporter = this.begin(undefined, 'Recorded results');
    for (const result of results) reporter.show({ kind: 'result', result });
    this.end(reporter);
  }

  dispose(): void {
    for (const stop of this.watches.keys()) stop.abort();
    this.subscription.dispose();
  }

  private async follow(
    tests: string[] | undefined,
    request: vscode.TestRunRequest | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    let reporter: Reporter | undefined;
    const finish = (): void => {
      if (reporter) this.end(reporter);
      reporter = undefined;
    };
    const watching = this.project.call(
      'watchTests',
      { tests, confirm: isOn('confirm', this.project.folder.uri) },
      {
        signal,
        onEvent: (event) => {
          if (event.kind === 'begin') {
            finish();
            this.blocked = undefined;
            this.seen.add(event.id);
          } else if (event.kind === 'end') {
            reporter?.print(event.text);
            finish();
          } else if (event.kind === 'blocked') {
            this.blocked = `${event.problem.cause} ${event.problem.fix}`;
            this.onActivity();
          } else if (event.kind === 'idle') {
            if (event.unaffected) this.blocked = undefined;
            this.onActivity();
          } else (reporter ??= this.begin(request)).show(event);
        },
      },
    );
    await watching.finally(finish);
  }

  private begin(request = new vscode.TestRunRequest(), name?: string): Reporter {
    // Not persisted: .whotests/ holds the results, and may have newer ones when the window next opens.
    const reporter = new Reporter(
      this.controller.createTestRun(request, name, false),
      this.tree,
      this.project,
    );
    this.active.add(reporter);
    this.onActivity();
    return reporter;
  }

  private end(reporter: Reporter): void {
    reporter.run.end();
    this.active.delete(reporter);
    this.onActivity();
  }
}
