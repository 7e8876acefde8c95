import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { decodeSource } from '../../src/python/decode.ts';
import { loadParser } from '../../src/python/parser.ts';
import { readStructure } from '../../src/python/structure.ts';
import { ours, reference } from './analysis/compare.ts';
import { checkout, CORPUS } from './corpus.ts';
import { table } from './measure.ts';

/** Every definition of every Python file, beside what Python's `ast` and radon say of it. */
export default async function (projects) {
  await loadParser();
  const rows = (projects.length > 0 ? projects : Object.keys(CORPUS)).map((name) => {
    const { root } = checkout(name, 'plain');
    const paths = readdirSync(root, { withFileTypes: true })
      .filter((entry) => !entry.name.startsWith('.'))
      .flatMap((entry) => [
        entry.name,
        ...(entry.isDirectory()
          ? readdirSync(join(root, entry.name), { recursive: true }).map((inner) => join(entry.name, inner))
          : []),
      ])
      .filter((path) => path.endsWith('.py'))
      .map((path) => join(root, path));
    const row = {
      Project: name,
      Files: paths.length,
      Definitions: 0,
      'Missed or extra': 0,
      'Other parameters': 0,
      'Other complexity': 0,
      'False syntax errors': 0,
    };
    for (const [path, expected] of Object.entries(reference(paths))) {
      const text = decodeSource(readFileSync(path));
      const found = new Map(ours(text).map((each) => [`${each.name}:${each.line}`, each]));
      const differs = (column, what) => (row[column]++, console.error(`${column}: ${path} ${what}`));
      row.Definitions += expected.length;
      for (const each of expected) {
        const key = `${each.name}:${each.line}`;
        const mine = found.get(key);
        if (!found.delete(key)) differs('Missed or extra', key);
        else if (mine.complexity !== each.complexity) differs('Other complexity', key);
        else if (!isDeepStrictEqual(mine.parameters, each.parameters)) differs('Other parameters', key);
      }
      for (const key of found.keys()) differs('Missed or extra', key);
      for (const { line } of readStructure(text).syntaxErrors) differs('False syntax errors', line);
    }
    return row;
  });
  table(rows);
}
