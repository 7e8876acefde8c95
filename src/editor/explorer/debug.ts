import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { WhoTestsError } from '../../errors.ts';
import type { Project } from '../project.ts';

/** Runs tests under the Python Debugger extension: one session for each pytest root, in turn. */
export async function debugTests(
  project: Project,
  tests: string[] | undefined,
  token: vscode.CancellationToken,
): Promise<void> {
  if (!hasDebugger()) {
    const fix = 'Install the Python Debugger extension.';
    throw new WhoTestsError('no-debugger', 'VS Code has no debugger for Python.', fix);
  }
  await project.saveAll();
  for (const launch of await project.call('debugLaunches', { tests })) {
    if (token.isCancellationRequested) return;
    const mark = randomUUID();
    const isOurs = (session: vscode.DebugSession): boolean =>
      session.configuration.whotests === mark && !session.parentSession;
    const subscriptions: vscode.Disposable[] = [];
    const ended = new Promise<void>((resolve) => {
      subscriptions.push(
        vscode.debug.onDidTerminateDebugSession((session) => isOurs(session) && resolve()),
        vscode.debug.onDidStartDebugSession((session) => {
          if (isOurs(session))
            subscriptions.push(token.onCancellationRequested(() => vscode.debug.stopDebugging(session)));
        }),
      );
    });
    try {
      const started = await vscode.debug.startDebugging(project.folder, {
        name: 'WhoTests: pytest',
        type: 'debugpy',
        request: 'launch',
        module: 'pytest',
        console: 'internalConsole',
        redirectOutput: true,
        whotests: mark,
        ...launch,
      });
      if (!started) return;
      await ended;
    } finally {
      vscode.Disposable.from(...subscriptions).dispose();
    }
  }
}

function hasDebugger(): boolean {
  return vscode.extensions.all.some(({ packageJSON }) => {
    const { contributes } = packageJSON as { contributes?: { debuggers?: { type?: string }[] } };
    return contributes?.debuggers?.some(({ type }) => type === 'debugpy');
  });
}
