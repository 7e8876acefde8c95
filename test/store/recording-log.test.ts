import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { contextOf, EMPTY_RECORDING, NO_LINES, testOf } from '../../src/attribution/recording.ts';
import { RecordingLog, RECORDINGS_FOLDER } from '../../src/store/recording-log.ts';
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
const logOn = (store) => new RecordingLog(store, shiftByTenWithoutThree);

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
      const logs = [0, 1, 2].map(() => logOn(store));
      let expected = {};
      for (const { writer, tests, removed, complete } of steps) {
        const gone = removed.filter((id) => !(id in tests));
        logs[writer].append(run(tests, complete), gone);
        expected = { ...(complete ? {} : expected), ...tests };
        for (const id of gone) delete expected[id];
      }
      for (const log of [...logs, logOn(store)]) expect(linesOf(log.load())).toEqual(expected);
      expect(
        store.list(RECORDINGS_FOLDER).filter((name) => !name.endsWith('.run')).length,
      ).toBeLessThanOrEqual(1);
    }),
    { seed: 1, numRuns: 40 },
  );
});

it('keeps a run that lands after a checkpoint which is newer', () => {
  const store = Store.of(project().root);
  const log = logOn(store);
  log.append(run({ slow: [1] }), []);
  const [name] = store.list(RECORDINGS_FOLDER);
  const bytes = store.read(`${RECORDINGS_FOLDER}/${name}`);
  store.remove(`${RECORDINGS_FOLDER}/${name}`);
  for (let i = 0; i < 10; i++) log.append(run({ quick: [2] }), []);
  store.write(`${RECORDINGS_FOLDER}/${name}`, bytes);
  expect(linesOf(logOn(store).load())).toEqual({ slow: [1], quick: [2] });
});

it('moves the lines of tests that did not run, and outdates those that lose one', () => {
  const log = logOn(Store.of(project().root));
  log.append(run({ kept: [1], hit: [2, 3], rerun: [3] }, true), []);
  log.append(run({ rerun: [13] }, false, 'v2'), []);
  expect(linesOf(log.load())).toEqual({ kept: [11], hit: [12], rerun: [13] });
  expect([...log.load().outdated]).toEqual([['hit', 'a.py changed']]);
  log.append(run({ hit: [12] }, false, 'v2'), []);
  expect(log.load().outdated.size).toBe(0);
});

it('passes over a damaged run, and refuses a later format by name', () => {
  const store = Store.of(project().root);
  logOn(store).append(run({ a: [1] }, true), []);
  logOn(store).append(run({ a: [2] }), []);
  const path = store.path(
    `${RECORDINGS_FOLDER}/${store.list(RECORDINGS_FOLDER).find((name) => name.endsWith('.run'))}`,
  );
  writeFileSync(path, readFileSync(path).subarray(0, 40));
  expect(linesOf(logOn(store).load())).toEqual({ a: [1] });
  expect(logOn(store).load()).toMatchObject({ complete: false, outdated: { size: 1 } });
  writeFileSync(path, 'WHOT\x09');
  expect(() => logOn(store).load()).toThrow(/format 9/);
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
