import type { Trace } from '../attribution/recording.ts';
import { statementStarts } from '../python/statements/branches.ts';
import type { SourceFile } from '../python/structure-types.ts';

/** Whether every recorded line is one that could have run: not blank, not a comment, not past the end. */
export function fits(
  { outside, footprints }: { readonly outside?: Trace; readonly footprints: readonly Trace[] },
  source: SourceFile | undefined,
): boolean {
  if (!source) return false;
  const runnable = Uint8Array.from(source.text.split('\n'), (line) => Number(/^\s*[^\s#]/.test(line)));
  let startOf: ((line: number) => number) | undefined;
  // An empty module is recorded as running line 0 or 1, and a string's lines may look like anything.
  const couldRun = (line: number): boolean =>
    line <= 1 || runnable[line - 1] === 1 || (startOf ??= statementStarts(source.structure))(line) !== line;
  return [outside, ...footprints].every((trace) => trace?.lines.every(couldRun) ?? true);
}
