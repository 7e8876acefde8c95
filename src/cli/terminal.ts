import { errorText, explain } from '../errors.ts';
import type { Progress } from '../job.ts';
import { printable } from '../printable.ts';
import { clip, type Reply } from '../replies/text/reply.ts';
import { Workspace } from '../workspace/workspace.ts';
import type { Terminal } from './command.ts';

export const EXIT = { failed: 1, unable: 2 } as const;

export interface GlobalOptions {
  readonly directory?: string;
  readonly json?: boolean;
  readonly coverageFile?: string[];
}

const PROGRESS_EVERY_MS = 100;

export function createTerminal(globals: () => GlobalOptions): Terminal {
  let progressAt = 0;

  function showProgress({ message, done, total }: Progress): void {
    if (Date.now() - progressAt < PROGRESS_EVERY_MS) return;
    progressAt = Date.now();
    const line = `${total ? `${Math.floor((100 * done) / total)}% ` : ''}${printable(message).replaceAll('\n', ' ')}`;
    process.stderr.write(`\r\x1b[K${clip(line, (process.stderr.columns || 80) - 1)}`);
  }

  function clearProgress(): void {
    if (progressAt > 0) process.stderr.write('\r\x1b[K');
    progressAt = 0;
  }

  function print({ text, data }: Reply): void {
    clearProgress();
    process.stdout.write(
      `${globals().json ? JSON.stringify(data) : process.stdout.isTTY ? printable(text) : text}\n`,
    );
  }

  function fail(error: unknown): void {
    clearProgress();
    const { code, message, fix } = explain(error);
    if (globals().json) process.stdout.write(`${JSON.stringify({ error: { code, cause: message, fix } })}\n`);
    process.stderr.write(`${printable(errorText(error))}\n`);
    if (code === 'internal' && error instanceof Error) process.stderr.write(`${error.stack}\n`);
    process.exitCode = EXIT.unable;
  }

  const answer: Terminal['answer'] = async (work, options) => {
    const cancel = new AbortController();
    // The first Ctrl+C asks the work to stop its child processes; a second one ends us at once.
    process.once('SIGINT', () => cancel.abort());
    // SIGTERM and SIGHUP get no handler, which could not run while this thread is busy. The system ends us,
    // and our Python processes end when their input closes. A container's first process is not ended, so it
    // needs one.
    if (process.pid === 1) process.once('SIGTERM', () => cancel.abort());
    let workspace: Workspace | undefined;
    try {
      const { directory = '.', coverageFile } = globals();
      workspace = Workspace.open(directory, {
        ...options,
        settings: { coverageFiles: coverageFile, ...options?.settings },
      });
      const reply = await work(workspace, {
        signal: cancel.signal,
        onProgress: process.stderr.isTTY ? showProgress : undefined,
      });
      if (reply) print(reply);
      if (reply?.unable) process.exitCode = EXIT.unable;
      else if (reply?.failed) process.exitCode = EXIT.failed;
    } catch (error) {
      fail(error);
    } finally {
      await workspace?.close();
    }
  };
  return { answer, print };
}
