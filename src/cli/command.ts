import { InvalidArgumentError, type Command } from 'commander';
import type { Job } from '../job.ts';
import type { Reply } from '../replies/text/reply.ts';
import type { OpenOptions, Workspace } from '../workspace/workspace.ts';

/** What a command may ask of the command line. */
export interface Terminal {
  /** Opens the workspace, prints the reply or the error, sets the exit code, and closes the workspace. */
  answer(
    work: (workspace: Workspace, job: Job) => Promise<Reply | undefined>,
    options?: OpenOptions,
  ): Promise<void>;
  /** Prints a reply at once, as text or JSON. For commands that answer more than once. */
  print(reply: Reply): void;
}

/** Adds commands to the program. Actions import the engine lazily, so that every command starts quickly. */
export type Commands = (program: Command, terminal: Terminal) => void;

export function withPaging(command: Command): Command {
  return command
    .option('--limit <n>', 'how many items to list', positiveInteger)
    .option('--cursor <cursor>', 'continue an earlier listing');
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(value);
}

export function percentage(value: string): number {
  const number = Number(value);
  if (value.trim() !== '' && number >= 0 && number <= 100) return number;
  throw new InvalidArgumentError('It must be a number from 0 to 100.');
}
