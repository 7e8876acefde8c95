import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import type { Scope, ScopePart, ScopeTarget } from '../../queries/scope.ts';
import { clip, count, lines, rangesText } from './reply.ts';

const SHOWN = 2;

/** A few lines for a run's reply: what new or edited tests add, and whether they reach their aim. */
export function scopeText({ tests, fresh, shared, targets, partial }: Scope): string {
  const functions = new Set(tests.map(withoutParameters));
  if (functions.size === 0) return '';
  const subject =
    functions.size === 1 ? clip(splitTestId(tests[0]!).name, 80) : `${functions.size} new or edited tests`;
  const size = (parts: readonly ScopePart[]): string =>
    count(
      parts.reduce((sum, part) => sum + part.lines, 0),
      'line',
    );
  const some = (parts: readonly ScopePart[], text: (part: ScopePart) => string): string =>
    parts.slice(0, SHOWN).map(text).join('; ') +
    (parts.length > SHOWN ? `; +${parts.length - SHOWN} more` : '');
  const newly =
    fresh.length > 0
      ? `${size(fresh)} newly covered (${some(fresh, ({ id, ranges }) => `${clip(id, 100)} ${rangesText(ranges, 3)}`)})`
      : 'nothing newly covered';
  const already =
    shared.length > 0 ? `, ${size(shared)} covered already (${some(shared, ({ id }) => clip(id, 100))})` : '';
  return lines(
    fresh.length + shared.length === 0
      ? `${subject}: no project code ran.`
      : `${subject}: ${newly}${already}.`,
    ...targets.slice(0, SHOWN).map((target) => targetText(target, functions.size > 1)),
    partial && fresh.length > 0 && 'Not every test has been recorded, so others may cover these lines too.',
  );
}

function targetText({ id, test, statements, covered }: ScopeTarget, isOneOfMany: boolean): string {
  const who = isOneOfMany && test ? `${clip(splitTestId(test).name, 80)}: ` : '';
  if (covered === 0) return `${who}${who ? 'never' : 'Never'} reached ${clip(id, 100)}.`;
  return `${who}${who ? 'reached' : 'Reached'} ${clip(id, 100)} (${covered} of ${count(statements, 'line')}).`;
}
