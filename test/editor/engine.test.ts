import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { WhoTestsError } from '../../src/errors.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { isAlive, PATIENCE, start } from './engine-process.ts';

const SHOP = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'shop.py': `
    def double(n):
        return 2 * n


    def half(n):
        return n / 2
  `,
  'test_shop.py': `
    from shop import double, half

    def test_double():
        assert double(1) < double(3)

    def test_half():
        assert half(4) == 2
  `,
};
const HANGING = {
  'test_hang.py': `
    import os, pathlib, time

    def test_hang():
        pathlib.Path("pid").write_text(f"{os.getpid()} ")
        time.sleep(600)
  `,
};

async function startHanging(job) {
  const folder = project(HANGING);
  const { engine, host } = await start(folder);
  const run = engine.call('runTests', {}, job).catch((error) => error);
  await vi.waitFor(() => expect(folder.read('pid')).toMatch(/\d $/), PATIENCE);
  const ended = () => vi.waitFor(() => expect(isAlive(Number(folder.read('pid')))).toBe(false), PATIENCE);
  return { engine, host, run, ended };
}

test('an untrusted workspace shows its coverage, and nothing runs its code', async () => {
  const folder = project(SHOP);
  folder.python('-m', 'pytest', '--cov=shop', '--cov-context=test');
  folder.write({ 'conftest.py': 'open("ran", "w").close()\n' });
  const { engine } = await start(folder, { trusted: false });

  expect((await engine.call('fileView', { path: 'shop.py' })).marks.get(2)).toBe('executed');
  const running = [
    'environmentStamp',
    'runTests',
    'watchTests',
    'debugLaunches',
    'verify',
    'generateTests',
    'fixCode',
  ];
  for (const name of running) {
    const refusal = await engine.call(name, { filePath: 'shop.py' }).catch((error) => error);
    expect(refusal, name).toBeInstanceOf(WhoTestsError);
    expect(refusal, name).toMatchObject({ code: 'untrusted', fix: expect.stringContaining('Trust') });
  }
  expect((await engine.call('doctor', {})).notices[0].text).toContain('not trusted');
  await engine.call('listTests', {});
  expect((await engine.call('facts', {})).listed.problems).toMatchObject([{ code: 'untrusted' }]);
  expect(existsSync(join(folder.root, 'ran'))).toBe(false);

  await engine.call('configure', { trusted: true });
  await engine.call('listTests', {});
  expect((await engine.call('facts', {})).listed.tests).toHaveLength(2);
  expect(existsSync(join(folder.root, 'ran'))).toBe(true);
});

test('after part of the suite, nothing is called untested', async () => {
  const { engine } = await start(project(SHOP));
  const kinds = [];
  await engine.call(
    'runTests',
    { tests: ['test_shop.py::test_double'] },
    { onEvent: ({ kind }) => kinds.push(kind) },
  );
  expect(kinds).toEqual(['begin', 'collected', 'started', 'result']);
  const { basis, marks } = await engine.call('fileView', { path: 'shop.py' });
  expect(basis).toBe('part');
  expect([...marks]).toEqual([
    [1, 'executed'],
    [2, 'executed'],
  ]);
});

test('survivors move with unsaved text, and go when their function is edited', async () => {
  const folder = project(SHOP);
  const { engine } = await start(folder);
  const onProgress = vi.fn();
  await engine.call('verify', { element: 'shop.py::double' }, { onProgress });
  expect(onProgress).toHaveBeenCalled();
  const double = async (text) => (await engine.call('fileView', { path: 'shop.py', text })).functions[0];

  const moved = await double(`# Two\n# more lines.\n${folder.read('shop.py')}`);
  expect(moved.mark).toBe('partly-checked');
  expect(new Set(moved.verified.survivors.map(({ line }) => line))).toEqual(new Set([4]));
  const edited = await double(folder.read('shop.py').replace('2 * n', 'n + n'));
  expect(edited).toMatchObject({ mark: 'stale', verified: { stale: true, survivors: [] } });
});

test('the debugger starts in each pytest root, with ids that cannot be options', async () => {
  const folder = project({
    'a/pytest.ini': '',
    'a/-x/test_a.py': '',
    'b/pytest.ini': '',
    'b/test_b.py': '',
    'c/pytest.ini': '',
    'c/test_c.py': '',
  });
  const { engine } = await start(folder);
  expect(
    await engine.call('debugLaunches', {
      tests: ['a/-x/test_a.py::test[1/2]', 'a/-x/test_a.py::other[${env:HOME}]', 'b'],
    }),
  ).toMatchObject([
    {
      python: PYTHON,
      cwd: join(folder.root, 'a'),
      args: ['--capture=no', './-x/test_a.py::test[1/2]', './-x/test_a.py::other'],
    },
    { python: PYTHON, cwd: join(folder.root, 'b'), args: ['--capture=no'] },
  ]);
});

test("a property's getter and setter have their own tests and verdicts", async () => {
  const { engine } = await start(
    project({
      'box.py': `
        class Box:
            @property
            def size(self):
                return self._size

            @size.setter
            def size(self, value):
                self._size = value

            @size.deleter
            def size(self):
                del self._size
      `,
      'test_box.py': `
        from box import Box

        def test_get():
            box = Box()
            box._size = 3
            assert box.size == 3

        def test_set():
            Box().size = 4
      `,
    }),
  );
  const page = await engine.call('verify', { element: 'box.py' });
  expect(page.tables.at(-1).rows.map(([verdict, name]) => `${name.label}: ${verdict.label}`)).toEqual([
    'Box.size (setter): pseudo-tested',
    'Box.size (deleter): untested',
    'Box.size: checked',
  ]);
  const { functions } = await engine.call('fileView', { path: 'box.py' });
  expect(functions.map(({ mark, tests }) => `${mark} ${tests}`)).toEqual([
    'checked 1',
    'pseudo-tested 1',
    'untested 0',
  ]);
  const ids = ({ tests }) => tests.map(({ id }) => id);
  expect(ids(await engine.call('testsCovering', { element: functions[1].body }))).toEqual([
    'test_box.py::test_set',
  ]);
  expect(ids(await engine.call('lineTests', { path: 'box.py', line: 3, limit: 9 }))).toEqual([
    'test_box.py::test_get',
  ]);
  const [file] = await engine.call('survivors', {});
  expect(file.functions).toMatchObject([{ line: 7, verified: { verdict: 'pseudo-tested' } }]);
});

test('an inherited test leads to the method that defines it, which is marked', async () => {
  const { engine } = await start(
    project({
      ...SHOP,
      'tests/__init__.py': `
        import shop

        class Mixin:
            def test_inherited(self):
                assert shop.double(2) == 4

        def made():
            class Base:
                def test_made(self):
                    assert shop.half(2) == 1
            return Base
      `,
      'tests/test_heirs.py': `
        import unittest
        from . import Mixin, made

        class FirstTest(unittest.TestCase, Mixin):
            pass

        class TestSecond(Mixin, made()):
            pass
      `,
    }),
  );
  await engine.call('runTests', {});
  await engine.call('listTests', {});
  const place = (name) => engine.call('locateTest', { id: `tests/test_heirs.py::${name}` });
  expect(await place('FirstTest::test_inherited')).toEqual({ path: 'tests/__init__.py', line: 4 });
  expect(await place('TestSecond::test_made')).toEqual({ path: 'tests/__init__.py', line: 9 });
  const { inherited } = await engine.call('fileView', { path: 'tests/__init__.py' });
  expect(inherited.map(({ firstLine, tests, functions }) => [firstLine, tests.length, functions])).toEqual([
    [4, 2, 1],
    [9, 1, 1],
  ]);
});

test("with unsaved edits, lines are the editor's", async () => {
  const folder = project(SHOP);
  const { engine } = await start(folder);
  await engine.call('runTests', {});
  const text = `def half(n):\n    return n / 2\n\n\ndef double(n):\n    n += 0\n    return 2 * n\n`;
  const testsOf = (element) => engine.call('testsCovering', { element, text });
  expect((await testsOf('shop.py:2')).tests).toMatchObject([{ id: 'test_shop.py::test_half' }]);
  expect((await testsOf('shop.py:6-7')).tests).toMatchObject([{ id: 'test_shop.py::test_double' }]);
  expect((await testsOf('shop.py:6')).why.text).toBe('No test has run shop.py:6 since it was edited.');
  const moved = await engine.call('unsavedLines', { path: 'shop.py', text });
  expect([1, 2, 5, 6].map((line) => moved[line])).toEqual([5, 7, 1, 2]);
  const broken = `# New.\r\n(\r\n${folder.read('shop.py').replaceAll('\n', '\r\n')}`;
  expect((await engine.call('unsavedLines', { path: 'shop.py', text: broken }))[5]).toBe(7);
});

test('a cancelled verification says so', async () => {
  const folder = project(HANGING);
  const { engine } = await start(folder);
  const cancel = new AbortController();
  const page = engine.call('verify', {}, { signal: cancel.signal });
  await vi.waitFor(() => folder.read('pid'), PATIENCE);
  cancel.abort();
  expect((await page).headline).toBe('Verifying was cancelled.');
});

test('cancelling a call ends its tests', async () => {
  const cancel = new AbortController();
  const { run, ended } = await startHanging({ signal: cancel.signal });
  cancel.abort();
  expect(await run).toMatchObject({ status: 'incomplete', text: expect.stringContaining('cancelled') });
  await ended();
});

test('closing ends the tests too, and is no death', async () => {
  const { engine, host, run, ended } = await startHanging();
  engine.close();
  expect(await run).toMatchObject({ code: 'engine-stopped' });
  await ended();
  expect(host.onDeath).not.toHaveBeenCalled();
});

test('a killed engine fails its calls, is reported, and leaves no test running', async () => {
  const { engine, host, run, ended } = await startHanging();
  process.kill(engine.pid, 'SIGKILL');
  expect(await run).toMatchObject({ code: 'engine-stopped' });
  expect(host.onDeath).toHaveBeenCalledOnce();
  await ended();
});
