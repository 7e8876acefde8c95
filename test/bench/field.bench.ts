import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/python.ts';
import { checkout, HOME } from './corpus.ts';
import { FIELD } from './field/projects.ts';
import { table, timed } from './measure.ts';

/** These plugins would take the lines away from `coverage run`. */
const UNDER_COVERAGE = { 'pytest-cov': '--no-cov', 'pytest-xdist': '-n0' };

/** A new user's first hour, with the packed product, beside plain pytest and coverage.py. */
export default function (names) {
  const command = install();
  const rows = (names.length ? names : Object.keys(FIELD)).map((name) => {
    const row = trial(checkout(name, 'field', ['coverage'], FIELD[name]), command);
    console.error(JSON.stringify(row));
    return row;
  });
  table(rows);
}

function install() {
  const prefix = join(HOME, `installed-${process.pid}`);
  mkdirSync(prefix, { recursive: true });
  process.on('exit', () => rmSync(prefix, { recursive: true }));
  const npm = (cwd, ...args) => execFileSync('npm', ['--silent', ...args], { cwd, encoding: 'utf8' }).trim();
  const tarball = npm(REPOSITORY, 'pack', '--pack-destination', prefix).split('\n').at(-1);
  npm(prefix, 'install', '--global', '--prefix', prefix, join(prefix, tarball));
  return join(prefix, 'bin/whotests');
}

function trial(copy, command) {
  const { name, why, root, python, element, broken = element, args = [] } = copy;
  // The interpreter must be found, as it would be for a user.
  delete copy.env.WHOTESTS_PYTHON;
  execFileSync('git', ['checkout', '--quiet', '.'], { cwd: root });
  rmSync(join(root, '.whotests'), { recursive: true, force: true });
  if (args.length > 0) {
    writeFileSync(
      join(root, 'pyproject.toml'),
      `\n[tool.whotests]\npytest-args = ${JSON.stringify(args)}\n`,
      { flag: 'a' },
    );
  }
  const ours = (...words) => {
    const { stdout, stderr, ...rest } = timed(copy, [command, '--json', ...words]);
    const data = JSON.parse(stdout || '{}');
    // Kept for whoever must find out why a figure is off.
    writeFileSync(join(root, `.venv/${words.slice(0, 2).join(' ').replaceAll(/\W+/g, '-')}.json`), stdout);
    if (rest.status === 2)
      console.error(`${name}: whotests ${words.join(' ')}: ${(stderr || stdout).slice(0, 1500)}`);
    return { ...rest, ...data, took: rest.seconds };
  };
  const pytest = (...before) => {
    const report = join(root, '.venv/junit.xml');
    const measuring = before.length > 0 ? copy.needs.flatMap((need) => UNDER_COVERAGE[need] ?? []) : [];
    const { seconds } = timed(copy, [
      python,
      ...before,
      '-m',
      'pytest',
      '-q',
      '--continue-on-collection-errors',
      `--junitxml=${report}`,
      ...measuring,
      ...args,
    ]);
    const cases = readFileSync(report, 'utf8')
      .split('<testcase ')
      .slice(1)
      .filter((each) => !each.includes('message="collection failure"'));
    const failed = cases.filter((each) => /<(failure|error) /.test(each)).length;
    return {
      seconds,
      failed,
      passed: cases.filter((each) => !/<(failure|error|skipped) /.test(each)).length,
    };
  };

  const [path, functionName] = broken.split('::');
  const folder = /^(src\/)?[^/]+/.exec(path)[0];
  if (!existsSync(join(root, '.venv/coverage.json'))) {
    pytest('-m', 'coverage', 'run', '--rcfile=/dev/null', '--data-file=.venv/data', `--include=${folder}/*`);
    timed(copy, [
      python,
      '-m',
      'coverage',
      'json',
      ...(copy.coverageArgs ?? []),
      '--data-file=.venv/data',
      '-o',
      '.venv/coverage.json',
    ]);
  }
  const theirs = JSON.parse(readFileSync(join(root, '.venv/coverage.json'), 'utf8')).files;
  const plain = pytest();
  const run = ours('run');
  const counts = run.counts ?? {};
  const files = (ours('coverage', folder).files ?? []).filter((file) => theirs[file.path]);
  const differing = files.filter((file) => file.covered !== theirs[file.path].summary.covered_lines);
  for (const file of differing)
    console.error(
      `${name}: ${file.path}: ${file.covered} lines, coverage.py ${theirs[file.path].summary.covered_lines}`,
    );
  const covering = ours('covering', element);
  const verified = ours('verify', element, '--budget', '20');
  const generated = ours('generate', element.split('::')[0], '--budget', '15');
  const report = join(root, '.venv/report.html');
  rmSync(report, { force: true });
  ours('report', report);

  const original = readFileSync(join(root, path), 'utf8');
  writeFileSync(
    join(root, path),
    original.replace(new RegExp(`^def ${functionName}\\([^]*?:\\n`, 'm'), '$&    raise RuntimeError\n'),
  );
  const affected = ours('run', '--affected');
  const truth = pytest();
  writeFileSync(join(root, path), original);
  const failures = ({ failed = 0, error = 0 } = {}) => failed + error;
  return {
    project: `${name} (${why})`,
    'passed, failed: ours': `${counts.passed + counts.xpassed}, ${failures(counts)}`,
    "pytest's": `${plain.passed}, ${plain.failed}`,
    'time to pytest': `${(run.took / plain.seconds).toFixed(2)}× of ${plain.seconds.toFixed(1)} s`,
    "files with coverage.py's line count": `${files.length - differing.length} of ${files.length}`,
    covering: covering.testCount,
    verdict: `${verified.functions?.[0]?.verdict} in ${verified.took.toFixed(0)} s`,
    generated: `${generated.tests?.length} in ${generated.took.toFixed(0)} s`,
    report: existsSync(report) ? `${Math.round(statSync(report).size / 1024)} kB` : 'none',
    'broken: selected': affected.selected,
    'failures found, of': `${failures(affected.counts)} of ${truth.failed}`,
  };
}
