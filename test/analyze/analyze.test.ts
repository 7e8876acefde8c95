import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { analyzeSource } from '../../src/analyze/analyze.ts';
import { complexityOf } from '../../src/analyze/complexity.ts';
import { loadParser } from '../../src/python/parser.ts';
import { ours, reference } from '../bench/analysis/compare.ts';
import { dedent, project } from '../support/project.ts';

beforeAll(loadParser);

it('finds what ast finds, with the complexity that radon gives', () => {
  const { root, read } = project({
    'a.py': `
      @wrap(1 if x else 2)
      async def loops(a=1 if x else 2, /, *rest: int, key: str = "", **more):
          async for i in a:
              assert i and not a or x, [y for y in a]
          while a:
              pass
          else:
              print(f"{{if}} or {a if a else 'and'!r:>{a or 1}}", lambda: a or 1)
          @wrap(a or 1)
          def inner(b=a or 2):
              return {k: v for k in b if k if v for v in k}
          class Local:
              z = 1 if a else 2
      def handlers():
          try:
              pass
          except A:
              pass
          except (B, C) as e:
              pass
          else:
              pass
          finally:
              pass
          try:
              pass
          except* A:
              pass
      def cases(x):
          match x:
              case 1 | 2 if x or x:
                  pass
              case None:
                  pass
              case a, b:
                  pass
          match x:
              case [a]:
                  pass
              case (other):
                  pass
      class Outer(A if x else B):
          if x:
              def método(self):
                  if a and b and (c or d):
                      pass
                  elif b:
                      pass
                  else:
                      pass
          class Inner:
              def deep(self): return 1 if x else 2
    `,
  });
  const path = join(root, 'a.py');
  expect(ours(read('a.py'))).toEqual(reference([path])[path]);
  expect(complexityOf(read('a.py')).map(({ kind, name, local }) => `${kind} ${name} ${local}`)).toEqual([
    'function loops false',
    'function loops::inner true',
    'class loops::Local true',
    'function handlers false',
    'function cases false',
    'class Outer false',
    'method Outer::método false',
    'class Outer::Inner false',
    'method Outer::Inner::deep false',
  ]);
});

it('gives signatures on one line, and the share of annotations', () => {
  const { definitions, annotations } = analyzeSource(
    dedent(`
      class Cart(Base, metaclass=Meta):
          def __init__(self, items: list[
              str  # names
          ]): ...
          @staticmethod
          async def load(
              path,  # where
              *, strict: bool = True,
          ) -> "Cart":
              """Reads one."""
    `),
  );
  expect(definitions.map(({ signature }) => signature)).toEqual([
    '(Base, metaclass=Meta)',
    '(self, items: list[str])',
    '(path, *, strict: bool = True) -> "Cart"',
  ]);
  expect(definitions[2]).toMatchObject({ isAsync: true, hasDocstring: true, decorators: ['staticmethod'] });
  expect(annotations).toEqual({ present: 3, possible: 4 });
});

it('warns of likely bugs, and not of their harmless twins', () => {
  const { warnings } = analyzeSource(
    dedent(`
      def f(a=[], b=()):
          try:
              assert (a, "message")
              assert (a)
          except:
              return a is "x" or b is not None
              eval(a)
      def f():
          try:
              return
              yield
          except:
              raise
      main()
      if __name__ == "__main__":
          main()
      def busy(a):
          return ${Array(11).fill('a').join(' or ')}
    `),
  );
  expect(warnings.map(({ line, code }) => `${line} ${code}`)).toEqual([
    '1 redefined',
    '1 mutable-default',
    '3 assert-tuple',
    '5 bare-except',
    '6 unreachable',
    '6 is-literal',
    '7 dynamic-code',
    '14 runs-on-import',
    '17 high-complexity',
  ]);
});
