import { execFile } from 'node:child_process';
import { dirname, resolve as resolvePath } from 'node:path';
import { systemCode, WhoTestsError } from '../errors.ts';
import { withoutOwnSecrets } from '../secrets.ts';

export interface GitOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string | Uint8Array;
  readonly signal?: AbortSignal;
}

/** Windows looks for a program in the child's folder first, and a stranger's repository may hold a git.exe. */
const NEUTRAL_FOLDER = dirname(process.execPath);

/** Runs git without a shell or a prompt. A failure is `no-git`, or `git-failed` with git's own words. */
export function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const env = {
    ...withoutOwnSecrets(process.env),
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    LC_ALL: 'C',
    ...options.env,
  };
  return new Promise((resolve, reject) => {
    const child = execFile(
      'git',
      // A repository's own configuration may name a program as its file monitor.
      ['-C', resolvePath(cwd), '-c', 'core.fsmonitor=false', '-c', 'core.longpaths=true', ...args],
      {
        cwd: NEUTRAL_FOLDER,
        env,
        encoding: 'buffer',
        maxBuffer: 1 << 30,
        signal: options.signal,
        windowsHide: true,
      },
      (error, stdout, stderr) => (error ? reject(failure(error, stderr.toString())) : resolve(stdout)),
    );
    // git may exit before it has read its input; the exit status tells why.
    child.stdin?.on('error', () => {}).end(options.input);
  });
}

function failure(error: Error, stderr: string): Error {
  if (error.name === 'AbortError') return error;
  if (systemCode(error) === 'ENOENT') {
    return new WhoTestsError('no-git', 'git was not found.', 'Install git and put it on PATH.');
  }
  return new WhoTestsError(
    'git-failed',
    stderr.trim() || 'git failed.',
    'Check the repository with `git status`.',
  );
}
