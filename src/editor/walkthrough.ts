import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Project } from './project.ts';

/** VS Code has no event for having read the walkthroughs, so wait this long. It needs a few milliseconds. */
const READING_MS = 500;

let prepared: Promise<void> | undefined;

/**
 * VS Code reads extensions' walkthroughs only when something first asks about one. Until then it ticks no step, and
 * opens its own in place of ours. Asking about a step that does not exist changes nothing else.
 */
function prepareWalkthrough(): Promise<void> {
  const wait = (): Promise<void> => sleep(READING_MS);
  return (prepared ??= Promise.resolve(
    vscode.commands.executeCommand('welcome.markStepIncomplete', 'whotests.whotests#start#none'),
  ).then(wait, wait));
}

const ticked = new Set<string>();

/** package.json completes each step on its context key. */
export function tick(step: 'run' | 'verify' | 'watch' | 'agents'): void {
  if (ticked.has(step)) return;
  ticked.add(step);
  void prepareWalkthrough().then(() =>
    vscode.commands.executeCommand('setContext', `whotests.done.${step}`, true),
  );
}

/** Ticks the steps by what has happened, whichever button, terminal or agent did it. */
export function tickWalkthrough(project: Project): vscode.Disposable {
  return project.onDidChangeState(({ results, hasVerdicts, watching }) => {
    if (results.size > 0) tick('run');
    if (hasVerdicts) tick('verify');
    if (watching) tick('watch');
  });
}

export async function showWalkthrough(): Promise<void> {
  await prepareWalkthrough();
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', 'whotests.whotests#start');
}
