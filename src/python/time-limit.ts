import { createContext, Script } from 'node:vm';
import { WhoTestsError } from '../errors.ts';

/** Far more than any file written by hand or by a generator needs, on a busy machine too. */
export const millisecondsFor = (text: string): number => 4000 + Math.ceil(text.length / 250);

/** The message quotes the start of `text`, because the parser is not told the file's path. */
export function tooComplex(text: string): WhoTestsError {
  return new WhoTestsError(
    'too-complex',
    `The Python code that starts with ${JSON.stringify(text.trimStart().slice(0, 40))} is too long or too deeply nested to be read.`,
    "Split it, or leave its file out with `omit` in coverage.py's configuration.",
  );
}

let runner: { script: Script; context: { work?: () => unknown } } | undefined;

/** Runs synchronous work, and throws `tooSlow()` when its time is up. V8 can stop a regular expression too. */
export function withinTime<T>(milliseconds: number, work: () => T, tooSlow: () => Error): T {
  const { script, context } = (runner ??= { script: new Script('work()'), context: createContext({}) });
  context.work = work;
  try {
    return script.runInContext(context, { timeout: milliseconds, displayErrors: false }) as T;
  } catch (error) {
    throw (error as { code?: unknown } | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? tooSlow() : error;
  } finally {
    context.work = undefined;
  }
}
