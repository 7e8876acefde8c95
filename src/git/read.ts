import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { git } from './git.ts';

/** Git hooks set these, and git would then work on the hook's repository. */
export const OWN_REPOSITORY: NodeJS.ProcessEnv = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
  GIT_COMMON_DIR: undefined,
};

/** Runs a git command that only reads. It never fetches, as a partial clone's configuration could otherwise make it do. */
export function readGit(directory: string, args: readonly string[], input?: string): Promise<Buffer> {
  const env = { ...OWN_REPOSITORY, GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' };
  // Named outright, since `safe.bareRepository` may forbid git to discover a bare one.
  return git(directory, isBare(directory) ? ['--git-dir=.', ...args] : args, {
    env,
    ...(input && { input }),
  });
}

export function isBare(directory: string): boolean {
  return ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(directory, name)));
}

/** The output of a command, or undefined when git fails. */
export async function askGit(directory: string, args: readonly string[]): Promise<string | undefined> {
  try {
    return (await readGit(directory, args)).toString().replace(/\r?\n$/, '');
  } catch (error) {
    if (error instanceof WhoTestsError && error.code === 'git-failed') return undefined;
    throw error;
  }
}
