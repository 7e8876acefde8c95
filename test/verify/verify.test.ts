import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { verifyReply } from '../../src/replies/verify.ts';
import { verdictsOf } from '../../src/verdicts/stored-verdicts.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { recordFirst } from '../../src/verify/record-first.ts';
import { named, opened, SHOP, verdicts } from './support.ts';

afterEach(() => vi.unstubAllEnvs());

const VERDICTS = {
  total: 'pseudo-tested',
  is_adult: 'partly-checked',
  double: 'checked',
  unused: 'untested',
  register: 'import-only',
};

test('gives each function its verdict, and each survivor the test to strengthen', async () => {
  const { verify } = opened(SHOP);
  expect(verdicts(await verify())).toEqual({ ...VERDICTS, is_adult: 'checked' });
  const full = await verify({ depth: 'full' });
  expect(verdicts(full)).toEqual(VERDICTS);
  expect(named(full, 'is_adult').survivors).toMatchObject([
    { line: 8, before: 'return age >= 18', after: 'return age > 18', tests: ['test_shop.py::test_adult'] },
    { line: 8, after: 'return age >= 19' },
  ]);
  expect(full.tests.find(({ test }) => test.endsWith('runs'))).toMatchObject({ assertion: 0, untried: 0 });
  expect(verifyReply(await verify({ element: 'total' }), {}).text).toBe(
    'shop.py::total: pseudo-tested at full depth; 0 of 5 mutants caught; 5 survived\n' +
      ' 1 test passes with the body replaced by `return 0`; strengthen test_shop.py::test_total_runs, which has no assertion\n' +
      '  in place of line 4: assert total([1, 2]) == 3',
  );
});

test('without fork the verdicts are the same', async () => {
  vi.stubEnv('WHOTESTS_FORK', '0');
  const { verify } = opened(SHOP);
  expect(verdicts(await verify())).toEqual({ ...VERDICTS, is_adult: 'checked' });
});

test('a repeat runs no test, and an edit makes stale only what depends on it', async () => {
  const { p, verify, workspace } = opened({
    ...SHOP,
    'conftest.py': `
      import pytest
      @pytest.fixture(autouse=True)
      def count():
          with open(".hidden/ran", "a") as file:
              file.write(".")
    `,
    '.hidden/ran': '',
  });
  const stale = async () =>
    [...(await verdictsOf(workspace, 'shop.py')).values()].flatMap((v) => (v.stale ? v.name : []));
  expect(await verdictsOf(workspace, 'shop.py')).toEqual(new Map());
  await verify({ element: 'shop.py' });
  const ran = p.read('.hidden/ran');
  expect(await verify({ element: 'shop.py' })).toMatchObject({ tried: 0 });
  expect(p.read('.hidden/ran')).toBe(ran);

  p.replace('shop.py', 'def total', '# A comment.\n\ndef total');
  expect(await stale()).toEqual([]);
  expect((await verdictsOf(workspace, 'shop.py')).get('is_adult').survivors[0].line).toBe(10);

  p.replace('shop.py', 'x * 2', 'x + x');
  expect(await stale()).toEqual(['double', 'register']);
  p.replace('shop.py', 'x + x', 'x * 2');
  expect(await stale()).toEqual([]);

  p.replace('test_shop.py', 'total([1, 2])', 'assert total([1, 2]) == 3');
  expect(await stale()).toEqual(['total', 'register']);
  expect((await verdictsOf(workspace, 'shop.py')).get('total').verdict).toBe('pseudo-tested');
  const again = await verify({ element: 'shop.py' });
  expect(verdicts(again)).toEqual({ ...VERDICTS, total: 'checked' });
  expect(again.tried).toBe(6);
  expect(await stale()).toEqual([]);
});

test('a constant in another module, and a data file, are part of what a verdict rests on', async () => {
  const { p, verify, workspace } = opened({
    'limits.py': 'FACTOR = 2\n',
    'other.py': 'UNRELATED = 1\n',
    'scale.py': 'from limits import FACTOR\n\ndef scale(x):\n    return x * FACTOR\n',
    'input.txt': '3',
    'test_other.py': 'import other\ndef test_other():\n    assert other.UNRELATED\n',
    'test_scale.py': `
      from pathlib import Path
      from scale import scale
      def test_scale():
          assert scale(int(Path("input.txt").read_text())) > 0
    `,
  });
  await verify();
  const isStale = async () => (await verdictsOf(workspace, 'scale.py')).get('scale').stale;
  for (const [path, before, after, expected] of [
    ['other.py', '1', '2', false],
    ['limits.py', '2', '3', true],
    ['input.txt', '3', '4', true],
  ]) {
    p.replace(path, before, after);
    expect(await isStale(), path).toBe(expected);
    p.replace(path, after, before);
    expect(await isStale()).toBe(false);
  }
});

test('says what given tests catch, and leaves the verdicts alone', async () => {
  const { verify, workspace } = opened({
    ...SHOP,
    'test_more.py': `
      from shop import double
      def test_weak():
          double(2) + 1
      def test_strong():
          assert double(3) == 6
      def test_idle():
          assert True
    `,
  });
  const { text } = verifyReply(await verify({ tests: ['test_more.py'] }), {});
  expect(text.split('\n').slice(2)).toEqual([
    'test_more.py::test_weak: checks nothing: of 5 mutants it only notices 1 by crash; hint: it has no assertion',
    'test_more.py::test_idle: runs no code that can be mutated; hint: it has an assertion that is always true',
    'test_more.py::test_strong: of 5 mutants it catches 5 by assertion in double',
  ]);
  const alone = await verify({ element: 'test_more.py::test_weak' });
  expect(verdicts(alone)).toEqual({ double: 'pseudo-tested' });
  expect(await verify({ tests: ['test_weak'] })).toMatchObject({ tried: 0 });
  expect(await verdictsOf(workspace, 'shop.py')).toEqual(new Map());
});

test('shards add up, in any checkout, and a damaged file costs nothing else', async () => {
  const [first, second] = [
    opened(SHOP),
    opened({ ...SHOP, 'shop.py': SHOP['shop.py'].replaceAll('\n', '\r\n').slice(2) }),
  ];
  const parts = await Promise.all(
    [first, second].map(({ verify }, i) => verify({ shard: { index: i + 1, count: 2 } })),
  );
  expect(parts.flatMap(({ functions }) => functions.map(({ name }) => name)).sort()).toEqual(
    Object.keys(VERDICTS).sort(),
  );
  const folder = ({ p }) => join(p.root, '.whotests/verdicts');
  expect(readdirSync(folder(second))).not.toEqual([]);
  cpSync(folder(second), folder(first), { recursive: true });
  writeFileSync(join(folder(first), 'cut.v1.json'), '{"entries":[{"pa');
  expect(await first.verify()).toMatchObject({ tried: 0, counts: { pending: 0 } });
});

test('a run that is stopped keeps what it has, says what is left, and fails a gate', async () => {
  const { verify } = opened(SHOP);
  const stop = new AbortController();
  const onProgress = ({ message }) => message.startsWith('shop.py::') && stop.abort();
  const cut = await verify({ depth: 'full', jobs: 1 }, { signal: stop.signal, onProgress });
  expect(cut.stopped).toBe('cancelled');
  expect(cut.tried).toBeGreaterThan(0);
  expect(verifyReply(cut, {}, 99)).toMatchObject({
    failed: true,
    text: expect.stringMatching(/\d+ mutants in \d functions left/),
  });
  expect((await verify({ depth: 'full', jobs: 1 })).tried).toBe(cut.counts.pending);
  expect((await verify({ force: true, budgetSeconds: 0.001 })).stopped).toMatch(/budget|recording/);
});

test('a file that is saved during a run ends it, and no result from after that is kept', async () => {
  const { p, verify, workspace } = opened(SHOP);
  let saved = false;
  const onProgress = ({ message }) => {
    if (!saved && message.startsWith('shop.py::')) p.replace('shop.py', 'x * 2', 'x * 2 + 0');
    saved ||= message.startsWith('shop.py::');
  };
  expect(await verify({}, { onProgress })).toMatchObject({ stopped: 'edited', tried: 0 });
  expect(await verdictsOf(workspace, 'shop.py')).toEqual(new Map());
});

test('a function that only declares itself has no verdict', async () => {
  const { verify } = opened({
    'm.py': `
      import abc, typing

      class Shape(abc.ABC):
          @abc.abstractmethod
          def area(self):
              """Its area."""
          def scale(self): ...
          def turn(self):
              raise NotImplementedError("turn")
          def hook(self):
              pass
          @abc.abstractmethod
          def name(self):
              return "shape"

      @typing.overload
      def twice(x: int) -> int: ...
      @typing.overload
      def twice(x: str) -> str: ...
      def twice(x):
          return x * 2
    `,
    'test_m.py': 'import m\ndef test_twice():\n    m.Shape.hook(None)\n    assert m.twice(2) == 4\n',
  });
  expect(verdicts(await verify())).toEqual({ 'Shape::name': 'untested', twice: 'checked' });
});

test.each([
  ['touches', 'os.utime("tests/data/n.txt")', false],
  ['changes', 'open("tests/data/n.txt", "a").write("0")', true],
])('a test that %s a file which it reads, in the first recording', async (_, statement, isAffected) => {
  const { workspace } = opened({
    'tests/data/n.txt': '5',
    'tests/test_m.py': `import os, time\ndef test_read():\n    open("tests/data/n.txt").read()\n    time.sleep(0.05)\n    ${statement}\n`,
  });
  await recordFirst(workspace, {}, 1);
  expect((await findAffected(workspace)).tests.length > 0).toBe(isAffected);
});
