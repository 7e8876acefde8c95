import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareVenv, PYTHON, REPOSITORY } from '../support/python.ts';
import { withCounters } from './counters.ts';

// `npm run coverage [-- no-editor]`. Our code runs in bundles, forks, guarded processes and VS Code, and tests kill
// some of those. So the tests run on a copy in which each line adds itself to one log when it first runs.
const TARGET = 90;
const COPY = join(REPOSITORY, '.cache/own-coverage');
const LOG = join(COPY, 'hits.log');

prepareVenv();
const tracked = execFileSync('git', ['ls-files'], { cwd: REPOSITORY, encoding: 'utf8' }).trim().split('\n');
const sources = (extension) => tracked.filter((path) => path.startsWith('src/') && path.endsWith(extension));
rmSync(COPY, { recursive: true, force: true });
for (const path of tracked) cpSync(join(REPOSITORY, path), join(COPY, path));
symlinkSync(join(REPOSITORY, 'node_modules'), join(COPY, 'node_modules'), 'junction');
const logger = (name) =>
  readFileSync(join(import.meta.dirname, name), 'utf8').replace(/['"]hits\.log['"]/, JSON.stringify(LOG));
writeFileSync(join(COPY, 'hits.ts'), logger('hits.ts'));
writeFileSync(join(COPY, 'src/plugin/whotests_hits.py'), logger('hits.py'));

const statements = {
  TypeScript: sources('.ts').flatMap((path) => {
    const { text, lines } = withCounters(path, readFileSync(join(COPY, path), 'utf8'), join(COPY, 'hits.ts'));
    writeFileSync(join(COPY, path), text);
    return lines.map((line) => `${path}:${line}`);
  }),
  Python: execFileSync(PYTHON, [join(import.meta.dirname, 'statements.py'), ...sources('.py')], { cwd: COPY })
    .toString()
    .trim()
    .split(/\r?\n/),
};
for (const path of sources('/__init__.py')) appendFileSync(join(COPY, path), '\nimport whotests_hits\n');

// These are run as scripts, outside the packages.
for (const path of sources('.py').filter((each) => each.split('/').length === 3)) {
  const text = readFileSync(join(COPY, path), 'utf8');
  writeFileSync(join(COPY, path), text.replace(/^import sys$/m, '$&, whotests_hits'));
}

const env = { ...process.env, WHOTESTS_TEST_VENV: join(PYTHON, '../..') };
const commands = [['test'], ...(process.argv.includes('no-editor') ? [] : [['run', 'test:editor']])];
const statuses = commands.map(
  (words) => spawnSync('npm', words, { cwd: COPY, env, stdio: 'inherit' }).status,
);

const hits = new Set(readFileSync(LOG, 'utf8').split('\n'));
const percents = Object.entries(statements).map(([language, all]) => {
  const missed = all.filter((place) => !hits.has(place));
  const percent = 100 * (1 - missed.length / all.length);
  const list = join(COPY, `missed-${language}.txt`);
  writeFileSync(list, missed.join('\n'));
  console.log(`${language}: ${percent.toFixed(1)}% of ${all.length} lines. The rest are in ${list}`);
  return percent;
});
process.exitCode = Number(statuses.some((status) => status !== 0) || percents.some((each) => each <= TARGET));
