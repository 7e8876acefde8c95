import fc from 'fast-check';
import { expect, it } from 'vitest';
import { resolveTestElement } from '../../src/attribution/test-elements.ts';
import { WhoTestsError } from '../../src/errors.ts';
import { resolveSource } from '../../src/queries/elements.ts';
import { open, SHOP } from '../support/covered.ts';
import { project } from '../support/project.ts';

const PIECES = [
  'shop',
  'cart',
  '.py',
  'Cart',
  'add',
  '/',
  '\\',
  '::',
  ':',
  '.',
  '..',
  '-',
  '7',
  '[',
  ']',
  '()',
  ' ',
  '\0',
  '\n',
  'é',
  '%',
  'C:',
  'x'.repeat(300),
];
const mangled = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(''));

it('gives any spelling an element that names itself, or an error with a fix', async () => {
  const workspace = open(project(SHOP));
  await fc.assert(
    fc.asyncProperty(mangled, async (input) => {
      const found = await resolveSource(workspace, input).catch((error) => error);
      if (found instanceof Error) expect(found).toBeInstanceOf(WhoTestsError);
      else expect(await resolveSource(workspace, found.id)).toEqual(found);
    }),
    { seed: 1, numRuns: 1500 },
  );
});

it('finds exactly the case that is named, whatever its parameter id holds', () => {
  const { files } = open(project(SHOP));
  fc.assert(
    fc.property(fc.uniqueArray(mangled, { minLength: 1 }), (labels) => {
      const tests = labels.map((label) => `tests/test_cart.py::TestAdd::test_many[${label}]`);
      for (const id of tests)
        expect(resolveTestElement(id, tests, (path) => files.relative(path)).tests).toEqual([id]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
