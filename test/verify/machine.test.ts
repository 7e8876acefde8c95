import { expect, test } from 'vitest';
import { named, opened, verdicts } from './support.ts';

const APP = 'def double(x):\n    return x * 2\n';

test('where a library crashes in a fork, mutants run in new interpreters', async () => {
  const { verify } = opened({
    'app.py': APP,
    'conftest.py': `
      import os
      import pytest

      IMPORTED_IN = os.getpid()

      @pytest.fixture(autouse=True)
      def library():
          if "WHOTESTS_MUTANT" in os.environ and os.getpid() != IMPORTED_IN:
              os.abort()
    `,
    'test_app.py': 'from app import double\n\ndef test_double():\n    assert double(3) == 6\n',
  });
  const answer = await verify({ element: 'double' });
  expect([verdicts(answer), answer.counts.crash, answer.counts.unverified]).toEqual([
    { double: 'checked' },
    0,
    0,
  ]);
});

test('a result that the machine caused is not stored', async () => {
  const { p, workspace, verify } = opened({
    'app.py': APP,
    'test_app.py': `
      import os
      from app import double

      def test_double():
          assert double(3) == 6
          if "WHOTESTS_MUTANT" in os.environ:
              assert os.path.exists(".whotests/mended")
    `,
  });
  const first = named(await verify({ element: 'double' }), 'double');
  expect(first.reason).toMatch(/fails in the worker without any mutant/);
  const stored = workspace.store.list('verdicts').map((name) => p.read(`.whotests/verdicts/${name}`));
  expect(stored.join()).not.toContain('unverified');
  p.write({ '.whotests/mended': '' });
  expect(verdicts(await verify({ element: 'double' }))).toEqual({ double: 'checked' });
});
