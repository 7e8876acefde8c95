import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { dedent, project } from '../support/project.ts';
import { expectClean, generateIn, pytestOn } from './support.ts';

const SHOP = {
  'src/shop/__init__.py': '',
  'src/shop/money.py': `
    from dataclasses import dataclass

    @dataclass(frozen=True)
    class Money:
        cents: int
  `,
  'src/shop/cart.py': `
    from __future__ import annotations
    import enum
    import re
    from .money import Money

    class Tier(enum.Enum):
        BASIC = 1
        GOLD = 2

    class Cart:
        def __init__(self, owner: str, tier: Tier = Tier.BASIC):
            self.owner = owner
            self._tier = tier
            self._prices: list[Money] = []

        def add(self, price: Money) -> None:
            if price.cents < 0:
                raise ValueError(f"a price must not be negative, got {price.cents}")
            self._prices.append(price)

        @property
        def total(self) -> float:
            total = sum(price.cents for price in self._prices)
            return total / 3 if self._tier is Tier.GOLD else total

    def checkout(cart: Cart) -> str:
        return "paid" if cart.total else "empty"

    def shipping(weight: int) -> int:
        return 5 if weight < 1742 else 20

    def is_code(text):
        return bool(re.fullmatch(r"[A-Z]{3}-\\d{4}", text))

    def pairs(values: list[int]):
        yield from zip(values, values[1:])

    async def stock(name: str) -> int | None:
        return 3 if name == "quince" else None

    async def countdown(n: int):
        for step in range(n):
            yield n - step

    def slug(text):
        """
        >>> slug('Hello World')
        'hello-world'
        """
        return "-".join(text.lower().split())
  `,
};

describe('a module without tests', () => {
  it('gets readable tests from the evidence in its code, which notice changes', async () => {
    const made = project(SHOP);
    const generated = await generateIn(made, { filePath: 'src/shop/cart.py' });
    const { testCode, tests, lines } = generated;

    expect(new Set(tests.map(({ definition }) => definition))).toEqual(
      new Set([
        'Cart::__init__',
        'Cart::add',
        'Cart::total',
        'checkout',
        'shipping',
        'is_code',
        'pairs',
        'stock',
        'countdown',
        'slug',
      ]),
    );
    expect(lines.after).toBe(lines.total);
    expect(testCode).toContain(
      'def test_slug_as_documented():\n    assert slug("Hello World") == "hello-world"',
    );
    expect(testCode).toContain('with pytest.raises(ValueError, match="a price must not be negative"):');
    expect(testCode).toMatch(/@pytest.mark.parametrize\(\s*\("weight", "expected"\)[^@]*\(1742, 20\)/);
    expect(testCode).toMatch(/"[A-Z]{3}-\d{4}", True/);
    expect(testCode).toContain('pytest.approx(');
    expect(testCode.match(/Pins today's output/g)).toHaveLength(
      tests.filter(({ basis }) => basis === 'pinned').length,
    );
    expect(generated.notes.join()).toContain('pythonpath = ["src"]');
    expect(existsSync(join(made.root, generated.testPath))).toBe(false);
    expectClean(generated);

    made.write({ 'pytest.ini': '[pytest]\npythonpath = src\n' });
    const run = () => pytestOn(made, generated);
    expect(run().status).toBe(0);
    for (const [before, after] of [
      ['weight < 1742', 'weight <= 1742 '],
      ['total / 3', 'total * 3.0'],
      ['"quince"', '"pear"'],
    ]) {
      made.replace('src/shop/cart.py', before, after);
      expect(run().status, after).toBe(1);
      made.replace('src/shop/cart.py', after, before);
    }
  });

  it('gets the same tests from the same seed, and no edge cases when they are declined', async () => {
    const code =
      'def half(n: int) -> float:\n    if n < 0:\n        raise ValueError("too low")\n    return n / 2\n';
    const [first, second, plain] = await Promise.all(
      [{}, {}, { includeEdgeCases: false }].map((more) => generateIn(project(), { code, ...more })),
    );
    expect(first.testCode).toContain('from module import half');
    expect(first.testCode).toContain('pytest.raises');
    expect(second.testCode).toBe(first.testCode);
    expect(plain.tests.map(({ basis }) => basis)).toEqual(['pinned']);
  });
});

it('reports what contradicts a doctest or an annotation, and pins none of it', async () => {
  const generated = await generateIn(project(), {
    code: dedent(`
      def average(values):
          """
          >>> average([1, 2])
          1.5
          """
          return sum(values) // len(values)

      def twice_the_average(values):
          return 2 * average(values)

      def grade(score: int) -> str:
          if score >= 60:
              return "pass"

      def shout(score: int):
          return f"{grade(score)}!"

      def words(text):
          """
          >>> words("a b")
          [u'a', u'b']
          >>> for word in words("c"):
          ...     word
          'c'
          """
          return text.split()

      class Odd(Exception):
          def __str__(self):
              return 7

      def refuse(n: int):
          raise Odd()

      def echo(value) -> int:
          """
          >>> unknown_helper(1)
          2
          """
          return value
    `),
  });
  expect(generated.suspectedBugs.map(({ definition, kind }) => `${definition} ${kind}`)).toEqual([
    'average doctest',
    'grade annotation',
  ]);
  expect(generated.suspectedBugs[0]).toMatchObject({
    line: 3,
    problem: expect.stringMatching(/should give 1\.5.*gives 1$/),
  });
  expect(generated.testCode).not.toMatch(/average|None/);
  expect(generated.testCode).toContain('"pass!"');
});

it('writes tests that hold on another day, in any order, and leave nothing behind', async () => {
  const made = project({
    'things.py': `
      import asyncio, datetime, json, logging, os, random, sys, time, uuid, warnings

      REGISTRY = {}

      def register(name: str) -> int:
          REGISTRY[name] = len(REGISTRY)
          return len(REGISTRY)

      def count() -> int:
          return len(REGISTRY)

      def this_year() -> int:
          return datetime.date.today().year

      def token() -> str:
          return uuid.uuid4().hex

      def roll() -> int:
          return random.randint(1, 1000)

      def both() -> list:
          return list({"heads", "tails"})

      def old() -> int:
          warnings.warn("use count", DeprecationWarning)
          return 1

      def noisy() -> int:
          logging.getLogger("things").warning("careful")
          return 7

      async def patient() -> int:
          await asyncio.sleep(0.05)
          return 8

      def dormant() -> int:
          time.sleep(3600)
          return 9

      def arguments() -> int:
          return len(sys.argv)

      def mode() -> str:
          return os.getenv("THINGS_MODE", "plain")

      def programs() -> str:
          return os.environ["PATH"][:9]

      def greet(name: str) -> None:
          print("Hello", name)

      def save(path, text: str):
          with open(path, "w") as file:
              file.write(text)

      def load(path):
          with open(path) as file:
              return json.load(file)

      def test_connection(list):
          list.append(1)
    `,
  });
  const generated = await generateIn(made, { filePath: 'things.py' });
  const { testCode } = generated;
  expect(testCode).toContain('monkeypatch.setattr(things, "REGISTRY", deepcopy(things.REGISTRY))');
  // Only their types are steady.
  expect(testCode).not.toMatch(/this_year|token|isinstance/);
  expect(generated.gaps).toContainEqual(
    expect.objectContaining({ definition: 'token', reason: 'gives nothing steady to assert on' }),
  );
  expect(testCode).toMatch(/random.seed\(0\)\n +assert roll\(\) == \d+/);
  expect(testCode).toContain('pytest.warns(DeprecationWarning, match="use count")');
  expect(testCode).toContain('capsys.readouterr().out == "Hello ');
  expect(testCode).toMatch(/write_text\(.*\n +assert load\(/);
  expect(testCode).toContain('things.test_connection(');
  expect(testCode).toContain('assert noisy() == 7');
  expect(testCode).toContain('assert asyncio.run(patient()) == 8');
  expect(testCode).not.toMatch(/heads|dormant|programs/);
  expect(testCode).toContain('assert arguments() == 1');
  expect(testCode).toContain('assert mode() == "plain"');
  made.env.THINGS_MODE = 'fancy';
  expectClean(generated);
  expect(pytestOn(made, generated).status).toBe(0);
  expect(
    made.python('-c', 'import os; print(sorted(n for n in os.listdir() if n[0] not in "._"))').stdout.trim(),
  ).toBe("['test_generated.py', 'things.py']");
});

describe('a module with tests', () => {
  const FILES = {
    'ids.py': `
      import zlib

      def is_adult(age: int) -> bool:
          return age >= 18

      def double(n: int) -> int:
          return n * 2

      def unlock(password: str, admin: bool = False) -> str:
          if zlib.crc32(password.encode()) != 2935744306:
              return "locked"
          if admin:
              return "all doors"
          return "front door"
    `,
    'tests/test_ids.py': `
      from ids import double, is_adult, unlock

      def test_adult():
          assert is_adult(30)
          assert not is_adult(3)

      def test_double():
          assert double(4) == 8

      def test_unlock():
          assert unlock("open " + "sesame") == "front door"
          assert unlock("x") == "locked"
    `,
  };

  it('gets only what they lack, with the arguments that they pass', async () => {
    const made = project(FILES);
    const crc = made.python('-c', 'import zlib; print(zlib.crc32(b"open sesame"))').stdout.trim();
    made.replace('ids.py', '2935744306', crc);
    const generated = await generateIn(made, { filePath: 'ids.py' });
    expect(generated.testCode).toMatch(/is_adult\(18\)|\(18, True\)/);
    expect(generated.testCode).toContain('unlock("open sesame", admin=True) == "all doors"');
    expect(generated.testCode).not.toContain('double');
    expect(generated.tests.every(({ newLines, kills }) => newLines + kills > 0)).toBe(true);
    expect(generated.testPath).toBe('tests/test_ids_more.py');

    const nothing = await generateIn(made, { filePath: 'ids.py::double' });
    expect(nothing).toMatchObject({ testCode: '', gaps: [] });
  });
});

it('reaches the raise for a keyword that a function does not know', async () => {
  const code = dedent(`
    def size(**options):
        width = options.pop("width", 1)
        if options:
            raise TypeError("unknown options given")
        return width`);
  const made = project();
  const { testCode } = await generateIn(made, { code });
  expect(testCode).toMatch(/raises\(TypeError, match="unknown options given"\):\n +size\(unexpected=/);
});
