import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonError, JsonScanner } from '../../src/coverage/json-scanner.ts';

const text = fc.string({ unit: fc.constantFrom(...'{}{}[]""\\\\,: ab\né😀'), maxLength: 8 });
const { object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, text, fc.integer(), fc.constantFrom(true, null, -1.5e-7)),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('object'),
  ),
  object: fc.dictionary(text, tie('value'), { maxKeys: 4 }),
}));
const document = fc
  .tuple(object, fc.constantFrom(0, 1, '\t'))
  .map(([value, indent]) => Buffer.from(JSON.stringify(value, null, indent)));
const sizes = fc.array(fc.integer({ min: 1, max: 70 }), { minLength: 1, maxLength: 5 });
const choices = fc.array(fc.constantFrom('skip', 'skip', 'take', 'enter'), { minLength: 1 });

/** A scanner whose source gives pieces of these sizes, in turn. */
function scannerOf(bytes, pieces) {
  let [at, turn] = [0, 0];
  return new JsonScanner((buffer, offset) => {
    const copied = bytes.copy(buffer, offset, at, at + pieces[turn++ % pieces.length]);
    at += copied;
    return copied;
  }, pieces[0] + 1);
}

function walk(scanner, plan, expected?) {
  const keys = [];
  for (const key of scanner.keys()) {
    keys.push(key);
    const choice = plan.shift();
    plan.push(choice);
    if (choice === 'skip') Array.from(scanner.skip());
    else if (choice === 'enter' && scanner.atObject) walk(scanner, plan, expected?.[key]);
    else {
      const value = scanner.value();
      if (expected) expect(value).toEqual(expected[key]);
    }
  }
  if (expected) expect(keys).toEqual(Object.keys(expected));
}

test('finds what JSON.parse finds, whatever it skips and wherever the chunks end', () => {
  fc.assert(
    fc.property(document, sizes, choices, (bytes, pieces, plan) => {
      const scanner = scannerOf(bytes, pieces);
      walk(scanner, [...plan], JSON.parse(bytes.toString()));
      scanner.end();
      expect(scanner.offset).toBe(bytes.length);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test('says that every proper prefix is cut off', () => {
  fc.assert(
    fc.property(document, sizes, choices, fc.nat(), (bytes, pieces, plan, cut) => {
      const scanner = scannerOf(bytes.subarray(0, cut % bytes.length), pieces);
      expect(() => walk(scanner, [...plan])).toThrow(expect.objectContaining({ cutOff: true }));
    }),
    { seed: 2, numRuns: 2000 },
  );
});

test('accepts a damaged document that it decodes just when JSON.parse does', () => {
  const succeeds = (work, kind) => {
    try {
      work();
      return true;
    } catch (error) {
      expect(error).toBeInstanceOf(kind);
      return false;
    }
  };
  fc.assert(
    fc.property(
      document,
      sizes,
      fc.nat(),
      fc.constantFrom(...'{}[]"\\,: a1\0'),
      (whole, pieces, at, byte) => {
        const bytes = Buffer.from(whole).fill(
          byte,
          1 + (at % (whole.length - 1)),
          2 + (at % (whole.length - 1)),
        );
        const scanner = scannerOf(bytes, pieces);
        const scan = () => [walk(scanner, ['enter']), scanner.end()];
        expect(succeeds(scan, JsonError)).toBe(succeeds(() => JSON.parse(bytes.toString()), SyntaxError));
      },
    ),
    { seed: 3, numRuns: 2000 },
  );
});
