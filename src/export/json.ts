import type { CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { percentOf } from '../attribution/percentage.ts';
import { tally } from '../history/run.ts';
import { functionsOf, type Covered } from './covered.ts';
import type { Outcomes } from './junit.ts';
import { MARK } from './mark.ts';

/** Our own format, described in docs/files.md: results, coverage, and the tests of each function. */
export function* json(outcomes?: Outcomes, covered?: Covered, caveats?: CoverageCaveats): Generator<string> {
  yield `{"generator":"${MARK}","version":1`;
  if (outcomes) {
    const { results, problems } = outcomes;
    yield `,\n"counts":${JSON.stringify(tally(results))},\n"problems":${JSON.stringify(problems)},\n"results":`;
    yield* list(results, (result) => result);
  }
  if (covered) {
    const { attribution, files, total } = covered;
    yield `,\n"coverage":${JSON.stringify({ percent: percentOf(total), ...total, ...caveats })},\n"tests":`;
    yield* list(attribution.tests, (id) => id);
    yield ',\n"files":';
    yield* list(files, (one) => ({
      path: one.path,
      percent: percentOf(one.tally),
      ...one.tally,
      missing: one.lines.filter(({ ran }) => !ran).map(({ line }) => line),
      functions: functionsOf(one).map(({ name, line, tally: { statements, covered } }) => {
        const place = { file: one.file, region: one.file.regions.get(name)! };
        const tests = [...one.file.testsIn(place.region)].sort((a, b) => a - b);
        return { name, line, verdict: attribution.reach(place, tests.length), statements, covered, tests };
      }),
    }));
  }
  yield '}\n';
}

function* list<T>(items: readonly T[], shown: (item: T) => unknown): Generator<string> {
  yield '[';
  for (const [index, item] of items.entries()) yield `${index ? ',' : ''}\n${JSON.stringify(shown(item))}`;
  yield ']';
}
