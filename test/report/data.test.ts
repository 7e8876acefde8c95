import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { squarify } from '../../media/report/squarify.ts';
import { Report } from '../../media/report/report.ts';
import { contextOf } from '../../src/attribution/recording.ts';
import { TestSets } from '../../src/report/test-sets.ts';
import { SHOP } from '../github/shop.ts';
import { project } from '../support/project.ts';

const dataOf = (html) =>
  JSON.parse(gunzipSync(Buffer.from(/application\/gzip">([^<]*)/.exec(html)[1], 'base64')));
const functionsOf = (shop) => {
  shop.whotests('report');
  return Object.fromEntries(
    dataOf(shop.read('.whotests/report.html')).files.flatMap((file) =>
      file.functions.map((fn) => [fn.name, fn]),
    ),
  );
};

test('the page reads back, for each line, the tests of the footprints that hold it', () => {
  const subset = (size) => fc.uniqueArray(fc.nat(size - 1), { minLength: 1 });
  const order = fc.shuffledSubarray([...Array(12).keys()], { minLength: 12 });
  fc.assert(
    fc.property(
      fc.array(fc.record({ lines: subset(8), tests: subset(12) })),
      order,
      (footprints, positions) => {
        const sets = new TestSets(positions, 12);
        const byLine = sets.byLine(
          footprints.map(({ lines, tests }) => ({
            lines,
            contexts: tests.map((one) => contextOf(one, 'run')),
          })),
        );
        const report = new Report({ files: [], sets: sets.sets, tests: [...Array(12).keys()] });
        for (let line = 0; line < 8; line++) {
          const wanted = new Set(
            footprints.flatMap(({ lines, tests }) =>
              lines.includes(line) ? tests.map((one) => positions[one]) : [],
            ),
          );
          const set = byLine.get(line) ?? 0;
          expect(new Set(report.testsOf(set))).toEqual(wanted);
          expect(report.sizeOf(set)).toBe(wanted.size);
          expect(new Set(positions.filter((one) => report.includes(set, one)))).toEqual(wanted);
        }
      },
    ),
    { seed: 7 },
  );
});

test("the map's tiles are in proportion, inside the box, and apart", () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 999 }), { minLength: 1 }), (weights) => {
      const tiles = squarify(weights, (weight) => weight, { x: 0, y: 0, width: 300, height: 200 });
      const total = weights.reduce((sum, weight) => sum + weight);
      expect(tiles).toHaveLength(weights.length);
      for (const [i, [weight, a]] of tiles.entries()) {
        expect(a.width * a.height).toBeCloseTo((60_000 * weight) / total);
        expect(Math.max(a.x + a.width - 300, a.y + a.height - 200)).toBeLessThan(1e-6);
        for (const [, b] of tiles.slice(0, i))
          expect(Math.max(a.x - b.x - b.width, a.y - b.y - b.height)).toBeGreaterThan(-1e-6);
      }
    }),
    { seed: 7 },
  );
});

test('a verdict is not painted once its code has changed, and new code is not called untested', () => {
  const shop = project(SHOP);
  shop.whotests('verify');
  expect(functionsOf(shop)['Cart::total'].state).toBe('checked');
  shop.replace(
    'src/shop/cart.py',
    'return sum(self.prices)',
    'if not self.prices:\n            return 0\n        return sum(self.prices)',
  );
  shop.replace('src/shop/cart.py', 'def _checked', 'def fresh():\n    return 1\n\n\ndef _checked');
  expect(functionsOf(shop)).toMatchObject({
    'Cart::total': { state: 'executed', note: 'It was checked before the latest changes.' },
    fresh: { state: 'unknown' },
    rate: { state: 'untested' },
  });
  expect(shop.whotests('report').stdout).toContain('src/shop/cart.py changed after the tests ran');
  shop.write({ 'tests/test_broken.py': 'import nowhere\n' });
  shop.whotests('run');
  expect(shop.whotests('report').stdout).toContain('could not collect tests/test_broken.py');
});

test("has coverage.py's percentage, replaces only a report, and needs a recording", () => {
  const shop = project(SHOP);
  expect(shop.whotests('report')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('whotests run'),
  });
  shop.python('-m', 'pytest', '--cov=src', '--cov-branch', '--cov-context=test');
  const percent = shop.python('-m', 'coverage', 'report', '--format=total').stdout.trim();
  for (const path of ['out/', 'out', 'out/report.html'])
    expect(shop.whotests('report', path).stdout).toContain(`${percent}% covered, 2 files, 1 test`);
  expect(dataOf(shop.read('out/report.html')).files[0].partial).toEqual([18]);
  expect(shop.whotests('report', 'README.md')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not a WhoTests report'),
  });
  expect(shop.read('README.md')).toBe('# Shop\n');
});
