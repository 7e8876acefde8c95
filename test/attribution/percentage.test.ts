import { expect, it } from 'vitest';
import { displayPercent } from '../../src/attribution/percentage.ts';
import { project } from '../support/project.ts';

it('rounds every share of up to 80, and of 20,000, as coverage.py does', () => {
  const shares = Array.from({ length: 80 }, (_, i) => i + 1).flatMap((all) =>
    Array.from({ length: all + 1 }, (_, part) => (100 * part) / all),
  );
  shares.push(100 / 20_000, (100 * 19_999) / 20_000);
  const script =
    'import json; from coverage.results import display_covered as d; print(json.dumps([d(x, p) for x in json.load(open("x")) for p in (0, 1, 2)]))';
  const expected = JSON.parse(project({ x: JSON.stringify(shares) }).python('-c', script).stdout);
  expect(shares.flatMap((share) => [0, 1, 2].map((precision) => displayPercent(share, precision)))).toEqual(
    expected,
  );
});
