import { relative } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Interpreter } from './interpreter.ts';
import { spawnPython } from './process.ts';

/** What an environment offers. */
export interface Survey {
  /** pytest plugins, each with its version. */
  readonly plugins: readonly string[];
  /** How lines would be recorded. */
  readonly recorder: string;
  readonly forks: boolean;
  /** Why the sandbox cannot have the kernel's fence. Empty when it can. */
  readonly unfenced: string;
  /** Those of the packages asked about that are imported from an installed copy, and from where. */
  readonly copies: Readonly<Record<string, string>>;
}

const PATIENCE_MS = 60_000;

/** Undefined when the interpreter does not answer: a run then tells why. */
export async function survey(
  interpreter: Interpreter,
  packages: readonly string[],
  signal?: AbortSignal,
): Promise<Survey | undefined> {
  const root = relative(interpreter.directory, interpreter.root).replaceAll('\\', '/') || '.';
  const python = spawnPython(interpreter, ['-m', 'whotests_plugin.doctor', root, ...packages], {
    signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(signal ? [signal] : [])]),
  });
  python.on('error', () => {});
  python.stdin.end();
  python.stderr.resume();
  const answer = (await text(python.stdout)).split('\n').findLast((line) => line.startsWith('{"copies"'));
  return answer === undefined ? undefined : (JSON.parse(answer) as Survey);
}
