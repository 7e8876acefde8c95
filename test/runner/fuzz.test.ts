import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileExpression } from '../../src/history/expression.ts';
import { History } from '../../src/history/history.ts';
import { messageReader } from '../../src/runner/channel.ts';
import { dumpedStack } from '../../src/runner/stack.ts';
import { Store } from '../../src/store/store.ts';
import { project } from '../support/project.ts';
import { result, run } from '../support/results.ts';
import { PYTEST_MAJOR } from './support.ts';

const numRuns = 300 * Number(process.env.WHOTESTS_FUZZ ?? 1);
const SEEDED = { seed: 8, numRuns };
const madeOf = (parts, maxLength) =>
  fc.array(fc.oneof(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))), {
    maxLength,
    size: 'max',
  });

test("an expression that we compile is one that pytest takes, with pytest's meaning", () => {
  const word = fc.constantFrom('a', 'b', 'é', 'a.b[1]', '-a', 'a:', 'nota', 'AND', 'None', '1');
  const { sound } = fc.letrec((tie) => ({
    sound: fc.oneof(
      { maxDepth: 4 },
      word,
      tie('sound').map((inner) => `not ${inner}`),
      tie('sound').map((inner) => `(${inner})`),
      fc.tuple(tie('sound'), fc.constantFrom(' and ', '\tor '), tie('sound')).map((parts) => parts.join('')),
    ),
  }));
  const any = fc.string({ unit: 'binary', maxLength: 1 });
  const soup = madeOf([word, word, ' ', ' ', '(', ')', ' and ', ' or ', 'not', '"', '=', ',', '\n', any], 6);
  const texts = [...fc.sample(sound, SEEDED), ...fc.sample(soup, SEEDED).map((parts) => parts.join(''))];
  const p = project({
    'texts.json': Buffer.from(JSON.stringify(texts)),
    'judge.py': `
      import json
      from _pytest.mark.expression import Expression
      def judge(text):
          try: expression = Expression.compile(text)
          except Exception: return None
          return [expression.evaluate(lambda word, **_: word.count(letter) > 0) for letter in "abé"]
      print(json.dumps([judge(text) for text in json.load(open("texts.json", encoding="utf-8"))]))
    `,
  });
  const theirs = JSON.parse(p.python('judge.py').stdout);
  const ours = texts.map((text) => {
    const expression = compileExpression(text);
    return expression && [...'abé'].map((letter) => expression((each) => each.includes(letter)));
  });
  expect(ours.slice(0, numRuns)).toEqual(theirs.slice(0, numRuns));
  // pytest 7.0 takes no slash, and Node may know of letters that are newer than Python.
  const isComparable = (text) => /^[\0-\u024f]*$/.test(text) && (PYTEST_MAJOR > 7 || !text.includes('/'));
  const differing = texts.filter(
    (text, i) => ours[i] && isComparable(text) && `${ours[i]}` !== `${theirs[i]}`,
  );
  expect(differing).toEqual([]);
  expect(compileExpression(`${'('.repeat(100_000)}a${')'.repeat(100_000)}`)).toBeUndefined();
});

test('messages come whole from chunks of any size, among anything else that is printed', () => {
  const bytes = fc.uint8Array({ maxLength: 40 }).map((each) => Buffer.from(each).toString('latin1'));
  const noise = fc.oneof(
    bytes,
    fc.constantFrom('{"event": "done"}', '{"event":"started"}', '{"event":"', 'null'),
  );
  const started = fc.string({ unit: 'binary' }).map((id) => ({ event: 'started', id }));
  const ascii = (text) =>
    text.replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const parts = [fc.array(noise), fc.array(fc.tuple(started, bytes, fc.nat(20)))] as const;
  const cutting = [
    fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 }),
    fc.constantFrom('\n', '\r\n'),
  ];
  const property = fc.property(...parts, ...cutting, (before, later, sizes, ending) => {
    const lines = later.flatMap(([message, printed, cut]) => {
      const line = ascii(JSON.stringify(message));
      return [line, printed, line.slice(0, cut)];
    });
    const all = Buffer.from([...before, '{"event":"ready"}', ...lines, ''].join(ending), 'latin1');
    const [messages, printed] = [[], []];
    const read = messageReader(
      (message) => messages.push(message),
      (chunk) => printed.push(chunk),
    );
    for (let at = 0, i = 0; at < all.length; i++) read(all.subarray(at, (at += sizes[i % sizes.length])));
    expect(messages).toEqual([{ event: 'ready' }, ...later.map(([message]) => message)]);
    const kept = Buffer.concat(printed).toString('latin1');
    for (const line of before.flatMap((text) => text.split('\n'))) expect(kept).toContain(line.trim());
  });
  fc.assert(property, SEEDED);
});

test('a stack is read through any noise, and no dump names a file outside the workspace as its own', () => {
  const { root } = project({ 'work/a.py': 'x = 1', 'secret.py': 'hidden' });
  const pieces = [
    ...[
      '\n',
      '\n  File "/w/',
      '../secret.py',
      'a.py',
      '", line 1 in ',
      '", line ??? in f',
      '\\x',
      '\\U00110000',
    ],
    ...[
      '\\ud800',
      '\0',
      '\nThread 0x1 (most recent call first):\n',
      fc.string({ unit: 'binary', maxLength: 4 }),
    ],
    ...['\n  File "/w/../secret.py", line 1 in f\n', '\nFatal Python error: x\n'],
  ];
  const real =
    '\nFatal Python error: x\nCurrent thread 0x1 (most recent call first):\n  File "/w/a.py", line 1 in f\n';
  const property = fc.property(madeOf(pieces, 20), (parts) => {
    const frames = dumpedStack(parts.join(''), `${root}/work`, '/w').frames;
    expect(frames.map(({ source }) => source)).not.toContain('hidden');
    expect(dumpedStack(parts.join('') + real, `${root}/work`, '/w').frames).toMatchObject([
      { source: 'x = 1' },
    ]);
  });
  fc.assert(property, SEEDED);
});

test('a stored file of any content is passed over, and the others still count', () => {
  const store = new Store(project().root);
  const good = run([result('t.py::test_a')]);
  new History(store).append(good);
  const [name] = store.list('results');
  const whole = store.read(`results/${name}`);
  const zipped = (content) => gzipSync(JSON.stringify(content));
  const damaged = fc.oneof(
    fc.uint8Array(),
    fc.nat(whole.length - 1).map((length) => whole.subarray(0, length)),
    fc.jsonValue().map(zipped),
    fc.dictionary(fc.constantFrom('run', 'removed', 'tests', 'covers'), fc.jsonValue()).map((rest) => {
      return zipped({ format: 1, ...rest });
    }),
  );
  const property = fc.property(damaged, fc.constantFrom('z.bad.run', 'z.bad.run.summary'), (bytes, other) => {
    store.write(`results/${other}`, bytes);
    const history = new History(store);
    expect([...history.summary().tests.keys()]).toEqual(['t.py::test_a']);
    expect([...history.runs()].map(({ id }) => id)).toEqual([good.id]);
    store.remove(`results/${other}`);
  });
  fc.assert(property, SEEDED);
});
