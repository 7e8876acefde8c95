import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupByCause } from '../../src/history/causes.ts';
import { failureReply } from '../../src/replies/failure.ts';
import { healthReply } from '../../src/replies/health.ts';
import { listingReply } from '../../src/replies/listing.ts';
import { runReply } from '../../src/replies/run.ts';
import { failure, result, run } from '../support/results.ts';
import { tokens } from '../support/tokens.ts';

const word = fc.oneof(
  fc.constantFrom('test', 'parse', 'networkx', 'algorithms', 'TestUnicodeDecoder', 'größe', '日本語', '🙂'),
  fc.stringMatching(/^[a-f0-9]{4,32}$/),
  fc.stringMatching(/^[a-zA-Z_]{1,12}$/),
);
const joined = (separator, maxLength) =>
  fc.array(word, { minLength: 1, maxLength, size: 'max' }).map((words) => words.join(separator));
const prose = fc.oneof(
  joined(' ', 200),
  joined("', '", 100),
  fc.string({ maxLength: 2000, size: 'max' }),
  fc.base64String({ maxLength: 800, size: 'max' }),
);
const path = joined('/', 6).map((stem) => `${stem}.py`);
const kind = fc.record({ path, name: joined('_', 10), message: prose, value: prose, source: path });
const suite = fc.tuple(
  fc.array(kind, { minLength: 1, maxLength: 6 }),
  fc.constantFrom(1, 2, 3, 40, 3000),
  fc.constantFrom(1, 7, 500),
);

function resultsOf([kinds, size, spread]) {
  return Array.from({ length: size }, (_, i) => {
    const { path, name, message, value, source } = kinds[i % kinds.length];
    const more = {
      statement: `assert x == y, ${value}`,
      locals: { x: value, y: message },
      comparison: { operator: '==', actual: value, expected: message, differences: [value] },
      cause: { type: 'KeyError', message },
    };
    const id = `d${i % spread}/${path}::${name}${i % 5}[${value.slice(0, 80)}${i}]`;
    return result(id, 'failed', { failure: failure('ValueError', message, source, 1 + (i % spread), more) });
  });
}

test('replies keep to their budgets whatever the suite', () => {
  const within = ({ text }, budget) => expect(tokens(text), text).toBeLessThanOrEqual(budget);
  const property = fc.property(suite, (shape) => {
    const results = resultsOf(shape);
    const [{ message, value, source }] = shape[0];
    const problems =
      shape[2] === 7
        ? [{ code: 'collection-error', cause: message, fix: value, failure: results[0].failure }]
        : [];
    const change = { since: value, statements: 9, missed: 3, gaps: [{ path: source, missing: [[1, 3]] }] };
    const remarks = shape[1] < 40 ? { stillFailing: 12, change } : {};
    const notes = shape[2] === 1 ? [message, value] : [];
    within(
      runReply(run(results, { id: 'x7q2z9', problems, notes, remarks, coverage: { display: '87.25' } })),
      300,
    );

    const suspects = [1, 20, 300].map((line) => ({ path: source, line, source: value }));
    const failures = { causes: groupByCause(results), problems, others: [], stale: shape[2] === 1, suspects };
    within(failureReply(failures, 'brief', {}), 150);

    for (const request of [{}, { keyword: 'a' }])
      within(listingReply({ tests: results, problems }, request, {}), 200);

    const rows = results.map(({ id }) => ({
      id,
      seconds: 1,
      usual: 0.1,
      passed: 1,
      failed: 2,
      others: [id, id, id],
    }));
    const ids = rows.map(({ id }) => id);
    const health = {
      tests: 1,
      seconds: 1,
      slow: rows,
      slower: rows,
      flaky: rows,
      order: rows,
      fixtures: [],
      idle: ids,
      identical: [ids],
    };
    for (const only of [undefined, 'order']) within(healthReply(health, only, {}), 300);
  });
  fc.assert(property, { seed: 5, numRuns: 80, endOnFailure: true });
});
