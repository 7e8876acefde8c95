import { spawnSync } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../corpus.ts';

/** 7.16 copies each file's contexts into every function and class, which is what makes gigabytes. */
const releaseFor = (name) => `coverage==${['marshmallow3', 'jinja2'].includes(name) ? '7.16' : '7.18'}.*`;

/** Runs Python in a checkout, and gives what it printed. */
export function python({ root, env, python }, args, accepted = [0]) {
  const options = { cwd: root, env: { ...env, COVERAGE_CORE: 'ctrace' }, maxBuffer: 1 << 30 };
  const result = spawnSync(python, args, { ...options, encoding: 'utf8' });
  if (!accepted.includes(result.status)) throw new Error(result.stdout + result.stderr);
  return result.stdout;
}

/** A project whose tests have run under pytest-cov with contexts. It has a `.coverage`. */
export function recorded(name) {
  const project = checkout(name, 'coverage-files', [releaseFor(name), 'pytest-cov']);
  if (!existsSync(join(project.root, '.coverage'))) {
    python(project, ['-m', 'pytest', '-q', '--cov', '--cov-context=test', '--cov-report='], [0, 1]);
  }
  return project;
}

/** The same run as coverage.json. It takes minutes to write and may be gigabytes, so it is kept. */
export function jsonOf(project) {
  const path = join(project.root, 'coverage.json');
  if (!existsSync(path)) {
    python(project, ['-m', 'coverage', 'json', '--show-contexts', '--ignore-errors', '-o', `${path}.part`]);
    renameSync(`${path}.part`, path);
  }
  return path;
}
