import fc from 'fast-check';
import { expect, test } from 'vitest';
import { followLines } from '../../src/python/follow-lines.ts';
import { dedent, project } from '../support/project.ts';
import { SAMPLES } from './samples.ts';

function follow(before, after) {
  const { map, edited } = followLines({ text: dedent(before) }, { text: dedent(after) });
  const lines = dedent(before).trimEnd().split('\n');
  return { lines: lines.map((_, i) => map(i + 1) ?? '-').join(' '), edited: [...edited] };
}

test('lines follow moved functions, new comments and a new layout', () => {
  const before = 'def a():\n    return f(\n        1,\n    )\ndef b():\n    return 2';
  const after = '# note\ndef b():\n\n    return (2)\ndef a():\n    return f(1)';
  expect(follow(before, after)).toEqual({ lines: '5 6 6 6 2 4', edited: [] });
});

test('a changed statement loses its mark, and those under it keep theirs', () => {
  const before = 'class A:\n    def f(self):\n        if a:\n            x()\n        y()';
  const after =
    'class A:\n    def f(self):\n        if b:\n            x()\n        with c:\n            y()';
  expect(follow(before, after)).toEqual({ lines: '1 2 - 4 6', edited: ['A::f'] });
});

test('a mark never goes to a look-alike in another branch or function', () => {
  const before =
    'def f():\n    if a:\n        return 0\n    x()\n    if b:\n        y()\ndef g():\n    return 1';
  const after = 'def f():\n    x()\n    if b:\n        return 0\ndef h():\n    return 1';
  expect(follow(before, after)).toEqual({ lines: '1 - - 2 3 - - -', edited: ['f', 'g', 'h'] });
});

test.each([
  ['x = \'a"\' "b"', 'x = "a\\"b"'],
  ["x = f'{a+1!r:>3}' + U'\\d'", 'x = f"{a + 1!r:>3}" + r"\\d"'],
  ['x = 0XFF + 1_0.E+3', 'x = 0xff + 10.0e3'],
  ['from a import (b,)', 'from a import b'],
  ['for (a, b) in (c): f(a, [b,],)', 'for a, b in c: f(a, [b])'],
  ['with (a as b, c,): pass', 'with a as b, c: pass'],
  ['class A(): pass', 'class A: pass'],
  ['assert (a), ("b")', 'assert a, "b"'],
])('%s is %s', (before, after) => {
  expect(follow(before, after).edited).toEqual([]);
});

test.each([
  ['x = (1,)', 'x = (1)'],
  ['x[1,]', 'x[1]'],
  ['f((a, b))', 'f(a, b)'],
  ['x = (a + b) * c', 'x = a + b * c'],
  ['x = a in (b or c)', 'x = a in b or c'],
  ['assert (a, b)', 'assert a, b'],
  ['x = (a, b), c', 'x = a, b, c'],
  ['f = lambda: (a, b)', 'f = lambda: a, b'],
  ['x = f"{a = }"', 'x = f"{a=}"'],
  ['x = "\\n"', 'x = r"\\n"'],
  ['x = "a"', 'x = b"a"'],
  ['x = 1', 'x = 1.0'],
  ['x = "a b"', 'x = "a  b"'],
])('%s is not %s', (before, after) => {
  expect(follow(before, after).edited).toEqual(['']);
});

test('ruff can reformat a file without editing it', () => {
  const p = project(SAMPLES);
  const before = Object.keys(SAMPLES).map(p.read);
  expect(p.python('-m', 'ruff', 'format', '--isolated', '--line-length', '30', '.').stdout).toContain(
    '2 files reformatted',
  );
  Object.keys(SAMPLES).forEach((path, i) => {
    expect([...followLines({ text: before[i] }, { text: p.read(path) }).edited]).toEqual([]);
  });
});

test('under any edit, a line is followed only to the same text in the same function', () => {
  const statement = fc.constantFrom(
    'a()',
    'b()',
    'return 1',
    'if c:\n        a()',
    'if d:\n        return 1',
    '# note',
  );
  const body = fc
    .array(statement, { maxLength: 6 })
    .map((all) => ['pass', ...all].map((each) => `    ${each}\n`).join(''));
  const module = fc
    .tuple(fc.shuffledSubarray(['f', 'g', 'h']), fc.array(body, { minLength: 3, maxLength: 3 }))
    .map(([names, bodies]) => names.map((name, i) => `def ${name}():\n${bodies[i]}`).join(''));
  const describe = (text, line) => {
    const above = text.split('\n').slice(0, line);
    return `${above.findLast((each) => each.startsWith('def'))} ${above.at(-1).trim()}`;
  };
  fc.assert(
    fc.property(module, module, (before, after) => {
      const { map } = followLines({ text: before }, { text: after });
      const followed = before.split('\n').flatMap((_, i) => (map(i + 1) ? [[i + 1, map(i + 1)]] : []));
      for (const [from, to] of followed) expect(describe(after, to)).toBe(describe(before, from));
      expect(new Set(followed.map(([, to]) => to)).size).toBe(followed.length);
    }),
    { seed: 1, numRuns: 300 },
  );
});
