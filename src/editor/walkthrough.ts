import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';

/** VS Code has no event for having read the walkthroughs, so wait this long. It needs a few milliseconds. */
const READING_MS = 500;

let prepared: Promise<void> | undefined;

/**
 * VS Code reads extensions' walkthroughs only when something first asks about one. Until then it ticks no step, and
 * opens its own in place of ours. Asking about a step that does not exist changes nothing else.
 */
export function prepareWalkthrough(): Promise<void> {
  const wait = (): Promise<void> => sleep(READING_MS);
  return (prepared ??= Promise.resolve(
    vscode.commands.executeCommand('welcome.markStepIncomplete', 'whotests.whotests#start#none'),
  ).then(wait, wait));
}

export async function showWalkthrough(): Promise<void> {
  await prepareWalkthrough();
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', 'whotests.whotests#start');
}
