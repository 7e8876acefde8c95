import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findPolluters } from '../../src/history/polluter.ts';

test('bisection finds exactly the tests that are needed together, in few runs', async () => {
  const tests = Array.from({ length: 200 }, (_, i) => `t${i}`);
  const property = fc.asyncProperty(fc.subarray(tests, { minLength: 1, maxLength: 3 }), async (culprits) => {
    let runs = 0;
    const found = await findPolluters(tests, async (before) => {
      runs++;
      return culprits.every((culprit) => before.includes(culprit));
    });
    expect(found).toEqual(culprits);
    expect(runs).toBeLessThanOrEqual(9 * culprits.length);
  });
  await fc.assert(property, { seed: 1 });
});
