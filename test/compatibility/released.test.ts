import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { REPOSITORY } from '../support/python.ts';
import { publicNames } from './public-names.ts';

// Both fixtures come from a build of the released commit, 9ab4667. Never make them again with a later one.
const HERE = join(REPOSITORY, 'test/compatibility');

/** The project on which that build did `run`, `run test_shop.py::test_total` and `verify --depth full`. */
function releasedProject() {
  const made = project({
    'pytest.ini': '[pytest]\n',
    'shop.py': `
      def total(prices):
          return sum(prices)


      def discount(price):
          return price - 5


      def label(name):
          return name.title()


      def refund(price):
          return -price
      `,
    'test_shop.py': `
      from shop import discount, label, total


      def test_total():
          assert total([1, 2]) == 3


      def test_label():
          label("tea")


      def test_discount():
          assert discount(100) == 90
      `,
  });
  cpSync(join(HERE, 'released-state'), join(made.root, '.whotests'), { recursive: true });
  return made;
}

test('every released tool, resource, prompt, command, flag and setting still exists', async () => {
  const released = JSON.parse(readFileSync(join(HERE, 'released-names.json'), 'utf8'));
  const today = await publicNames(REPOSITORY, project().root);
  expect(Object.keys(released)).toEqual(Object.keys(today));
  for (const [kind, names] of Object.entries(released)) {
    const missing = names.filter((name) => !today[kind].includes(name));
    expect(missing, kind).toEqual([]);
  }
});

const answer = (made, ...args) => JSON.parse(made.whotests('--json', ...args).stdout);

test('released recordings open whole', () => {
  const made = releasedProject();
  const testsOf = (name) => answer(made, 'covering', `shop.py::${name}`).tests.map(({ id }) => id);
  for (const name of ['total', 'discount', 'label'])
    expect(testsOf(name)).toEqual([`test_shop.py::test_${name}`]);
  expect(answer(made, 'coverage')).toMatchObject({
    percent: 87.5,
    gaps: [{ id: 'shop.py::refund', missing: [[14, 14]] }],
    edited: [],
    unverified: [],
    outdatedTests: 0,
    warnings: [],
  });
});

test('released results open whole', () => {
  const made = releasedProject();
  expect(JSON.parse(made.read(answer(made, 'export', 'json').path)).results).toMatchObject([
    { id: 'test_shop.py::test_total', outcome: 'passed', run: 'd7e71a' },
    { id: 'test_shop.py::test_label', outcome: 'passed', run: 'u665n6' },
    { id: 'test_shop.py::test_discount', outcome: 'failed', run: 'u665n6' },
  ]);
  expect(answer(made, 'failure')).toMatchObject({
    causes: [[{ failure: { comparison: { actual: '95', expected: '90' } } }]],
    stale: false,
  });
});

test('released verdicts are shown as stale, and decided again', () => {
  const made = releasedProject();
  const verdicts = () =>
    ['total', 'label'].flatMap((name) => answer(made, 'covering', `shop.py::${name}`).verified);
  const expected = (stale) => [
    { name: 'total', verdict: 'checked', counts: { assertion: 3 }, stale },
    { name: 'label', verdict: 'pseudo-tested', counts: { survived: 1 }, stale },
  ];
  expect(verdicts()).toMatchObject(expected(true));
  made.whotests('verify', '--depth', 'full');
  expect(verdicts()).toMatchObject(expected(false));
});
