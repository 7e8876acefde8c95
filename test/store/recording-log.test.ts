import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { contextOf, EMPTY_RECORDING, NO_LINES, testOf } from '../../src/attribution/recording.ts';
import { RecordingLog, JOURNAL_FOLDER } from '../../src/store/recording-log.ts';
import { decodeRecording, encodeRecording } from '../../src/store/recording-file.ts';
import { Store } from '../../src/store/store.ts';
import { project } from '../support/project.ts';

/** A run of one file, from each test's lines. */
function run(linesByTest, complete = false, source = 'v1') {
  const footprints = Object.values(linesByTest).map((lines, test) => ({
    lines: Uint32Array.from(lines),
    contexts: Uint32Array.of(contextOf(test, 'run')),
  }));
  const files = new Map([['a.py', { source, outside: { lines: NO_LINES }, footprints }]]);
  return { ...EMPTY_RECORDING, tests: Object.keys(linesByTest), files, complete };
}

function linesOf(state) {
  const pairs = (state?.files.get('a.py').footprints ?? []).flatMap(({ lines, contexts }) =>
    [...contexts].map((context) => [state.tests[testOf(context)], [...lines]]),
  );
  expect(pairs).toHaveLength(state?.tests.length ?? 0);
  return Object.fromEntries(pairs);
}

const shiftByTenWithoutThree = () => (line) => (line === 3 ? undefined : line + 10);
const journalOn = (store) => new RecordingLog(store, shiftByTenWithoutThree);

it('gives every process the same state, whoever wrote which run', () => {
  const test = fc.constantFrom('a', 'b', 'c', 'd', 'e');
  const step = fc.record({
    writer: fc.nat(2),
    tests: fc.dictionary(
      test,
      fc
        .uniqueArray(fc.integer({ min: 1, max: 300 }), { minLength: 1 })
        .map((lines) => lines.sort((a, b) => a - b)),
    ),
    removed: fc.array(test, { maxLength: 1 }),
    complete: fc.nat(12).map((n) => n === 0),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      const store = Store.of(project().root);
      const journals = [0, 1, 2].map(() => journalOn(store));
      let expected = {};
      for (const { writer, tests, removed, complete } of steps) {
        const gone = removed.filter((id) => !(id in tests));
        journals[writer].append(run(tests, complete), gone);
        expected = { ...(complete ? {} : expected), ...tests };
        for (const id of gone) delete expected[id];
      }
      for (const journal of [...journals, journalOn(store)])
        expect(linesOf(journal.load())).toEqual(expected);
      expect(store.list(JOURNAL_FOLDER).filter((name) => !name.endsWith('.run')).length).toBeLessThanOrEqual(
        1,
      );
    }),
    { seed: 1, numRuns: 40 },
  );
});

it('keeps a run that lands after a checkpoint which is newer', () => {
  const store = Store.of(project().root);
  const journal = journalOn(store);
  journal.append(run({ slow: [1] }), []);
  const [name] = store.list(JOURNAL_FOLDER);
  const bytes = store.read(`${JOURNAL_FOLDER}/${name}`);
  store.remove(`${JOURNAL_FOLDER}/${name}`);
  for (let i = 0; i < 10; i++) journal.append(run({ quick: [2] }), []);
  store.write(`${JOURNAL_FOLDER}/${name}`, bytes);
  expect(linesOf(journalOn(store).load())).toEqual({ slow: [1], quick: [2] });
});

it('moves the lines of tests that did not run, and outdates those that lose one', () => {
  const journal = journalOn(Store.of(project().root));
  journal.append(run({ kept: [1], hit: [2, 3], rerun: [3] }, true), []);
  journal.append(run({ rerun: [13] }, false, 'v2'), []);
  expect(linesOf(journal.load())).toEqual({ kept: [11], hit: [12], rerun: [13] });
  expect([...journal.load().outdated]).toEqual([['hit', 'a.py changed']]);
  journal.append(run({ hit: [12] }, false, 'v2'), []);
  expect(journal.load().outdated.size).toBe(0);
});

it('passes over a damaged run, and refuses a later format by name', () => {
  const store = Store.of(project().root);
  journalOn(store).append(run({ a: [1] }, true), []);
  journalOn(store).append(run({ a: [2] }), []);
  const path = store.path(
    `${JOURNAL_FOLDER}/${store.list(JOURNAL_FOLDER).find((name) => name.endsWith('.run'))}`,
  );
  writeFileSync(path, readFileSync(path).subarray(0, 40));
  expect(linesOf(journalOn(store).load())).toEqual({ a: [1] });
  expect(journalOn(store).load()).toMatchObject({ complete: false, outdated: { size: 1 } });
  writeFileSync(path, 'WHOT\x09');
  expect(() => journalOn(store).load()).toThrow(/format 9/);
});

it('reads back all of a recording', () => {
  const lines = Uint32Array.of(0, 7, 2 ** 32 - 1);
  const file = {
    source: 'abc',
    outside: { lines, arcs: Int32Array.of(-1, 3, 3, -70000) },
    footprints: [{ lines, contexts: Uint32Array.of(9, 2) }],
    reported: { executed: lines, missing: NO_LINES, branches: 4, coveredBranches: 0 },
  };
  const recording = {
    ...run({ 'té\n': [] }),
    files: new Map([['größe.py', file]]),
    inputs: new Map([['data/', { hash: '', outside: true, tests: Uint32Array.of(0) }]]),
    opaque: new Map([['té\n', 'starts git']]),
    environments: new Map([['.', 'x']]),
  };
  expect(decodeRecording(encodeRecording({ recording, extra: [1] }))).toEqual({ recording, extra: [1] });
});
