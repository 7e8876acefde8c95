import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { branchCoverage } from '../../src/python/statements/branches.ts';
import { decodeSource } from '../../src/python/decode.ts';
import { loadParser } from '../../src/python/parser.ts';
import { pythonRegex } from '../../src/python/statements/regex.ts';
import { readStructure } from '../../src/python/structure.ts';
import { dedent, project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { askPython, comparable } from './oracle.ts';
import { SAMPLES } from './samples.ts';

beforeAll(loadParser);

function expectEqualToPython(paths, read, exclusions = {}, configFile?) {
  for (const { path, seconds, compiler, ...expected } of askPython(PYTHON, paths, configFile)) {
    const structure = readStructure(read(path), { ...exclusions, ...compiler });
    expect(seconds, expected.error).toBeDefined();
    expect(structure.syntaxErrors).toEqual([]);
    expect(comparable(structure), path).toEqual(expected);
  }
}

test("definitions, imports, statements and branches equal ast's and coverage.py's", () => {
  const p = project(SAMPLES);
  const paths = Object.keys(SAMPLES).map((name) => join(p.root, name));
  expectEqualToPython(paths, (path) => p.read(path.slice(p.root.length)));
});

test('configured patterns exclude what they do in coverage.py', () => {
  const lines = ['raise NotImplemented', String.raw`#\ no\stests`];
  const also = ['# begin(?s:.)*?(?i:# end)'];
  const partialAlso = [String.raw`(?P<word>for) \w+ in`];
  const list = (patterns) => `[${patterns.map((pattern) => `'${pattern}'`)}]`;
  const p = project({
    ...SAMPLES,
    'c.toml': `[tool.coverage.report]\nexclude_lines = ${list(lines)}\nexclude_also = ${list(also)}\npartial_also = ${list(partialAlso)}\n`,
  });
  const exclusions = { lines, also, partialAlso };
  expectEqualToPython([join(p.root, 'flow.py')], () => p.read('flow.py'), exclusions, join(p.root, 'c.toml'));
});

test('taken branches equal those of a real run', () => {
  const p = project(SAMPLES);
  p.python('-m', 'coverage', 'run', '--branch', 'flow.py');
  const { summary, missing_branches } = JSON.parse(p.python('-m', 'coverage', 'json', '-qo', '-').stdout)
    .files['flow.py'];
  const script =
    'import coverage; d = coverage.CoverageData(); d.read(); print([n for a in d.arcs(*d.measured_files()) for n in a])';
  const arcs = Int32Array.from(JSON.parse(p.python('-c', script).stdout));
  const { total, covered, byLine } = branchCoverage(readStructure(p.read('flow.py')), [arcs]);
  expect([total, covered]).toEqual([summary.num_branches, summary.covered_branches]);
  const missing = [...byLine].flatMap(([line, { exits, taken }]) =>
    exits.filter((to) => !taken.includes(to)).map((to) => [line, to]),
  );
  expect(missing).toEqual(missing_branches);
});

test('names decorators and bases, and reads the syntax of Python 3.12 to 3.14', () => {
  const { definitions, syntaxErrors, statements } = readStructure(
    dedent(`
      type Pair[T = int] = tuple[T, T]
      @a.b(c)
      class Box[T: (int, str) = int, *Ts = *tuple[()]](x.Base[T], *more, flag=1):
          size: int
          def show[U](self, *args: *Ts):
              try:
                  return t"{self!r}" f"{"a" + f'{
                      1  # }
                  }'}"
              except KeyError, OSError:
                  pass
    `),
    { lazyAnnotations: true },
  );
  expect(syntaxErrors).toEqual([]);
  expect(statements).toEqual([1, 2, 3, 5, 6, 7, 10, 11]);
  expect(definitions).toMatchObject([
    { name: 'Box', firstLine: 2, line: 3, bodyLine: 4, decorators: ['a.b'], bases: ['x.Base'] },
    { name: 'Box::show', kind: 'method', lastLine: 11 },
  ]);
});

test.each([
  ['x = (1,', '"(" was never closed'],
  ['x = 1)', 'unmatched ")"'],
  ['x = "a', 'unterminated string'],
  ['x = = 1', 'invalid syntax'],
  ['x = 1 +', 'invalid syntax'],
  ['print "a"', 'invalid syntax'],
  ['if x', 'expected ":"'],
  ['if x:', 'expected an indented block'],
  ['else: pass', 'unexpected "else"'],
  ['try: pass', 'expected "except" or "finally"'],
  ['break', '"break" outside a loop'],
  ['await x', '"await" or "async" outside an async function'],
  ['f(a=1, 2)', 'a positional argument follows a keyword argument'],
  ['def g(a, a): pass', 'parameter "a" is repeated'],
])('%s is reported at its line, and spoils nothing else', (line, message) => {
  const { definitions, syntaxErrors } = readStructure(
    `class A:\n    def a(self):\n        ${line}\n    def b(self):\n        return 1\ndef c():\n    pass\n`,
  );
  expect(syntaxErrors).toMatchObject([{ line: 3, message }]);
  expect(definitions.map(({ name }) => name)).toEqual(expect.arrayContaining(['A', 'A::a', 'A::b', 'c']));
});

test('any damage to a file still gives an answer', () => {
  const text = Object.values(SAMPLES).map(dedent).join('');
  const insert = fc.constantFrom(
    '',
    '(',
    ')',
    '"""',
    'f"{',
    '\\',
    ':',
    '\n',
    '\n  ',
    ';',
    '@',
    'def ',
    'class ',
    '\0',
  );
  fc.assert(
    fc.property(fc.nat(text.length), fc.nat(40), insert, (at, length, piece) => {
      const damaged = text.slice(0, at) + piece + text.slice(at + length);
      expect(readStructure(damaged).definitions.length).toBeGreaterThan(5);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(readStructure('(\n'.repeat(20_000)).syntaxErrors.length).toBeGreaterThan(0);
});

test("patterns match what Python's do", () => {
  const text = 'def größe(a):  # TODO {1}\n\tx = "a-b]" * 22\nAB ab\n';
  const patterns =
    String.raw`\bgr\w+ (?i:to[d-e]o) \{1} []"-]+ (?P<n>\d)(?P=n) \A. .\n\Z 2{,1}$ (?x:a\#|\d) [\w-]{3,} \"a\-b`.split(
      ' ',
    );
  const script =
    'import json, re, sys; t, *ps = json.loads(sys.argv[1]); print(json.dumps([[m[0] for m in re.finditer(p, t, re.M)] for p in ps]))';
  const expected = JSON.parse(project().python('-c', script, JSON.stringify([text, ...patterns])).stdout);
  expect(patterns.map((pattern) => text.match(pythonRegex(pattern)))).toEqual(expected);
  expect(() => readStructure('x = 1', { also: ['ok', '(open'] })).toThrow('"(open" cannot be used');
});

test('source is decoded as Python decodes it', () => {
  expect(decodeSource(Buffer.from('\ufeffa = "é"\r\nb\rc'))).toBe('a = "é"\nb\nc');
  expect(decodeSource(Buffer.from('#!python\n# -*- coding: latin-1 -*-\né', 'latin1'))).toMatch(/\né$/);
  expect(decodeSource(Buffer.from('# coding=cp1251\n\xe6', 'latin1'))).toMatch(/\nж$/);
  expect(decodeSource(Buffer.from('x = 1\n# coding: cp1251\né'))).toMatch(/\né$/);
});

test("a module's end counts however the tracer numbers it", () => {
  const structure = readStructure('# A comment.\nimport os\nif any(a for a in os.sep):\n    pass\n');
  const taken = (to) => branchCoverage(structure, [Int32Array.of(3, to)]).covered;
  expect([taken(-1), taken(-2), taken(-3)]).toEqual([1, 1, 0]);
});
