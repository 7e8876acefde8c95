import { count } from '../../replies/text/reply.ts';
import type { FunctionView } from '../engine/file-view.ts';
import type { Basis } from '../engine/summary.ts';

/** The label for a function's tests. It says "no tests" only if the whole suite was recorded on the current code. */
export function reachText({ reach, tests, failing, edited }: FunctionView, basis: Basis): string {
  if (tests > 0)
    return count(tests, 'test') + (edited ? ' before this edit' : failing ? `, ${failing} failing` : '');
  if (edited) return 'not run since this edit';
  if (basis === 'part') return 'not run so far';
  if (reach === 'executed') return 'runs, but tests were not recorded';
  return reach === 'import-only' ? 'runs only at import' : 'no tests';
}

/** Undefined until it has been verified. */
export function verdictText({ verified }: FunctionView): string | undefined {
  if (!verified || verified.verdict === 'executed') return undefined;
  const { verdict, depth, stale, survivors } = verified;
  if (stale) return `was ${verdict}`;
  if (verdict === 'partly-checked' && survivors.length > 0)
    return `${verdict}: ${count(survivors.length, 'survivor')}`;
  return verdict === 'checked' && depth === 'quick' ? 'checked (quick)' : verdict;
}
