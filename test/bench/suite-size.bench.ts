import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkout, HOME } from './corpus.ts';
import { interleave, median, spread, table, WHOTESTS } from './measure.ts';
import { timedTree } from './recording/tree.ts';
import { writeAll } from './selection/projects.ts';

/** networkx's number of tests, and ten times that. */
const SIZES = [9_100, 91_000];
const [FUNCTIONS, CASES] = [10, 5];

/** Each module has a file of tests. Every test runs a function of its own, and one that all share. */
function filesOf(tests) {
  const files = {
    'pytest.ini': '[pytest]\npythonpath = .\n',
    'app/__init__.py': '',
    'app/core.py': 'def clamp(n):\n    if n > 2:\n        return 2\n    return n\n',
  };
  for (let module = 0; module < tests / FUNCTIONS / CASES; module++) {
    const each = (text) => Array.from({ length: FUNCTIONS }, (_, index) => text(index)).join('');
    files[`app/m${module}.py`] =
      'from app.core import clamp\n' +
      each((i) => `def f${i}(n):\n    if n % 2:\n        n += ${i}\n    return clamp(n)\n`);
    files[`tests/p${Math.floor(module / 20)}/test_m${module}.py`] =
      `import pytest\nfrom app import m${module}\n` +
      each(
        (i) =>
          `@pytest.mark.parametrize("n", range(${CASES}))\ndef test_f${i}(n):\n    assert m${module}.f${i}(n) <= 2\n`,
      );
  }
  return files;
}

/** A first recording's time and memory for each test, on generated projects. The arguments are numbers of tests. */
export default async function suiteSize(given) {
  const { env, python } = checkout('marshmallow', 'suite-size');
  const sizes = given.length > 0 ? given.map(Number) : SIZES;
  const contenders = {};
  for (const size of sizes) {
    const project = { root: join(HOME, 'suite-size', `${size}`), env };
    if (!existsSync(join(project.root, '.pytest_cache'))) {
      writeAll(project.root, filesOf(size));
      // Bytecode that is cached within two seconds of an edit is not trusted.
      await sleep(2500);
      await timedTree(project, [python, '-m', 'pytest', '-q']);
    }
    contenders[size] = () => {
      rmSync(join(project.root, '.whotests'), { recursive: true, force: true });
      return timedTree(project, [...WHOTESTS, 'run']);
    };
  }
  const samples = await interleave(contenders);
  const perTest = (size, key) => samples[size].map((sample) => (1000 * sample[key]) / size);
  const growth = (size, key) => (median(perTest(size, key)) / median(perTest(sizes[0], key))).toFixed(2);
  table(
    sizes.map((size) => ({
      tests: size,
      'ms a test': spread(perTest(size, 'seconds')),
      'time against the first': growth(size, 'seconds'),
      'kB a test': spread(perTest(size, 'total'), 1),
      'memory against the first': growth(size, 'total'),
      failed: samples[size].filter(({ status }) => status !== 0).length,
    })),
  );
}
