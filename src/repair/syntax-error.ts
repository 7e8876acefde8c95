import { WhoTestsError } from '../errors.ts';
import type { Failure } from '../runner/types.ts';
import type { Patch } from './edits.ts';

/** Where Python could not compile a file of the workspace. */
export interface SyntaxFault {
  readonly path: string;
  readonly line: number;
  readonly message: string;
}

/** Undefined too for a SyntaxError that running code raised, as `eval` or a parser does. */
export function syntaxFaultOf(failure: Failure | undefined): SyntaxFault | undefined {
  const frame = failure?.frames.at(-1);
  if (!failure || !frame?.user || frame.function !== '<module>') return undefined;
  if (!/^(Syntax|Indentation|Tab)Error$/.test(failure.type)) return undefined;
  return { path: frame.path, line: frame.line, message: `${failure.type}: ${failure.message}` };
}

export const syntaxText = ({ path, line, message }: SyntaxFault): string => `${path}:${line}: ${message}`;

/** `mend` holds committed lines that are not offered as a patch, such as a test file's. */
export function syntaxError(fault: SyntaxFault, mend: Patch = []): WhoTestsError {
  const edit = mend.find(({ text }) => text.trim() !== '');
  const committed = edit ? ` In the last commit, line ${edit.line} is: ${edit.text.trim()}` : '';
  return new WhoTestsError('syntax-error', syntaxText(fault), `Correct it, and ask again.${committed}`);
}
