import * as vscode from 'vscode';
import type { RunEvent } from '../../runner/types.ts';
import { adviceFor } from '../advice.ts';
import { adviceMarkdown } from '../notices.ts';
import type { Project } from '../project.ts';
import { explorerContents, type ExplorerContents, lookOf } from '../state/explorer-contents.ts';
import { type ProjectState, setUpProblem } from '../state/project-state.ts';
import { type Corrections, ShownResults, UNDER_WAY } from '../state/shown-results.ts';
import { Reporter } from './reporter.ts';
import type { TestTree } from './tree.ts';

/** A run that the Test Explorer shows as it goes. */
export interface LiveRun {
  readonly run: vscode.TestRun;
  /** The engine's id for it. */
  id?: string;
  show(event: RunEvent): void;
  end(text?: string, wasCancelled?: boolean): void;
}

/** No test's id starts with a space. */
const PROBLEM_ID = ' problem';

/** Counts over all projects, as VS Code's list of runs does. */
let lastRun = 0;

/** Makes the Test Explorer show a project's state. Whatever a live run leaves behind is corrected when it ends. */
export class Display {
  private readonly shown = new ShownResults();
  private drawn: unknown[] = [];

  constructor(
    private readonly controller: vscode.TestController,
    private readonly tree: TestTree,
    private readonly project: Project,
  ) {}

  draw(state: ProjectState): void {
    const inputs = [state.listed, state.results, state.unsaved, state.runs, state.fault];
    if (inputs.every((input, i) => input === this.drawn[i])) return;
    const isRunStarting = state.runs.has(lastRun) && state.runs !== this.drawn[3];
    const isSame = inputs.every((input, i) => input === this.drawn[i] || input === state.runs);
    this.drawn = inputs;
    if (isSame && isRunStarting) return;
    const contents = explorerContents(state);
    const held = this.shown.heldBy(state.runs);
    this.tree.add(contents);
    const isInTree = (id: string): boolean => !!this.tree.get(id);
    this.correct(this.shown.corrections(contents.looks, { held, isInTree, lastRun }), contents, state);
    this.tree.keepOnly([...contents.places.keys(), ...held]);
    this.drawProblem(state);
  }

  /** `request` must be new: VS Code ignores a second run for a request whose first has ended. */
  begin(request = new vscode.TestRunRequest()): LiveRun {
    const [number, reporter] = this.open(request);
    const { shown } = this;
    const { keeper } = this.project;
    keeper.beginRun(number);
    return {
      run: reporter.run,
      show(event) {
        reporter.show(event);
        if (event.kind === 'collected') for (const { id } of event.tests) shown.note(id, number, UNDER_WAY);
        else if (event.kind === 'started') shown.note(event.id, number, UNDER_WAY);
        else if (event.kind === 'result') shown.note(event.result.id, number, lookOf(event.result, this.id!));
      },
      end(text, wasCancelled = false) {
        if (text) reporter.print(text);
        reporter.run.end();
        void keeper.endRun(number, wasCancelled);
      },
    };
  }

  private open(request: vscode.TestRunRequest, name?: string): [number, Reporter] {
    // Not persisted: .whotests/ holds the results, and may have newer ones when the window next opens.
    const run = this.controller.createTestRun(request, name, false);
    return [++lastRun, new Reporter(run, this.tree, this.project)];
  }

  private correct({ show, withdraw }: Corrections, contents: ExplorerContents, state: ProjectState): void {
    const failed = withdraw.flatMap(({ id, failing }) => (failing && this.tree.get(id)) || []);
    if (show.length + failed.length > 0) {
      const [number, reporter] = this.open(new vscode.TestRunRequest(), 'Recorded results');
      for (const id of show) {
        const [result, problem] = [state.results.get(id), contents.loadErrors.get(id)];
        if (result) reporter.show({ kind: 'result', result });
        else reporter.loadError(this.tree.get(id)!, problem!);
        this.shown.note(id, number, contents.looks.get(id));
      }
      // VS Code cannot take a result back. The nearest is a skipped one, dimmed as outdated.
      for (const item of failed) reporter.run.skipped(item);
      reporter.run.end();
    }
    for (const { id } of withdraw) this.shown.note(id, lastRun);
    const outdated = withdraw
      .flatMap(({ id }) => this.tree.get(id) ?? [])
      .filter((item) => !item.children.size);
    if (outdated.length > 0) this.controller.invalidateTestResults(outdated);
  }

  private drawProblem(state: ProjectState): void {
    const { items } = this.controller;
    const problem = setUpProblem(state);
    if (!problem) return items.delete(PROBLEM_ID);
    const item =
      items.get(PROBLEM_ID) ?? this.controller.createTestItem(PROBLEM_ID, 'Tests could not be listed');
    item.error = adviceMarkdown([adviceFor(problem)], this.project);
    items.add(item);
  }
}
