import { WhoTestsError } from '../errors.ts';
import { askOnce, pathFrom } from '../runner/channel.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import type { Workspace } from '../workspace/workspace.ts';

const FOLDER = 'sandbox';

/** What a worker needs to know of the sandbox. */
export async function prepareSandbox(
  workspace: Workspace,
  interpreter: Interpreter,
): Promise<{ folder: string; allow: readonly string[] }> {
  const { store } = workspace;
  // Writing through the store also makes the .gitignore that keeps saved copies out of git.
  if (!store.has(`${FOLDER}/turn.lock`)) store.write(`${FOLDER}/turn.lock`, '');
  await finishRestoring(workspace, interpreter);
  return { folder: store.path(FOLDER), allow: (await workspace.settings()).sandboxAllow ?? [] };
}

/** Puts back the files that were changed when a worker was killed, or waits for one that is changing them. */
export async function finishRestoring({ store }: Workspace, interpreter: Interpreter): Promise<void> {
  if (!store.has(`${FOLDER}/undo`)) return;
  const folder = pathFrom(interpreter.directory, store.path(FOLDER));
  const { exit, lastLines } = await askOnce(interpreter, ['whotests_sandbox', folder]);
  if (exit.code === 0) return;
  throw new WhoTestsError(
    'not-restored',
    `Files that an interrupted run changed could not be put back: ${lastLines(1)}`,
    `Remove the cause and try again. Their copies are in ${store.path(FOLDER)}/undo; delete it to go on without them.`,
  );
}
