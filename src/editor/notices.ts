import * as vscode from 'vscode';
import { explain } from '../errors.ts';
import type { RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import { type Advice, adviceFor, type Button, problemOf } from './advice.ts';
import { targetOf } from './locations.ts';
import type { Project } from './project.ts';
import { commandLink, escapeMarkdown, unlinked } from './wording.ts';

let channel: vscode.LogOutputChannel | undefined;

export function log(): vscode.LogOutputChannel {
  return (channel ??= vscode.window.createOutputChannel('WhoTests', { log: true }));
}

export function describe(error: unknown): string {
  return adviceFor(problemOf(error)).text;
}

export function logError(error: unknown): void {
  log().error(describe(error));
}

const isCancellation = (error: unknown): boolean =>
  error instanceof vscode.CancellationError ||
  (error as Error | undefined)?.name === 'AbortError' ||
  explain(error).code === 'cancelled';

export function press({ command, location }: Button, project?: Project): Thenable<unknown> {
  return vscode.commands.executeCommand(command, project && targetOf(project, '.', location));
}

/** For tooltips and the Test Explorer: a paragraph for each, with its buttons as links. */
export function adviceMarkdown(all: readonly Advice[], project: Project): vscode.MarkdownString {
  const link = ({ label, command, location }: Button): string =>
    commandLink(label, command, targetOf(project, '.', location));
  const paragraphs = all.map(
    ({ text, buttons }) => `${escapeMarkdown(text)} ${buttons.map(link).join(' · ')}`,
  );
  const markdown = new vscode.MarkdownString(paragraphs.join('\n\n'));
  markdown.isTrusted = {
    enabledCommands: all.flatMap(({ buttons }) => buttons.map(({ command }) => command)),
  };
  return markdown;
}

export function showError(error: unknown, project?: Project): void {
  if (!isCancellation(error)) showProblem(problemOf(error), project);
}

/**
 * Answers a command that failed. An extension cannot withdraw a notification, and VS Code keeps an error's on
 * screen, so this is a warning, which hides by itself. The status bar tells of a problem for as long as it lasts.
 */
export function showProblem(problem: RunProblem, project?: Project): void {
  const { text, buttons } = adviceFor(problem);
  log().error(text);
  void vscode.window
    .showWarningMessage(unlinked(text), ...buttons.map(({ label }) => label))
    .then((chosen) => {
      const button = buttons.find(({ label }) => label === chosen);
      return button && press(button, project);
    });
}

export function tell(message: string, buttons: Record<string, () => unknown> = {}): void {
  Promise.resolve(vscode.window.showInformationMessage(unlinked(message), ...Object.keys(buttons)))
    .then((chosen) => chosen && buttons[chosen]?.())
    .catch(showError);
}

export function signalOf(...tokens: vscode.CancellationToken[]): AbortSignal {
  const controller = new AbortController();
  for (const token of tokens) {
    if (token.isCancellationRequested) controller.abort();
    else token.onCancellationRequested(() => controller.abort());
  }
  return controller.signal;
}

export interface ProgressOptions {
  /** Give the result even after Cancel: it says how far the work came, or that something was written. */
  readonly evenIfCancelled?: boolean;
}

/** Does `work` behind a notification that shows its progress and can cancel it. */
export function withProgress<T>(
  title: string,
  work: (job: Job) => Promise<T>,
  { evenIfCancelled = false }: ProgressOptions = {},
): Thenable<T> {
  const options = {
    title: unlinked(title),
    location: vscode.ProgressLocation.Notification,
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (bar, token) => {
    let shown = 0;
    try {
      const result = await work({
        signal: signalOf(token),
        onProgress({ message, done, total }) {
          const increment = total ? Math.max(0, (100 * done) / total - shown) : undefined;
          shown += increment ?? 0;
          bar.report({ message: unlinked(message), increment });
        },
      });
      if (token.isCancellationRequested && !evenIfCancelled) throw new vscode.CancellationError();
      return result;
    } catch (error) {
      throw token.isCancellationRequested ? new vscode.CancellationError() : error;
    }
  });
}
