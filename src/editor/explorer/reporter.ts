import * as vscode from 'vscode';
import type { RunProblem } from '../../history/run.ts';
import { contextLines } from '../../replies/text/failure-context.ts';
import type { Failure, Location, Problem, RunEvent, TestResult } from '../../runner/types.ts';
import { adviceFor } from '../advice.ts';
import { locationOf } from '../locations.ts';
import type { Project } from '../project.ts';
import { placeNow } from '../state/project-state.ts';
import type { TestTree } from './tree.ts';

/** Shows one run's events in the Test Explorer as they come. */
export class Reporter {
  private readonly problems = new Set<string>();

  constructor(
    readonly run: vscode.TestRun,
    private readonly tree: TestTree,
    private readonly project: Project,
  ) {}

  show(event: RunEvent): void {
    switch (event.kind) {
      case 'collected':
        for (const { id, location } of event.tests) this.run.enqueued(this.itemOf(id, location));
        return;
      case 'started':
        return this.run.started(this.tree.ensure(event.id));
      case 'result':
        return this.result(event.result);
      case 'problem':
        return this.problem(event.problem);
    }
  }

  print(text: string, item?: vscode.TestItem): void {
    // The results panel is a terminal, so it needs CRLF line ends.
    this.run.appendOutput(`${text.trimEnd()}\n`.replace(/\r?\n/g, '\r\n'), undefined, item);
  }

  loadError(item: vscode.TestItem, { cause, failure }: RunProblem): void {
    this.run.errored(item, failure ? this.messageOf(failure) : new vscode.TestMessage(cause));
  }

  private itemOf(id: string, location: Location): vscode.TestItem {
    return this.tree.ensure(id, placeNow(this.project.state, location));
  }

  private result({
    id,
    outcome,
    durations,
    location,
    failure,
    otherFailures = [],
    reason,
  }: TestResult): void {
    const item = this.itemOf(id, location);
    const milliseconds = 1000 * (durations.setup + durations.run + durations.teardown);
    if (outcome === 'passed' || outcome === 'xpassed') return this.run.passed(item, milliseconds);
    if (outcome === 'skipped' || outcome === 'xfailed') {
      this.print(`${id} ${outcome}${reason ? `: ${reason}` : ''}`, item);
      return this.run.skipped(item);
    }
    const failures = failure ? [failure, ...otherFailures] : otherFailures;
    for (const [stream, text] of failures.flatMap(({ output = {} }) => Object.entries(output))) {
      this.print(`${id}, ${stream}:\n${text}`, item);
    }
    const messages = failures.map((each) => this.messageOf(each, location));
    this.run[outcome === 'failed' ? 'failed' : 'errored'](item, messages, milliseconds);
  }

  private problem(problem: Problem): void {
    if (this.problems.has(problem.cause)) return;
    this.problems.add(problem.cause);
    this.print(adviceFor(problem).text);
  }

  /** A plain string, which VS Code does not read as Markdown, at the deepest line of the user's code. */
  private messageOf(failure: Failure, test?: Location): vscode.TestMessage {
    const { type, message, comparison, frames, subtest, locals } = failure;
    const text = [
      (subtest ? `${subtest}: ` : '') + (message.startsWith('assert ') ? message : `${type}: ${message}`),
      ...contextLines(failure),
      ...Object.entries(locals).map(([name, value]) => `${name} = ${value}`),
    ].join('\n');
    // A diff view shows the two sides in place of the text, and `500` against `200` explains nothing.
    const isExplainedByText = failure.related !== undefined || (failure.http?.at(-1)?.status ?? 0) >= 300;
    const shown =
      comparison?.operator === '==' && !isExplainedByText
        ? vscode.TestMessage.diff(text, comparison.expected, comparison.actual)
        : new vscode.TestMessage(text);
    const place = frames.findLast((frame) => frame.user) ?? test;
    shown.location = place && locationOf(this.project, place);
    const server = failure.related?.findLast(({ role }) => role === 'server' || role === 'refusal');
    shown.stackTrace = [...frames, ...(server?.frames.filter(({ user }) => user) ?? [])]
      .toReversed()
      .map(
        (frame) =>
          new vscode.TestMessageStackFrame(
            frame.function,
            this.project.uriOf(frame.path),
            locationOf(this.project, frame).range.start,
          ),
      );
    if (failure.phase !== 'collect') shown.contextValue = 'whotests.failure';
    return shown;
  }
}
