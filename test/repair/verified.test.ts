import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { provideModel } from '../../src/model/choose.ts';
import { getFailure } from '../../src/repair/get-failure.ts';
import { fixCode } from '../../src/repair/fix-code.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { open } from '../support/covered.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const workspaceOf = (made, settings = {}) => open(made, { settings: { python: PYTHON, ...settings } });

/** A project with `files` committed, and `edits` saved over them. */
function edited(files, edits) {
  const made = project(files);
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: made.root });
  git('init', '-q');
  git('add', '-A');
  git('commit', '-qm', 'first');
  made.write(edits);
  return made;
}

function withModel(made, code) {
  const workspace = workspaceOf(made);
  provideModel(workspace, { name: 'scripted', complete: async () => `\`\`\`python\n${code}\n\`\`\`` });
  return workspace;
}

describe('verified', () => {
  const AREA = 'def area(a, b):\n    return a - b\n';

  it.each([
    [
      'sibling cases',
      '@pytest.mark.parametrize("a, b, c", [(2, 2, 4), (3, 4, 12)])\ndef test_area(a, b, c):\n    assert area(a, b) == c\n',
      'test_lib.py::test_area[2-2-4]',
    ],
    [
      'other failing tests of the code',
      'def test_square():\n    assert area(2, 2) == 4\ndef test_oblong():\n    assert area(3, 4) == 12\n',
      'test_lib.py::test_square',
    ],
  ])('needs a patch that also passes the %s', async (_, tests, asked) => {
    const made = project({ 'lib.py': AREA, 'test_lib.py': `import pytest\nfrom lib import area\n${tests}` });
    const fix = await fixCode(workspaceOf(made), { tests: [asked] });
    expect(fix).toMatchObject({ status: 'verified', files: [{ text: expect.stringContaining('a * b') }] });
  });

  it('is withheld for a failing test that runs the patched code, and for no other', async () => {
    const tests = (last) =>
      `from lib import area\ndef test_area():\n    assert area(3, 4) == 12\ndef test_other():\n    assert ${last}\n`;
    const made = project({ 'lib.py': AREA, 'test_lib.py': tests('area(1, 1) == "one"') });
    expect(made.whotests('fix', 'test_lib.py::test_area', '--write')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^Partial fix.*test_other[^]*Nothing was written/),
    });
    expect(made.read('lib.py')).toBe(AREA);
    made.write({ 'test_lib.py': tests('False') });
    expect(made.whotests('fix', 'test_lib.py::test_area').stdout).toMatch(/^Verified/);
  });

  it('is said of a constant, though a test that does not use it fails', async () => {
    const made = project({
      'lib.py': 'LIMIT = 4\ndef limit():\n    return LIMIT\n',
      'test_lib.py': 'from lib import limit\ndef test_limit():\n    assert limit() == 3\n',
      'test_other.py': 'def test_other():\n    assert len("a") == 2\n',
    });
    expect((await fixCode(workspaceOf(made), { tests: ['test_lib.py'] })).status).toBe('verified');
  });

  it('is not said of a patch that passes in three runs of four', async () => {
    const made = project({
      'lib.py': 'import os\ndef word():\n    return str()\n',
      'test_lib.py': 'from lib import word\ndef test_word():\n    assert word() == "yes"\n',
    });
    const lucky = withModel(made, 'def word():\n    return "yes" if os.urandom(1)[0] % 4 else "no"');
    expect((await fixCode(lucky, { useAi: true })).status).toBe('unfixed');
  });

  it('is not said of a patch that rests on the order of a set', async () => {
    const made = project({
      'lib.py': 'def word():\n    return str()\n',
      'test_lib.py': 'from lib import word\ndef test_word():\n    assert word() == "yes"\n',
    });
    const lucky = withModel(made, 'def word():\n    return list({"yes", "no"})[0]');
    expect((await fixCode(lucky, { useAi: true })).status).toBe('unfixed');
  });

  it('does not let --write follow a link out of the workspace', () => {
    const outside = project({ 'lib.py': AREA });
    const made = project({
      'test_lib.py': 'from lib import area\ndef test_area():\n    assert area(3, 4) == 12\n',
    });
    symlinkSync(join(outside.root, 'lib.py'), join(made.root, 'lib.py'));
    expect(made.whotests('fix', '--write').status).not.toBe(0);
    expect(outside.read('lib.py')).toBe(AREA);
  });
});

const GREET = `def greet(name):
    name = name.strip()
    name = name.title()
    return "Hello, " + name
`;
const GREETED = {
  'lib.py': GREET,
  'test_lib.py': 'from lib import greet\ndef test_greet():\n    assert greet(" ada ") == "Hello, Ada"\n',
};
const NEW_WORK = '\ndef part():\n    return "Bye"\n';

describe('the committed text', () => {
  it.each([
    ['a changed line', GREET.replace('Hello', 'Howdy')],
    ['a deleted line', GREET.replace('    name = name.title()\n', '')],
    ['added lines', GREET.replace('    return', '    if name:\n        return name\n    return')],
    ['several lines', GREET.replace('strip', 'lstrip').replace('title', 'upper')],
    ['two places', GREET.replace('strip', 'lstrip').replace('Hello', 'Howdy')],
  ])('undoes %s, and keeps the other edits', async (_, text) => {
    const made = edited(GREETED, { 'lib.py': `LIMIT = 1\n${text}${NEW_WORK}` });
    expect(await fixCode(workspaceOf(made), {})).toMatchObject({
      status: 'verified',
      files: [{ text: `LIMIT = 1\n${GREET}${NEW_WORK}` }],
    });
  });

  it('comes before a small repair that also passes', async () => {
    const source = (expression) => `def double(n):\n    return ${expression}\n`;
    const tests = 'from lib import double\ndef test_double():\n    assert double(2) == 4\n';
    const made = edited({ 'lib.py': source('n << 1'), 'test_lib.py': tests }, { 'lib.py': source('n - 2') });
    expect((await fixCode(workspaceOf(made), {})).files[0].text).toBe(source('n << 1'));
  });
});

describe('a syntax error', () => {
  const BROKEN = GREET.replace('(name):', '(name)');

  it.each([
    ['a test file', {}],
    ['conftest.py', { 'conftest.py': 'import lib\n' }],
    ['a test', { 'test_lib.py': 'def test_greet():\n    import lib\n    assert lib.greet("a")\n' }],
  ])('is the cause, and the committed line the fix, in a module that %s imports', (_, more) => {
    const made = edited({ ...GREETED, ...more }, {});
    made.whotests('run');
    made.write({ 'lib.py': BROKEN + NEW_WORK });
    expect(made.whotests('fix', '--write').stdout).toMatch(/^Cause: lib.py:1: SyntaxError: .*\nVerified/);
    expect(made.read('lib.py')).toBe(GREET + NEW_WORK);
  });

  it('is the answer when nothing committed mends it', async () => {
    const added = edited(GREETED, { 'lib.py': GREET + NEW_WORK.replace('():', '()') });
    await expect(fixCode(workspaceOf(added), {})).rejects.toMatchObject({
      code: 'syntax-error',
      message: expect.stringMatching(/^lib.py:6: SyntaxError: /),
    });
    const client = await connect(project());
    const { text } = await client.call('fix_code', {
      source_code: BROKEN,
      test_code: GREETED['test_lib.py'],
    });
    expect(text).toMatch(/lib.py:1: SyntaxError: /);
  });

  it('in a test file is not patched, and its committed line is shown', async () => {
    const made = edited(GREETED, { 'test_lib.py': GREETED['test_lib.py'].replace('():', '()') });
    await expect(fixCode(workspaceOf(made), {})).rejects.toMatchObject({
      message: expect.stringMatching(/^test_lib.py:2: SyntaxError/),
      fix: expect.stringContaining('def test_greet():'),
    });
  });
});

describe('a test that never ends', () => {
  const ENDLESS = {
    'lib.py':
      'def steps(n):\n    count = 0\n    while n != 0:\n        n += 1\n        count += 1\n    return count\n',
    'test_lib.py': `
      import pytest
      from lib import steps
      @pytest.mark.parametrize("n", [3, 5])
      def test_steps(n):
          assert steps(n) == n`,
  };

  it('gets suspects and a fix, though nothing was ever recorded', async () => {
    const workspace = workspaceOf(project(ENDLESS), { timeout: 1 });
    await runTests(workspace);
    expect((await getFailure(workspace)).suspects.map(({ source }) => source)).toContain('n += 1');
    expect(await fixCode(workspace, {})).toMatchObject({
      status: 'verified',
      files: [{ text: expect.stringContaining('n -= 1') }],
    });
  });

  it('that waits gets the functions that it names as suspects', async () => {
    const made = project({
      'lib.py': 'async def work(queue):\n    await queue.get()\ndef other():\n    return 1\n',
      'test_lib.py': `
        import asyncio
        from lib import work
        def test_work():
            asyncio.run(work(asyncio.Queue()))`,
    });
    const workspace = workspaceOf(made, { timeout: 1 });
    await runTests(workspace);
    expect((await getFailure(workspace)).suspects.map(({ source }) => source)).toEqual(['await queue.get()']);
  });

  it('cannot outlast a budget, with no timeout configured', async () => {
    const made = project({ 'test_lib.py': 'import time\ndef test_waits():\n    time.sleep(9999)\n' });
    const answer = await fixCode(workspaceOf(made), { budgetSeconds: 6 }).then(
      ({ notes }) => notes.join(),
      ({ message }) => message,
    );
    expect(answer).toMatch(/taken to hang after 1.8 s|budget of 6 s ran out/);
  });

  it('may be only slow, so a shorter wait is not verified', async () => {
    const made = project({
      'lib.py': 'import time\ndef wait(seconds, pause):\n    time.sleep(seconds)\n    return True\n',
      'test_lib.py': 'from lib import wait\ndef test_wait():\n    assert wait(600, 0)\n',
    });
    expect((await fixCode(workspaceOf(made), { budgetSeconds: 12 })).status).toMatch(/^un(verified|fixed)$/);
  });

  it("does not let a model's silence outlast the budget", async () => {
    const workspace = workspaceOf(project({ ...GREETED, 'lib.py': 'def greet(name):\n    return str()\n' }));
    provideModel(workspace, { name: 'silent', complete: () => new Promise(() => {}) });
    const { notes } = await fixCode(workspace, { useAi: true, budgetSeconds: 10 });
    expect(notes).toContain('silent gave no patch that passes in the time.');
  });
});

it('begins with the known failures when the affected tests are too slow for the budget', async () => {
  const made = project({
    'lib.py': 'def area(a, b):\n    return a * b\n',
    'test_lib.py': `
      import time
      from lib import area
      def test_area(): assert area(3, 4) == 12
      def test_slow():
          area(1, 1)
          time.sleep(5)`,
  });
  const workspace = workspaceOf(made);
  await runTests(workspace);
  made.write({ 'lib.py': 'def area(a, b):\n    return a + b\n' });
  await runTests(workspace, { tests: ['test_lib.py::test_area'] });
  const fix = await fixCode(workspace, { budgetSeconds: 12 });
  expect(fix).toMatchObject({ status: 'unverified', fixedTests: ['test_lib.py::test_area'] });
  expect(fix.notes.join()).toContain('not with the other affected tests (1)');
});
