import { askOnce, pathFrom } from './channel.ts';
import type { Interpreter } from './interpreter.ts';

/** What an environment offers. */
export interface PythonDescription {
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

const TIMEOUT_MS = 60_000;

/** Undefined when the interpreter does not answer: a run then tells why. */
export async function describePython(
  interpreter: Interpreter,
  packages: readonly string[],
  signal?: AbortSignal,
): Promise<PythonDescription | undefined> {
  const root = pathFrom(interpreter.directory, interpreter.root);
  const { messages } = await askOnce<{ event: 'answer' } & PythonDescription>(
    interpreter,
    ['whotests_plugin.doctor', root, ...packages],
    { signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]) },
  );
  return messages[0];
}
