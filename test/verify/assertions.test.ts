import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verifyReply } from '../../src/replies/verify.ts';
import { pandasPython } from '../support/frameworks.ts';
import { named, opened, SHOP } from './support.ts';

const survivorsOf = (answer, name) => named(answer, name).survivors;
const linesOf = (answer, name) =>
  survivorsOf(answer, name).map((each) => each.assertion?.text.trim() ?? each.whyNoAssertion);

/** Writes each assertion into its file, and has plain pytest judge it with the original and with the mutant. */
function expectProven(p, { functions }) {
  const pytest = () => p.python('-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider').status;
  for (const { path, survivors } of functions) {
    const { assertion, line, column, endLine, endColumn, replacement } =
      survivors.find((each) => each.assertion) ?? {};
    if (!assertion) continue;
    const [source, tests] = [p.read(path), p.read(assertion.path)];
    const edited = tests
      .split('\n')
      .toSpliced(assertion.line - Number(assertion.replaces), Number(assertion.replaces), assertion.text);
    p.write({ [assertion.path]: Buffer.from(edited.join('\n')) });
    expect(pytest(), assertion.text).toBe(0);
    const offset = (row, at) => source.split('\n', row - 1).reduce((sum, each) => sum + each.length + 1, at);
    p.write({
      [path]: Buffer.from(
        source.slice(0, offset(line, column)) + replacement + source.slice(offset(endLine, endColumn)),
      ),
    });
    expect(pytest(), assertion.text).toBe(1);
    p.write({ [path]: Buffer.from(source), [assertion.path]: Buffer.from(tests) });
  }
}

test('a discarded result becomes the assertion, and a boundary takes another input', async () => {
  const { p, verify } = opened(SHOP);
  const before = p.read('test_shop.py');
  const answer = await verify({ element: 'shop.py' });
  expect(survivorsOf(answer, 'total')[0].assertion).toEqual({
    test: 'test_shop.py::test_total_runs',
    path: 'test_shop.py',
    line: 4,
    replaces: true,
    text: '    assert total([1, 2]) == 3',
  });
  expect(new Set(linesOf(answer, 'is_adult'))).toEqual(new Set(['same']));
  const { text } = verifyReply(answer, {});
  expect(text).toContain('\n  in place of line 4: assert total([1, 2]) == 3\n');
  expect(text).toContain('; it takes another input');
  expect(p.read('test_shop.py')).toBe(before);
  expectProven(p, answer);

  // It is stored, and is looked for again once its line may have moved.
  expect(survivorsOf(await verify({ element: 'total', assertions: false }), 'total')[0].assertion.line).toBe(
    4,
  );
  p.replace('test_shop.py', 'from shop', '# A comment.\nfrom shop');
  expect(
    survivorsOf(await verify({ element: 'total', assertions: false }), 'total')[0].assertion,
  ).toBeUndefined();
  expect(survivorsOf(await verify({ element: 'total' }), 'total')[0].assertion.line).toBe(5);
});

test('fields, weak checks, errors, mocks, files, floats, cases and methods', async () => {
  const { p, verify } = opened({
    'app.py': `
      class Account:
          def __init__(self):
              self._balance = 0

          @property
          def balance(self):
              return self._balance

          def deposit(self, amount):
              self._balance += amount

      def parse(text):
          return {"words": text.split()}

      def check(age):
          if age < 0:
              raise ValueError("age is negative (below 0)")
          if age < 18:
              raise ValueError("too young")

      def notify(mailer):
          mailer.send("hi")

      def save(folder):
          (folder / "a.txt").write_text("saved")

      def third(x):
          return x / 3

      def named(name):
          return {"name": name}

      async def later(x):
          return x + 2
    `,
    'test_app.py': `
      import asyncio, unittest
      from unittest import mock
      import pytest
      from app import *

      class Base(unittest.TestCase):
          def test_deposit(self):
              super().setUp()
              account = Account()
              account.deposit(5)

      class TestHeir(Base):
          pass

      def test_parse():
          assert parse("a b") != 1

      def test_check():
          with pytest.raises(ValueError):
              check(-1)

      def test_notify():
          mailer = mock.Mock()
          notify(mailer)

      def test_save(tmp_path):
          save(tmp_path)

      def test_third():
          result = third(1)

      @pytest.mark.parametrize("name", ["ann", "bob"])
      def test_named(name):
          person = named(name)

      def test_later():
          result = asyncio.run(later(1))
    `,
  });
  const answer = await verify({ element: 'app.py' });
  expect(linesOf(answer, 'Account::deposit')[0]).toBe('assert account.balance == 5');
  expect(linesOf(answer, 'parse')[0]).toBe('assert parse("a b") == {"words": ["a", "b"]}');
  expect(linesOf(answer, 'check')).toContain(
    'with pytest.raises(ValueError, match="age is negative .below 0."):',
  );
  expect(linesOf(answer, 'notify')[0]).toBe('assert mailer.send.call_count == 1');
  expect(linesOf(answer, 'save')[0]).toMatch(/^assert \(tmp_path \/ "a.txt"\)\.(read_text|exists)/);
  expect(linesOf(answer, 'third')[0]).toBe('assert result == pytest.approx(0.33333333)');
  expect(linesOf(answer, 'named')[0]).toMatch(/person\["name"\] == name|len\(person\) == 1/);
  expect(linesOf(answer, 'later')[0]).toBe('assert result == 3');
  expectProven(p, answer);
});

test('no clock, address, secret, private field or order of a set, and no property is called to look', async () => {
  const { p, verify } = opened({
    'app.py': `
      import datetime, pathlib, random, time

      class Box:
          @property
          def costly(self):
              pathlib.Path("looked").write_text("")

      def fill(box):
          box.stamp = time.time()
          box.day = str(datetime.date.today())
          box.age = (datetime.date.today() - datetime.date(2000, 1, 1)).days
          box.kept = True

      def describe(box):
          box.where = repr(box)
          box.address = id(box)
          box.luck = random.random()
          box.password = "hunter22"
          box._hidden = 7
          box.tags = " ".join({"a", "b", "c", "d", "e"})
          box.kept = True
    `,
    'test_app.py': `
      from app import *

      def test_fill():
          box = Box()
          fill(box)
          assert box.kept

      def test_describe():
          box = Box()
          describe(box)
          assert box.kept
    `,
  });
  const answer = await verify({ element: 'app.py' });
  const offered = ['fill', 'describe'].flatMap((name) => linesOf(answer, name));
  expect(offered.length).toBeGreaterThan(5);
  expect(offered.filter((line) => line.startsWith('assert'))).toEqual([]);
  expect(existsSync(join(p.root, 'looked'))).toBe(false);
});

test('a value that other tests change is not offered', async () => {
  const { verify } = opened({
    'app.py': 'SEEN = []\n\ndef note(x):\n    SEEN.append(x)\n    return len(SEEN) * 10\n',
    'test_app.py':
      'from app import note\n\ndef test_one():\n    assert note(1) >= 0\n\ndef test_two():\n    assert note(2) >= 0\n',
  });
  const lines = linesOf(await verify({ element: 'note' }), 'note');
  expect(lines[0]).toBe('unstable');
});

test('arrays and frames are compared approximately', async () => {
  const { p, verify } = opened(
    {
      'pytest.ini': '[pytest]\n',
      'app.py': `
        def halves(values):
            return values / 3

        def with_tax(frame):
            return frame.assign(gross=frame.net * 1.07)
      `,
      'test_app.py': `
        import numpy as np, pandas as pd, pytest
        from app import *

        def test_halves():
            result = halves(np.array([1.0, 2.0]))
            assert result.shape == (2,)

        def test_tax():
            result = with_tax(pd.DataFrame({"net": [1.5, 10.0]}))
            assert "gross" in result
      `,
    },
    pandasPython(),
  );
  const answer = await verify({ element: 'app.py' });
  expect(linesOf(answer, 'halves')).toContain(
    'assert result.tolist() == pytest.approx([0.33333333, 0.66666667])',
  );
  expect(linesOf(answer, 'with_tax')).toContain(
    'assert result["gross"].tolist() == pytest.approx([1.605, 10.7])',
  );
  expectProven(p, answer);
});

test('what swapping a mutant in does to the interpreter is not offered as its effect', async () => {
  const { verify } = opened({
    'm.py': 'def note(x):\n    x.copy()\n',
    'test_m.py': `
      import sys
      import m
      def test_note():
          finders = sys.meta_path[:]
          m.note(finders)
    `,
  });
  const lines = linesOf(await verify({ element: 'note' }), 'note');
  expect(lines.length).toBeGreaterThan(0);
  expect(lines.filter((line) => /len\(finders\) ==/.test(line))).toEqual([]);
});
