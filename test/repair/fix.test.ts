import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { provideModel } from '../../src/model/choose.ts';
import { fixCode } from '../../src/repair/fix-code.ts';
import { open } from '../support/covered.ts';
import { connect } from '../support/mcp.ts';
import { dedent, project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const workspaceOf = (made) => open(made, { settings: { python: PYTHON } });

// Each has a function, the checks that it must pass, and what the fix must put in it.
const FAULTS = {
  operator: ['def f(a, b):\n    return a - b\n', 'assert f(2, 3) == 5; assert f(2, 2) == 4', 'return a + b'],
  boundary: [
    'def f(age):\n    return age > 18\n',
    'assert f(18) is True; assert f(17.5) is False; assert f(19)',
    'age >= 18',
  ],
  'off by one': [
    'def f(n):\n    return sum(range(n))\n',
    'assert f(3) == 6; assert f(4) == 10',
    'range(n + 1)',
  ],
  swap: ['def f(a, b):\n    return divmod(b, a)\n', 'assert f(7, 2) == (3, 1)', 'divmod(a, b)'],
  variable: [
    'def f(width, height):\n    return width * width\n',
    'assert f(3, 5) == 15; assert f(2, 7) == 14',
    /height \* width|width \* height/,
  ],
  return: [
    'def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n',
    'assert f([1, 2]) == 3; assert f([]) == 0',
    '\n    return total\n',
  ],
  guard: [
    'def f(a, b):\n    """Divides."""\n    return a / b\n',
    'assert f(6, 3) == 2\n    with pytest.raises(ValueError):\n        f(1, 0)',
    '    if b == 0:\n        raise ValueError(',
  ],
  negative: ['def f(xs):\n    return xs[-1]\n', 'assert f([7, 8, 9]) == 7; assert f([4, 5]) == 4', 'xs[0]'],
  placeholder: [
    'def f(prices):\n    total = 0\n    for name, price in []:\n        total += price\n    return total\n',
    'assert f({"a": 2, "b": 5}) == 7',
    'in prices.items():',
  ],
  constant: ['LIMIT = 4\n\ndef f(xs):\n    return len(xs), LIMIT\n', 'assert f([]) == (0, 3)', 'LIMIT = 3'],
};

it.each(Object.entries(FAULTS))('repairs a fault of the kind: %s', async (_, [source, checks, expected]) => {
  const made = project({
    'lib.py': source,
    'test_lib.py': `import pytest\nfrom lib import f\ndef test_f():\n    ${checks}\n`,
  });
  const fix = await fixCode(workspaceOf(made), {});
  expect(fix.status).toBe('verified');
  expect(fix.files[0].text).toMatch(expected);
  expect(made.read('lib.py')).toBe(source);
});

it('fixes two bugs in code passed as text, and its answer passes run_tests as it is', async () => {
  const client = await connect(project());
  const source_code =
    'def add(a, b):\r\n    return a - b\r\n\r\ndef is_even(n):\r\n    return n % 2 == 1\r\n';
  const test_code = dedent(`
    from calc import add, is_even
    def test_add():
        assert add(2, 3) == 5
    def test_even():
        assert [is_even(n) for n in range(4)] == [True, False, True, False]`);
  const { structuredContent, text } = await client.call('fix_code', { source_code, test_code });
  expect(text).toContain(structuredContent.fixed_code);
  expect(structuredContent).toMatchObject({
    verified: true,
    bugs_found: [expect.stringContaining('calc.py:2'), expect.stringContaining('calc.py:5')],
  });
  expect(structuredContent.fixed_code).toContain('return a + b\r\n');
  expect(
    (await client.call('run_tests', { source_code: structuredContent.fixed_code, test_code })).text,
  ).toContain('2 passed');
});

const CONTRADICTION = {
  'lib.py': 'def unrelated():\n    return 1\n\ndef sign(n):\n    return n > 0\n',
  'test_lib.py': `
    import lib
    def test_unrelated():
        assert lib.unrelated() == 1
    def test_zero_is_not_positive():
        assert not lib.sign(0)
    def test_zero_is_positive():
        assert lib.unrelated() and lib.sign(0)`,
};

it('offers no patch that breaks another test, and gives the suspects', async () => {
  const made = project(CONTRADICTION);
  const { status, stdout } = made.whotests('fix', '--write');
  expect(status).toBe(1);
  expect(stdout).toMatch(/^No fix for 1 failing test.*\nSuspects.*\nlib.py:5 return n > 0/);
  expect(made.read('lib.py')).toBe(CONTRADICTION['lib.py']);
  expect(await fixCode(workspaceOf(made), { verify: false })).toMatchObject({
    status: 'unverified',
    stillPassing: 0,
  });
});

it('claims no fix for a test that only fails after another', async () => {
  const made = project({
    'lib.py': 'seen = []\ndef count():\n    return len(seen) + 0\n',
    'test_lib.py':
      'import lib\ndef test_a():\n    lib.seen.append(1)\ndef test_b():\n    assert lib.count() == 0\n',
  });
  expect(await fixCode(workspaceOf(made), {})).toMatchObject({
    status: 'unfixed',
    notes: [expect.stringContaining('passes when run apart')],
  });
});

it('writes on request, and keeps the BOM and line ends', () => {
  const saved = (operator) =>
    Buffer.from(`\uFEFF# größe\r\ndef add(a, b):\r\n    return a ${operator} b\r\n`);
  const made = project({
    'lib.py': saved('-'),
    'test_lib.py': 'from lib import add\ndef test_add():\n    assert add(2, 3) == 5\n',
  });
  expect(made.whotests('fix', '--write')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('-    return a - b\n+    return a + b'),
  });
  expect(readFileSync(join(made.root, 'lib.py'))).toEqual(saved('+'));
  expect(made.whotests('fix').stdout).toContain('Nothing to fix');
});

it("runs a model's patch like any other, tells it what failed, and asks only on request", async () => {
  const made = project({
    'lib.py': 'class Text:\n    def shout(self, text):\n        return text\n',
    'test_lib.py': 'from lib import Text\ndef test_shout():\n    assert Text().shout("a") == "A!"\n',
  });
  const workspace = workspaceOf(made);
  const answers = [
    '```python\ndef shout(self, text):\n    return text.upper()\n```',
    '```python\ndef shout(self, text):\n    return text.upper() + "!"\ndef test_shout(): pass\n```',
  ];
  const heard = [];
  provideModel(workspace, {
    name: 'scripted',
    complete: async (messages) => answers[heard.push(messages.at(-1).content) - 1],
  });
  expect((await fixCode(workspace, {})).status).toBe('unfixed');
  expect(heard).toEqual([]);
  const fix = await fixCode(workspace, { useAi: true });
  expect(heard).toEqual([
    expect.stringContaining('return text'),
    expect.stringContaining('test_shout still fails'),
  ]);
  expect(fix).toMatchObject({
    status: 'verified',
    files: [
      {
        path: 'lib.py',
        text: 'class Text:\n    def shout(self, text):\n        return text.upper() + "!"\n',
      },
    ],
  });
});
