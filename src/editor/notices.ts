import * as vscode from 'vscode';
import { explain } from '../errors.ts';
import type { Job } from '../job.ts';
import { unlinked } from './wording.ts';

let channel: vscode.LogOutputChannel | undefined;

export function log(): vscode.LogOutputChannel {
  return (channel ??= vscode.window.createOutputChannel('WhoTests', { log: true }));
}

export function describe(error: unknown): string {
  const { message, fix } = explain(error);
  return `${message} ${fix}`;
}

export function logError(error: unknown): void {
  log().error(describe(error));
}

const isCancellation = (error: unknown): boolean =>
  error instanceof vscode.CancellationError ||
  (error as Error | undefined)?.name === 'AbortError' ||
  explain(error).code === 'cancelled';

/** By error code, a button for the command that fixes the error. */
const FIX_BUTTONS: Record<string, [label: string, command: string]> = {
  untrusted: ['Manage Trust', 'workbench.trust.manage'],
  'no-coverage': ['Run All Tests', 'whotests.runAll'],
  'no-pytest': ['Check Set-up', 'whotests.doctor'],
  'no-python': ['Check Set-up', 'whotests.doctor'],
  'engine-down': ['Restart', 'whotests.restart'],
};

export function showError(error: unknown): void {
  if (isCancellation(error)) return;
  logError(error);
  const [label, command] = FIX_BUTTONS[explain(error).code] ?? ['Show Log', 'whotests.showLog'];
  void vscode.window
    .showErrorMessage(unlinked(describe(error)), label)
    .then((chosen) => chosen && vscode.commands.executeCommand(command));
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

/** Does `work` behind a notification that shows its progress and can cancel it. */
export function withProgress<T>(title: string, work: (job: Job) => Promise<T>): Thenable<T> {
  const options = {
    title: unlinked(title),
    location: vscode.ProgressLocation.Notification,
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (bar, token) => {
    let shown = 0;
    try {
      return await work({
        signal: signalOf(token),
        onProgress({ message, done, total }) {
          const increment = total ? Math.max(0, (100 * done) / total - shown) : undefined;
          shown += increment ?? 0;
          bar.report({ message: unlinked(message), increment });
        },
      });
    } catch (error) {
      throw token.isCancellationRequested ? new vscode.CancellationError() : error;
    }
  });
}
