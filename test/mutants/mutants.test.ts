import { beforeAll, expect, test } from 'vitest';
import { loadParser } from '../../src/python/parser.ts';
import { all } from './support.ts';

beforeAll(loadParser);

const changes = (code) =>
  all(code)
    .filter(({ operator }) => operator !== 'body')
    .map(({ original, replacement }) => `${original} → ${replacement}`);

test.each([
  ['x = a < b', ['a < b → a >= b', 'a < b → a <= b']],
  ['x = a not in b', ['a not in b → a in b']],
  ['x = a is None', ['a is None → a is not None']],
  ['x = a and b and c', ['a and b and c → a or b or c']],
  ['x = not a', ['not a → a']],
  ['x -= a', ['x -= a → x += a']],
  ['x = a / b ** c', ['a / b ** c → a * b ** c', 'b ** c → (b * c)']],
  ['x = -a', ['-a → a']],
  ['x = "é😀%s" % a; y = 0x0F', ['"é😀%s" → ""', '0x0F → 16']],
  ['x = 0.1, True, b""', ['0.1 → 1.1', 'True → False', 'b"" → b"x"']],
  ['x = a if (b.c) else d', ['b.c → not b.c']],
  ['while a(): break', ['a() → not a()']],
  ['return a', ['return a → return None']],
  ['await a.b()', ['await a.b() → pass']],
  ['raise E("text", 1)', ['raise E("text", 1) → pass']],
  ['x: Literal[1] = cast("T", a)', []],
  ['self.logger.info("a %s", 1 + 2)', []],
  ['assert a > 1', []],
  ['x = a + 1  # pragma: no mutate', []],
  ['x = a + 1  # pragma: no cover', []],
])('%s', (statement, expected) => {
  expect(changes(`async def f():\n    z = None\n    ${statement}\n`)).toEqual(expected);
});

test.each([
  ['def f(a):\n    a.b = 1', ['pass']],
  ['def f(a):\n    return a.b', ['return None']],
  ['def f(a) -> "Optional[str]":\n    return a.b', ['return ""', 'return "x"']],
  ['def f(a):\n    total = 0\n    total += a\n    return total', ['return 0', 'return 1']],
  ['def f(a):\n    return a > 1', ['return False', 'return True']],
  ['def f():\n    return True', ['return False']],
  ['def f(a):\n    return [b for b in a]', ['return []']],
  ['def f(a):\n    yield a', ['yield from ()']],
  ['async def f(a):\n    yield a', ['return; yield']],
  ['@contextmanager\ndef f(a):\n    a.b()\n    yield a', ['yield']],
  ['def f(a):\n    def g():\n        yield a\n    return g', ['return None', 'yield from ()']],
  ['def f():\n    """Text."""\n    raise NotImplementedError', []],
  ['def f():\n    ...', []],
  ['def f():  # pragma: no mutate\n    return g()', []],
  ['class A:  # pragma: no mutate\n    def f(self):\n        return g()', []],
  ['class A:\n    def __repr__(self):\n        return "A"', []],
])('quick depth: %j', (code, expected) => {
  expect(all(`${code}\n`, 'quick').map(({ replacement }) => replacement)).toEqual(expected);
});

test('a replaced body keeps the docstring, and has the place of its statements', () => {
  const [mutant] = all('class A:\n\tdef f(self):\n\t\t"Text."\n\t\ta()\n\t\tb()\n', 'quick');
  expect(mutant).toMatchObject({ original: 'a()\n\t\tb()', line: 4, column: 2, endLine: 5, endColumn: 5 });
});

test('ids are unique, and outlast layout and new pragmas', () => {
  const ids = (code) => all(code).map(({ id }) => id);
  const before = ids('def f(a):\n    x = a+1\n    y = a+1\n');
  expect(new Set(before).size).toBe(5);
  const after = ids('\n\ndef f(a):\n    x = a + 1  # pragma: no mutate\n    # why\n    y = a + 1\n');
  expect(after).toEqual([before[0], before[3], before[4]]);
});
