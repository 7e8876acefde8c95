import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { editsBetween } from '../../src/impact/syntax/edits.ts';
import { decodeSource } from '../../src/python/decode.ts';
import { followLines } from '../../src/python/follow-lines.ts';
import { readOutline } from '../../src/python/outline.ts';
import { loadParser } from '../../src/python/parser.ts';
import { readStructure } from '../../src/python/structure.ts';
import { inPython, seeded, soup } from '../support/fuzz.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { askPython, comparable } from './oracle.ts';

await loadParser();

const PIECES = [
  ...String.raw`( ) [ ] { } : , ; = . @ * # \ " ' """ ''' f" rb' t" ! -> := ... 1 0x 1e a b é 𝒳 _ | >>>`.split(
    ' ',
  ),
  ...'def class if elif else try except finally for in while with as match case async lambda'
    .split(' ')
    .map((w) => `${w} `),
  ...'import from return break not or type global del assert True'.split(' ').map((word) => `${word} `),
  ...['\n', '\n', '\n', ':\n ', ':\n  ', '\n ', '\n  ', '\n\t', ' ', '\f', '\0', 'def f():', 'class A:'],
];

test('any text gives a structure within its lines, and can be compared with any other', () => {
  fc.assert(
    fc.property(soup(PIECES, 25), soup(PIECES, 6), soup(PIECES, 6), (start, one, other) => {
      const [text, edited] = [start + one, start + other];
      const { statements, definitions, syntaxErrors } = readStructure(text);
      const lines = [...statements, ...definitions.flatMap((d) => [d.firstLine, d.lastLine])];
      const length = text.split('\n').length;
      expect(
        [...lines, ...syntaxErrors.map(({ line }) => line)].filter((n) => !(n >= 1 && n <= length)),
      ).toEqual([]);
      expect(syntaxErrors.filter(({ column }) => !(column >= 1))).toEqual([]);
      followLines({ text }, { text: edited });
      editsBetween(readOutline(text).body, readOutline(edited).body);
    }),
    seeded(400),
  );
});

const condition = fc.constantFrom('a', 'a', 'a', 'not a', '(a and\n b)', 'a[1:2]', 'True', '0', 'a or b');
const note = fc.constantFrom(
  '',
  '',
  '',
  '',
  '',
  '',
  '  # :"(',
  '  # pragma: no cover',
  '  # pragma: no branch',
);
const simple = fc.constantFrom(
  ...[
    'a = 1',
    'f(a,\n\n b)',
    'a = \\\n  b',
    'a = """\nif b:\n"""',
    'a; b()',
    'pass',
    'a: int',
    'a = lambda: 1',
  ],
  ...[
    'a = [b for b in c\n if b]',
    'return a',
    'raise a',
    'assert a',
    'import a',
    '"text"',
    '...',
    'break',
    'continue',
  ],
);
const indented = (lines) => lines.map((line) => `\t${line}`);
const { block } = fc.letrec((tie) => {
  const clause = (header) =>
    fc
      .tuple(typeof header === 'string' ? fc.constant(header) : header, note, tie('block'))
      .map(([top, comment, body]) => [`${top}:${comment}`, ...indented(body)]);
  const maybe = (header) => fc.oneof(fc.constant([]), clause(header));
  const all = (...clauses) => fc.tuple(...clauses).map((each) => each.flat());
  const testing = (word) => condition.map((text) => `${word} ${text}`);
  return {
    block: fc.array(tie('statement'), { minLength: 1, maxLength: 2 }).map((each) => each.flat()),
    statement: fc.oneof(
      { maxDepth: 3, depthSize: 'small' },
      { weight: 5, arbitrary: fc.tuple(simple, note).map((parts) => [parts.join('')]) },
      all(clause(testing('if')), maybe(testing('elif')), maybe('else')),
      all(clause(fc.oneof(testing('while'), fc.constant('for a in b'))), maybe('else')),
      all(clause('try'), clause('except a'), maybe('else'), maybe('finally')),
      all(clause('try'), clause('finally')),
      clause(fc.constantFrom('with a as b', 'def g(a,\n b)', 'class C')),
    ),
  };
});

test("generated programs have coverage.py's statements and branches, and ast's definitions", () => {
  const texts = fc
    .sample(block, seeded(60))
    .map((body) => ['def f():', '\tfor a in b:', ...indented(indented(body)), '\treturn a', ''].join('\n'));
  const made = project(Object.fromEntries(texts.map((text, i) => [`m${i}.py`, Buffer.from(text)])));
  const valid = inPython(made, '', 'bool(compile(case, "", "exec"))', texts);
  const answers = askPython(
    PYTHON,
    texts.map((_, i) => join(made.root, `m${i}.py`)),
  );
  expect(answers.filter(({ error }) => !error).length / texts.length).toBeGreaterThan(0.7);
  answers.forEach(({ compiler, statements, definitions, branches, error }, i) => {
    const structure = readStructure(texts[i], compiler);
    expect(structure.syntaxErrors.length === 0, texts[i]).toBe(valid[i] === true);
    // coverage.py itself fails on a few.
    if (valid[i] && !error)
      expect(comparable(structure), texts[i]).toMatchObject({ statements, definitions, branches });
  });
});

test('any coding line is read as Python reads it', () => {
  const words = {
    é: 'utf-8 UTF8 utf_8_sig latin-1 Latin_1 iso-8859-1 iso8859_15 l1 cp1252 windows-1252 mac_roman latin9 iso8859-2 latin2 cp1250',
    ж: 'cp1251 koi8-r koi8_u iso8859_5 cp866 mac_cyrillic',
    '€': 'cp1252 iso-8859-15',
    日: 'shift_jis sjis euc_jp eucjp cp932 gbk gb2312 gb18030 big5 euc_kr euckr cp949',
  };
  const coding = fc.constantFrom(
    ...Object.entries(words).flatMap(([word, names]) => names.split(' ').map((name) => [word, name])),
  );
  const before = fc.constantFrom(
    '',
    '#!python\n',
    '\n',
    ' \f# x\n',
    'a = 1\n',
    '\n\n',
    `# ${'x'.repeat(2000)}\n`,
  );
  const line = fc.constantFrom(
    '# coding: @',
    '# -*- coding: @ -*-',
    '\t# vim: set fileencoding=@ :',
    'a # coding=@',
  );
  const cases = fc
    .sample(fc.tuple(coding, before, line, fc.constantFrom('\n', '\r\n')), seeded(200))
    .map(([[word, name], first, cookie, end]) => [
      `${first}${cookie.replace('@', name)}\nb = "${word}"\n`.replaceAll('\n', end),
      name.replace('_sig', ''),
    ]);
  const both = '[(data := case[0].encode(case[1])).hex(), decode_source(data)]';
  const answers = inPython(project(), 'from importlib.util import decode_source', both, cases).filter(
    Boolean,
  );
  expect(answers.length).toBeGreaterThan(50);
  for (const [hex, text] of answers) expect(decodeSource(Buffer.from(hex, 'hex'))).toBe(text);
});

test.each([
  ['brackets', `a = ${'('.repeat(5000)}1${')'.repeat(5000)}`],
  ['a condition', `if ${'(not '.repeat(5000)}1${')'.repeat(5000)}: pass`],
  ['a decorator', `@a${'()'.repeat(20_000)}\ndef f(): pass`],
  ['strings', `a = ${'f"{'.repeat(5000)}`],
  ['items', `a = [${'1,'.repeat(60_000)}]`],
  ['blocks', Array.from({ length: 500 }, (_, i) => `${' '.repeat(i)}if a:\n`).join('')],
  ['calls', `a = ${'f('.repeat(50_000)}a=1${')'.repeat(50_000)}`],
  ['chained calls', `a = f${'(a)'.repeat(30_000)}`],
  ['blank lines', '\n'.repeat(500_000)],
  ['imported names', `from a import (${'a,'.repeat(40_000)})`],
  ['clauses', `if a: pass\n${'elif a: pass\n'.repeat(5000)}`],
])('%s nested or repeated beyond reason spoil nothing else', (_, text) => {
  expect(readStructure(`${text}\ndef last(): pass\n`).definitions.at(-1).name).toBe('last');
});
