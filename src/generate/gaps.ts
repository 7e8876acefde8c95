import { runsOf, type LineRange } from '../attribution/lines.ts';
import type { Definition, SourceFile } from '../python/structure-types.ts';
import { statementStarts } from '../python/statements/branches.ts';
import { mutantsOf, mutatedLines } from '../mutants/mutants.ts';
import type { MutantText } from './protocol.ts';

/** A mutant that no existing test is known to kill. */
export interface OpenMutant extends MutantText {
  readonly definition: string;
  /** What it changes, on one line each. */
  readonly before: string;
  readonly after: string;
}

/** What the tests still leave unchecked in one function: where a person or a model should go on. */
export interface Gap {
  readonly definition: string;
  readonly line: number;
  /** Why it has no test at all. */
  readonly reason?: string;
  readonly missing: readonly LineRange[];
  /** On lines that tests do run. Some may behave exactly as the original does. */
  readonly survivors: readonly Pick<OpenMutant, 'line' | 'before' | 'after'>[];
}

/** `isOpen` is asked with the mutant's own id, and the first line of its statement. */
export function openMutants(
  source: SourceFile,
  functions: readonly Definition[],
  isOpen: (definition: string, id: string, line: number) => boolean,
): OpenMutant[] {
  const startOf = statementStarts(source.structure);
  return functions
    .flatMap((definition) => mutantsOf(source, definition, 'full').map((mutant) => ({ definition, mutant })))
    .filter(({ definition, mutant }) => isOpen(definition.name, mutant.id, startOf(mutant.line)))
    .map(({ definition, mutant }, id) => ({
      id,
      line: startOf(mutant.line),
      first: mutant.line,
      last: mutant.endLine,
      text: mutatedLines(source, mutant).replace(/\n$/, ''),
      definition: definition.name,
      ...shortened(
        mutant.operator === 'body' ? 'body' : source.text.slice(mutant.start, mutant.end),
        mutant.replacement,
      ),
    }));
}

const LONGEST_SHOWN = 60;

/** On one line each. Of two long texts, the part where they begin to differ. */
function shortened(...texts: [string, string]): { before: string; after: string } {
  const [before, after] = texts.map((code) => code.replace(/\s+/g, ' ')) as [string, string];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = Math.max(before.length, after.length) > LONGEST_SHOWN && same > 30 ? same - 20 : 0;
  const cut = (code: string): string => (start > 0 ? '…' : '') + code.slice(start, start + LONGEST_SHOWN);
  return { before: cut(before), after: cut(after) };
}

/** The largest first. */
export function gapsOf(
  source: SourceFile,
  functions: readonly Definition[],
  unrun: ReadonlySet<number>,
  survivors: readonly OpenMutant[],
  reasons: Readonly<Record<string, string>>,
): Gap[] {
  const { statements } = source.structure;
  const left = new Set(unrun);
  const gaps = new Map<string, { gap: Gap; size: number }>();
  // Inner functions first, so that each statement goes to the nearest one around it.
  for (const { name, line, bodyLine, lastLine } of functions.toReversed()) {
    const body = statements.filter((each) => bodyLine <= each && each <= lastLine);
    const missing = body.filter((each) => left.delete(each));
    const own = survivors.filter(
      (each) => each.definition === name && body.includes(each.line) && !unrun.has(each.line),
    );
    if (missing.length + own.length === 0 || gaps.has(name)) continue;
    const reason = missing.length === body.length && Object.hasOwn(reasons, name) ? reasons[name] : undefined;
    const gap = {
      definition: name,
      line,
      ...(reason && { reason }),
      missing: runsOf(missing, statements),
      survivors: own.map(({ line, before, after }) => ({ line, before, after })),
    };
    gaps.set(name, { gap, size: 3 * missing.length + own.length });
  }
  return [...gaps.values()].sort((a, b) => b.size - a.size || a.gap.line - b.gap.line).map(({ gap }) => gap);
}
