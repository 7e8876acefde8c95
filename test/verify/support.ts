import { onTestFinished } from 'vitest';
import { verifyTests } from '../../src/verify/verify-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

/** Plugins that the tests' environment holds, and that only slow these projects' start. */
const QUIET = ['asyncio', 'anyio', 'cov', 'xdist', 'rerunfailures'].map((name) => `-p no:${name}`).join(' ');

export function opened(files, python = process.env.WHOTESTS_WORKER_PYTHON ?? PYTHON) {
  const p = project({ 'pytest.ini': `[pytest]\naddopts = ${QUIET}\n`, ...files }, python);
  const workspace = Workspace.open(p.root, {
    settings: { python },
  });
  onTestFinished(() => workspace.close());
  return { p, workspace, verify: (request = {}, job = {}) => verifyTests(workspace, request, job) };
}

export const verdicts = ({ functions }) =>
  Object.fromEntries(functions.map(({ name, verdict }) => [name, verdict]));
export const named = ({ functions }, wanted) => functions.find(({ name }) => name === wanted);

export const SHOP = {
  'shop.py': `
    def total(prices):
        result = 0
        for price in prices:
            result += price
        return result

    def is_adult(age):
        return age >= 18

    def double(x):
        return x * 2

    def unused(x):
        return x + 1

    def register(name):
        NAMES.append(name)

    NAMES = []
    register("a")
  `,
  'test_shop.py': `
    from shop import double, is_adult, total

    def test_total_runs():
        total([1, 2])

    def test_adult():
        assert is_adult(30)
        assert not is_adult(3)

    def test_double():
        assert double(3) == 6
  `,
};
