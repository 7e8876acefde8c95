import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { hashOf } from '../../src/hash.ts';

/** The results in a file of JSON lines, by which a benchmark goes on where it stopped. */
export const entriesOf = (file) =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean).map(JSON.parse) : [];

export const keep = (file, entry) => appendFileSync(file, `${JSON.stringify(entry)}\n`);

/** In an order that looks random, and is the same in every run. */
export const shuffled = (items, nameOf) =>
  items
    .map((item) => [hashOf(nameOf(item)), item])
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, item]) => item);
