import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { countsOtherBranches } from '../../src/coverage/older-releases.ts';
import { compareFiles } from './attribution/compare.ts';
import { checkout } from './corpus.ts';
import { python } from './loading/recorded.ts';
import { table } from './measure.ts';

/** Releases of coverage.py, each with a pytest-cov of its time and the Pythons (3.x) that it is tried on. */
const RELEASES = {
  '5.0.4': ['2.10.1', 9, 9],
  '5.5': ['3.0.0', 9, 9],
  '6.5.0': ['4.0.0', 9, 11],
  '7.0.5': ['4.1.0', 9, 11],
  '7.4.4': ['5.0.0', 9, 12],
  '7.6.1': ['6.0.0', 9, 13],
  '7.10.7': ['7.0.0', 9, 14],
  '7.18': ['7.0.0', 10, 14],
};
const TESTS = ['decorators', 'options', 'registry', 'utils', 'validate'].map(
  (name) => `tests/test_${name}.py`,
);
const WAYS = {
  'pytest-cov': ['-m', 'pytest', '--cov', '--cov-context=test', '--cov-report='],
  dynamic_context: ['-m', 'coverage', 'run', '-m', 'pytest'],
};

// Has each release that runs on the benchmarks' Python write both kinds of file, and compares our answers with its own.
export default async function (names) {
  const base = process.env.WHOTESTS_BENCH_PYTHON ?? 'python3';
  const minor = Number(execFileSync(base, ['-c', 'import sys; print(sys.version_info[1])']));
  for (const release of names.length > 0 ? names : Object.keys(RELEASES)) {
    const [plugin, oldest, newest] = RELEASES[release];
    if (minor < oldest || minor > newest) continue;
    const packages = [
      `coverage[toml]==${release}.*`,
      `pytest-cov==${plugin}`,
      minor < 12 ? 'pytest<8' : 'pytest',
    ];
    const project = checkout('marshmallow3', `releases/${release}-3.${minor}`, packages);
    const rows = [];
    for (const way of Object.keys(WAYS)) {
      for (const measured of ['lines', 'branches']) {
        record(project, way, measured);
        const approximate = measured === 'branches' && countsOtherBranches(release) ? ['.coverage'] : [];
        const compared = await compareFiles(project, { folder: project.source, approximate });
        rows.push(...compared.map((row) => ({ Contexts: way, Measured: measured, ...row })));
      }
    }
    console.log(`\n### coverage.py ${release} on Python 3.${minor}\n`);
    table(rows);
  }
}

/** What a release wrote is kept, and put back in place on a later run. */
function record(project, way, measured) {
  const options = [
    'source = .',
    'omit = .venv/*, docs/*, examples/*, performance/*',
    `branch = ${measured === 'branches'}`,
  ];
  if (way === 'dynamic_context') options.push('dynamic_context = test_function');
  writeFileSync(join(project.root, '.coveragerc'), ['[run]', ...options, ''].join('\n'));
  const kept = join(project.root, '.kept', `${way}-${measured}`);
  const isKept = existsSync(join(kept, 'coverage.json'));
  if (!isKept) {
    python(project, [...WAYS[way], '-q', ...TESTS], [0, 1]);
    python(project, ['-m', 'coverage', 'json', '--show-contexts']);
    mkdirSync(kept, { recursive: true });
  }
  for (const name of ['.coverage', 'coverage.json']) {
    const places = [join(project.root, name), join(kept, name)];
    copyFileSync(...(isKept ? places.toReversed() : places));
  }
}
