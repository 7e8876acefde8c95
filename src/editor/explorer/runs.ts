import * as vscode from 'vscode';
import { explain } from '../../errors.ts';
import { logError, showProblem, signalOf } from '../notices.ts';
import type { Project } from '../project.ts';
import type { RequestOf, ResultOf } from '../protocol.ts';
import { isOn, onSettingsChange } from '../settings.ts';
import { isLoadError } from '../state/project-state.ts';
import type { Display, LiveRun } from './display.ts';

interface RunOptions {
  readonly request?: vscode.TestRunRequest;
  readonly token?: vscode.CancellationToken;
  /** Called before the run ends, with the tests that ran. */
  readonly then?: (run: vscode.TestRun, tests: string[]) => Promise<void>;
}

/** Starts a project's test runs, single and continuous. */
export class Runs implements vscode.Disposable {
  private readonly watches = new Map<AbortController, { native: boolean }>();

  constructor(
    private readonly display: Display,
    private readonly project: Project,
  ) {}

  async run(selection: RequestOf<'runTests'>, options: RunOptions = {}): Promise<ResultOf<'runTests'>> {
    await this.project.saveAll();
    const live = this.display.begin(options.request);
    const signal = signalOf(live.run.token, ...(options.token ? [options.token] : []));
    const tests: string[] = [];
    let end: ResultOf<'runTests'> | undefined;
    try {
      end = await this.project.call('runTests', selection, {
        signal,
        onEvent: (event) => {
          if (event.kind === 'result') tests.push(event.result.id);
          if (event.kind === 'begin') live.id = event.id;
          else live.show(event);
        },
      });
      if (tests.length > 0) await options.then?.(live.run, tests);
      // Where the other files ran, the status bar and the tree are enough to tell of one that did not load.
      const problem = end.problems.find((each) => tests.length === 0 || !isLoadError(each));
      if (problem && !signal.aborted) showProblem(problem, this.project);
      return end;
    } finally {
      live.end(end?.text, signal.aborted);
    }
  }

  /** Runs what each save affects, until `token` is cancelled or `stopWatching` is called. */
  async watch(
    tests?: string[],
    request?: vscode.TestRunRequest,
    token?: vscode.CancellationToken,
  ): Promise<void> {
    const { keeper } = this.project;
    const stop = new AbortController();
    token?.onCancellationRequested(() => stop.abort());
    this.watches.set(stop, { native: !!token });
    keeper.update({ watching: true });
    try {
      while (!stop.signal.aborted) {
        await this.follow(tests, request, stop.signal).catch((error: unknown) => {
          if (!stop.signal.aborted && !/^(engine-stopped|cancelled)$/.test(explain(error).code)) throw error;
        });
      }
    } finally {
      this.watches.delete(stop);
      keeper.update({ watching: this.watches.size > 0, blocked: undefined });
    }
  }

  stopWatching(): void {
    for (const [stop, { native }] of this.watches) {
      stop.abort();
      if (native) void vscode.commands.executeCommand('testing.stopContinuousRun');
    }
  }

  dispose(): void {
    for (const stop of this.watches.keys()) stop.abort();
  }

  /** Ends when the settings or the environment change, so that the caller starts again with the new ones. */
  private async follow(
    tests: string[] | undefined,
    request: vscode.TestRunRequest | undefined,
    stop: AbortSignal,
  ): Promise<void> {
    const { project } = this;
    const { keeper } = project;
    const restart = new AbortController();
    let live: LiveRun | undefined;
    let id = '';
    let isOutdated = false;
    const outdate = (): void => void (live ? (isOutdated = true) : restart.abort());
    const subscriptions = [
      project.onDidChangeEnvironment(outdate),
      onSettingsChange(outdate, ['whotests.confirm']),
    ];
    const begin = (): LiveRun => {
      const { include, exclude, profile } = request ?? {};
      const begun = this.display.begin(new vscode.TestRunRequest(include, exclude, profile, !!request));
      begun.id = id;
      begun.run.token.onCancellationRequested(
        () => begun === live && project.call('cancelRun', { id }).catch(logError),
      );
      return begun;
    };
    const finish = (text?: string): void => {
      const ended = live;
      live = undefined;
      ended?.end(text, ended.run.token.isCancellationRequested || stop.aborted);
      if (isOutdated) restart.abort();
    };
    try {
      await project.call(
        'watchTests',
        { tests, confirm: isOn('confirm', project.folder.uri) },
        {
          signal: AbortSignal.any([stop, restart.signal]),
          onEvent: (event) => {
            if (event.kind === 'begin') {
              finish();
              id = event.id;
              keeper.update({ blocked: undefined });
            } else if (event.kind === 'end') finish(event.text);
            else if (event.kind === 'blocked') keeper.update({ blocked: event.problem });
            else if (event.kind !== 'idle') (live ??= begin()).show(event);
            else if (event.unaffected) keeper.update({ blocked: undefined, wasCancelled: false });
          },
        },
      );
    } finally {
      vscode.Disposable.from(...subscriptions).dispose();
      finish();
    }
  }
}
