import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { decodeSource } from '../../src/python/decode.ts';
import { loadParser } from '../../src/python/parser.ts';
import { readStructure } from '../../src/python/structure.ts';
import { askPython, comparable } from '../python/oracle.ts';
import { prepareVenv, PYTHON } from '../support/python.ts';
import { checkout } from './corpus.ts';
import { table } from './measure.ts';

const USUAL = ['click', 'jinja2', 'marshmallow', 'more-itertools', 'boltons', 'networkx', 'stdlib'];

/** Reads every file of each project, and compares the result and the CPU time with ast's and coverage.py's. */
export default async function structure(names) {
  prepareVenv();
  await loadParser();
  const library = () =>
    execFileSync(PYTHON, ['-c', 'import sysconfig; print(sysconfig.get_path("stdlib"))'], {
      encoding: 'utf8',
    }).trim();
  const rows = (names.length > 0 ? names : USUAL).map((name) => {
    const root = name === 'stdlib' ? library() : checkout(name, 'plain').root;
    const paths = readdirSync(root, { recursive: true })
      .filter((path) => path.endsWith('.py') && !/\.venv|site-packages/.test(path))
      .map((path) => join(root, path));
    const files = askPython(PYTHON, paths).filter(({ error }) => !error);
    let [ours, theirs, statements, differing] = [0, 0, 0, 0];
    for (const { path, seconds, compiler, ...expected } of files) {
      const started = process.cpuUsage();
      const read = readStructure(decodeSource(readFileSync(path)), compiler);
      const { user, system } = process.cpuUsage(started);
      ours += (user + system) / 1e6;
      theirs += seconds;
      statements += expected.statements.length;
      if (read.syntaxErrors.length === 0 && isDeepStrictEqual(comparable(read), expected)) continue;
      differing++;
      console.log(`Differs: ${path}`);
    }
    const times = { 'CPU s': ours.toFixed(2), 'coverage.py CPU s': theirs.toFixed(2) };
    return { project: name, files: files.length, statements, 'files that differ': differing, ...times };
  });
  table(rows);
}
