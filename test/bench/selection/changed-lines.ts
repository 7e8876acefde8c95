import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { changeCoverage } from '../../../src/queries/change-coverage.ts';
import { venvProgram } from '../../support/python.ts';
import { writeAll } from './projects.ts';

const CHANGES = 5;

/**
 * Compares the coverage of a change with diff-cover's. Each base commit lacks a seeded share of the source's
 * lines, so that the working tree, which both tools have measured, has added them.
 */
export async function compareChangedLines({ name, root, env, python, source }, workspace) {
  const run = (program, args) =>
    execFileSync(program, args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' });
  const git = (...args) =>
    run('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', ...args]).trim();
  const [data, xml, json] = ['data', 'coverage.xml', 'diff.json'].map((file) => join(root, '.venv', file));
  if (!existsSync(xml)) {
    run(python, ['-m', 'coverage', 'run', `--data-file=${data}`, `--source=${source}`, '-m', 'pytest', '-q']);
    run(python, ['-m', 'coverage', 'xml', `--data-file=${data}`, '-o', xml]);
  }
  const head = git('rev-parse', 'HEAD');
  const paths = git('ls-files', `${source}/*.py`).split('\n');
  const row = {
    project: name,
    changes: CHANGES,
    'changed statements': 0,
    "diff-cover's": 0,
    'not run': 0,
    'changes that differ': 0,
  };
  for (let seed = 1; seed <= CHANGES; seed++) {
    const thinned = (path) =>
      readFileSync(join(root, path), 'utf8')
        .split('\n')
        .filter((_, i) => Math.floor(i / seed) % 7 !== seed)
        .join('\n');
    const undo = writeAll(root, Object.fromEntries(paths.map((path) => [path, thinned(path)])));
    try {
      git('commit', '-qam', 'base');
      writeAll(root, undo);
      const base = git('rev-parse', 'HEAD');
      run(venvProgram('diff-cover', join(root, '.venv')), [
        xml,
        `--compare-branch=${base}`,
        '--format',
        `json:${json}`,
      ]);
      const theirs = JSON.parse(readFileSync(json, 'utf8'));
      const ours = await changeCoverage(workspace, { since: base });
      const missing = ours.files.flatMap(({ path, missing }) => missing.map((line) => `${path}:${line}`));
      const violations = Object.entries(theirs.src_stats).flatMap(([path, stats]) =>
        stats.violation_lines.map((line) => `${path}:${line}`),
      );
      // diff-cover leaves out a statement whose first line is unchanged.
      const covered = Object.entries(theirs.src_stats).flatMap(([path, stats]) =>
        stats.covered_lines.map((line) => `${path}:${line}`),
      );
      const isEqual =
        ours.statements >= theirs.total_num_lines &&
        violations.every((line) => missing.includes(line)) &&
        !covered.some((line) => missing.includes(line));
      row["diff-cover's"] += theirs.total_num_lines;
      row['changed statements'] += ours.statements;
      row['not run'] += missing.length;
      row['changes that differ'] += Number(!isEqual);
    } finally {
      writeAll(root, undo);
      git('reset', '-q', head);
    }
  }
  return row;
}
