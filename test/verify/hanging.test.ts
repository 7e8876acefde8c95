import { expect, it } from 'vitest';
import { runTests } from '../../src/runs/run-tests.ts';
import { verifyTests } from '../../src/verify/verify-tests.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const HANGING = {
  'lib.py': 'import time\ndef answer():\n    time.sleep(9999)\n    return 42\n',
  'test_lib.py': 'from lib import answer\ndef test_answer():\n    assert answer() == 42\n',
  'test_other.py': 'def test_other():\n    assert len("a") == 1\n',
};

it('exits at its budget when a test hangs in the first recording', () => {
  expect(project(HANGING).whotests('verify', '--budget', '2').stdout).toContain('Nothing verified');
});

it('keeps no later call waiting behind a recording that hangs', async () => {
  const made = project(HANGING);
  const workspace = open(made, { settings: { python: PYTHON } });
  expect((await verifyTests(workspace, { budgetSeconds: 1 })).stopped).toBe('recording');
  expect((await runTests(workspace, { tests: ['test_other.py'] })).results).toMatchObject([
    { outcome: 'passed' },
  ]);

  expect((await verifyTests(workspace, { budgetSeconds: 2 })).stopped).toBe('recording');
  made.write({ 'lib.py': 'def answer():\n    return 42\n' });
  expect((await verifyTests(workspace, {})).functions).toMatchObject([{ name: 'answer' }]);
});
