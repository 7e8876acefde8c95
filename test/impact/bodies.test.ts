import { expect, test } from 'vitest';
import { findAffected } from '../../src/queries/affected.ts';
import { recorded } from './recorded.ts';

const CODE = {
  'm.py': `
    unit = 1

    def sign(x):
        """The sign."""
        if x > 0:
            return unit
        elif x < 0:
            return -1
        return 0

    def parse(text):
        try:
            number = int(text)
        except ValueError:
            number = None
        return number

    def stub(flag):
        if flag:
            pass

    def double(x): return x * 2

    def unused():
        return 'x'
  `,
  'test_m.py': `
    import m
    def test_plus(): assert m.sign(2) == 1
    def test_minus(): assert m.sign(-2) == -1
    def test_zero():
        assert m.sign(0) == 0
    def test_good(): assert m.parse('1') == 1
    def test_bad(): assert m.parse('a') is None
    def test_stub(): assert m.stub(True) is None
    def test_double(): assert m.double(2) == 4
  `,
};

test('an edit in a body selects the tests that get to it', async () => {
  const p = await recorded(CODE);
  expect(await p.selected()).toBe('');
  expect(await p.breaks('m.py', 'return -1', 'return -2')).toBe('test_minus');
  expect(await p.selects('m.py', 'x < 0', 'x <= 0')).toBe('test_minus test_zero');
  expect(await p.breaks('m.py', '    return 0', '    else:\n        return 9\n    return 0')).toBe(
    'test_minus test_zero',
  );
  expect(await p.selects('m.py', 'number = None', 'number = 0')).toBe('test_bad');
  expect(await p.breaks('m.py', 'except ValueError', 'except KeyError')).toBe('test_bad');
  expect(await p.breaks('m.py', '    return number', '    else:\n        return 0\n    return number')).toBe(
    'test_bad test_good',
  );
  expect(await p.breaks('m.py', '        pass', '        return 1')).toBe('test_stub');
  expect(await p.breaks('m.py', 'x * 2', 'x * 3')).toBe('test_double');
  expect(await p.selects('m.py', "return 'x'", "return 'y'")).toBe('');
});

test('a line that changes the whole function selects tests that never get to it', async () => {
  const p = await recorded(CODE);
  expect(await p.breaks('m.py', 'return 0', 'yield 0')).toBe('test_minus test_plus test_zero');
  expect(await p.breaks('m.py', 'return 0', 'unit = 0\n    return unit')).toBe(
    'test_minus test_plus test_zero',
  );
});

test('comments, layout, docstrings and moved functions select nothing', async () => {
  const p = await recorded(CODE);
  expect(await p.selects('m.py', 'unit = 1', '# why\n\nunit = (\n    1  # one\n)')).toBe('');
  expect(await p.selects('m.py', 'int(text)', 'int(\n            text,\n        )')).toBe('');
  expect(await p.selects('m.py', 'The sign.', 'One, zero or minus one.')).toBe('');
  expect(await p.selects('test_m.py', "'1'", '"1"')).toBe('');
  const double = 'def double(x): return x * 2\n';
  p.write({ 'm.py': double + p.read('m.py').replace(double, '').replaceAll('    ', '\t') });
  expect(await p.selected()).toBe('');
});

test('a syntax error selects every test that imports the file, and says where it is', async () => {
  const p = await recorded({ ...CODE, 'test_other.py': 'def test_other(): pass' });
  p.replace('m.py', "return 'x'", "return ('x'");
  const { tests, syntaxErrors } = await findAffected(p.workspace);
  expect(syntaxErrors).toEqual([{ path: 'm.py', line: 25, column: 12, message: '"(" was never closed' }]);
  expect(tests.filter(({ prefix }) => !prefix)).toHaveLength(7);
  expect(await p.breaking()).not.toContain('test_other');
  p.replace('m.py', "return ('x'", 'return dict(a=1, 2)');
  expect(await p.breaking()).toContain('test_plus');
});

test('earlier failures come first, and an edit is remembered across a run of other tests', async () => {
  const p = await recorded(CODE);
  p.replace('m.py', 'return 0', 'return 7');
  await p.run({ tests: ['test_m.py::test_zero'] });
  p.replace('m.py', 'x > 0', 'x >= 1');
  const { tests } = await findAffected(p.workspace);
  expect(tests[0]).toMatchObject({
    id: 'test_m.py::test_zero',
    failed: true,
    reason: 'runs the change in m.py::sign',
  });
  await p.run({ tests: ['test_m.py::test_good'] });
  expect(await p.selected()).toBe('test_minus test_plus test_zero');
});

test('a line that a formatter split is not lost to later edits', async () => {
  const p = await recorded({
    'm.py': 'def f(x):\n    if x: return 1\n    return 0\n',
    'test_m.py': 'import m\ndef test_f(): assert m.f(1) == 1\ndef test_other(): pass\n',
  });
  p.replace('m.py', 'x: return 1', 'x:\n        return 1');
  expect(await p.selected()).toBe('');
  await p.run({ tests: ['test_m.py::test_other'] });
  expect(await p.breaks('m.py', 'return 1', 'return 2')).toBe('test_f');
});
