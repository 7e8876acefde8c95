import { expect, test } from 'vitest';
import { Store } from '../../src/store/store.ts';
import { VerdictStore } from '../../src/verdicts/verdict-store.ts';
import { project } from '../support/project.ts';

const result = (time, more = {}) => ({
  path: 'a.py',
  name: 'f',
  mutant: 'm',
  basis: `b${time}`,
  status: 'survived',
  time,
  ...more,
});

test('many files fold into one, with the newest results of the files that exist', () => {
  const store = Store.of(project().root);
  const [writer, reader] = [new VerdictStore(store), new VerdictStore(store)];
  for (let time = 1; time <= 60; time++) {
    writer.add(result(time));
    writer.add(result(time, { path: 'gone.py' }));
    writer.flush();
  }
  expect(reader.refresh().has('gone.py')).toBe(true);
  writer.compact((path) => path === 'a.py');
  expect(store.list('verdicts')).toHaveLength(1);
  expect(
    reader
      .refresh()
      .results('a.py', 'f', 'm')
      .map(({ time }) => time),
  ).toEqual([60, 59, 58]);
  expect(reader.has('gone.py')).toBe(false);
});

test('of two results on one basis the later holds, whichever file comes first', () => {
  const store = Store.of(project().root);
  const writer = new VerdictStore(store);
  for (const entry of [result(2, { basis: 'b', status: 'crash' }), result(1, { basis: 'b' })]) {
    writer.add(entry);
    writer.flush();
  }
  expect(new VerdictStore(store).refresh().results('a.py', 'f', 'm')).toMatchObject([{ status: 'crash' }]);
});
