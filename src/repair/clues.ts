import type { SourceTree } from '../python/structure-types.ts';
import type { TestResult } from '../runner/types.ts';
import type { Clues } from './repairs/repair.ts';

const MOST = 3;
const LITERAL = /^(-?\d+(\.\d+)?|None|True|False|\[\]|\{\}|\(\))$/;

export function cluesOf(failing: readonly TestResult[], sources: SourceTree): Clues {
  const failures = failing.flatMap(({ failure }) => failure ?? []);
  const some = (items: readonly string[]) => [...new Set(items)].slice(0, MOST);
  // The line that failed is inside a `with pytest.raises(…)`, or is that line itself.
  const expecting = failures.flatMap(({ frames }) =>
    frames
      .filter(({ user }) => user)
      .flatMap(
        ({ path, line }) =>
          sources
            .read(path)
            ?.text.split('\n')
            .slice(Math.max(0, line - 4), line) ?? [],
      ),
  );
  return {
    values: some(
      failures.flatMap(({ comparison }) =>
        comparison && LITERAL.test(comparison.expected) ? comparison.expected : [],
      ),
    ),
    expectedErrors: some(
      expecting
        .toReversed()
        .flatMap((line) => /(?:raises|assertRaises\w*)\(\s*(?:\w+\.)*(\w+)/.exec(line)?.[1] ?? []),
    ),
    raisedErrors: some(
      failures
        .flatMap(({ type, cause }) => [type, cause?.type ?? []].flat())
        .map((type) => type.split('.').at(-1)!)
        .filter((type) => !/^(AssertionError|Failed|Timeout|Crash)$/.test(type)),
    ),
  };
}
