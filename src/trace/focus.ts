import type { SourceElement } from '../attribution/source-elements.ts';
import { WhoTestsError } from '../errors.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Focus } from './protocol.ts';
import { statementsOf } from './statements.ts';

const NAME_A_LINE = 'Name a line or a function, such as cart.py:12 or Cart.total.';

/** The whole statements that an element stands for. The line of a `def` stands for its function. */
export function focusOn(element: SourceElement, source: SourceFile | undefined): Focus {
  if (!source) throw new WhoTestsError('bad-element', `${element.id} is a folder.`, NAME_A_LINE);
  const { path, kind, ranges } = element;
  const [first, last] = [ranges[0]?.[0] ?? 1, ranges.at(-1)?.[1] ?? source.text.split('\n').length];
  if (kind !== 'lines') return { path, firstLine: first, lastLine: last, isFunction: true };
  const all = [...statementsOf(source)]
    .filter(([line]) => first <= line && line <= last)
    .map(([, each]) => each);
  const defined = source.structure.definitions.find(
    ({ kind, firstLine, line }) =>
      kind !== 'class' && first === last && firstLine <= first && (all[0]?.first ?? Infinity) <= line,
  );
  if (defined) return { path, firstLine: defined.firstLine, lastLine: defined.lastLine, isFunction: true };
  if (!all[0]) throw new WhoTestsError('bad-element', `${element.id} holds no statement.`, NAME_A_LINE);
  if (all.every(({ keysAround, key }) => !keysAround && !/\blambda\b/.test(key))) {
    const fix = 'Name a line in a function that uses it, and give the name as the expression.';
    throw new WhoTestsError(
      'bad-element',
      `${element.id} is outside any function, so it runs at import.`,
      fix,
    );
  }
  return { path, firstLine: all[0].first, lastLine: all.at(-1)!.last, isFunction: false };
}
