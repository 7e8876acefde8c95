import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { venvProgram } from '../../support/python.ts';

/** Gives `work` a folder that holds the module's package without any of its tests, and a way to run programs there. */
export function withBareCopy({ project }, work) {
  const root = mkdtempSync(join(tmpdir(), 'whotests-generation-'));
  const filter = (path) => !/^(tests|conftest\.py|__pycache__)$/.test(basename(path));
  cpSync(join(project.root, project.source), join(root, basename(project.source)), {
    recursive: true,
    filter,
  });
  const tool = (name) => venvProgram(name, join(project.root, '.venv'));
  const run = (program, args, env = {}, seconds = 200) => {
    const result = spawnSync(program, args, {
      cwd: root,
      env: { ...project.env, PYTHONPATH: root, ...env },
      encoding: 'utf8',
      timeout: seconds * 1000,
      maxBuffer: 1 << 28,
    });
    // A step that was interrupted must not be kept as a result.
    const interrupted = /^SIG(INT|TERM)$/.test(result.signal) || [130, 143].includes(result.status);
    if ((interrupted && !result.error) || /^cancelled\b|"cancelled"/m.test(result.stdout + result.stderr))
      throw new Error('Interrupted.');
    return result;
  };
  try {
    // Neither tool should spend its time compiling the package.
    run(project.python, ['-c', 'import sys; __import__(sys.argv[1])', basename(project.source)]);
    return work({ root, run, tool });
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

const ORDER_PLUGIN = `import os, random

def pytest_collection_modifyitems(items):
    random.Random(int(os.environ["PYTHONHASHSEED"])).shuffle(items)
`;

/** Branch coverage by coverage.py, and the mutation score by mutmut, of one test file. */
export function judge(module, testCode) {
  return withBareCopy(module, ({ root, run }) => {
    mkdirSync(join(root, 'tests'));
    writeFileSync(join(root, 'tests/test_it.py'), testCode || `import ${module.name}\n`);
    writeFileSync(join(root, 'shuffle.py'), ORDER_PLUGIN);
    const pytest = ['-m', 'pytest', '-q', '-rfE', '--tb=no', '-p', 'no:cacheprovider', 'tests'];
    const { python } = module.project;
    const runs = [
      run(python, ['-m', 'coverage', 'run', '--branch', `--include=${module.path}`, ...pytest]),
      ...['11', '12'].map((PYTHONHASHSEED) => run(python, [...pytest, '-p', 'shuffle'], { PYTHONHASHSEED })),
    ];
    const failing = new Set(
      runs.flatMap(({ stdout }) => stdout.match(/(?<=^(FAILED|ERROR) )[^\s[]+/gm) ?? []),
    );
    run(python, ['-m', 'coverage', 'json', '-q']);
    const { totals } = JSON.parse(readFileSync(join(root, 'coverage.json'), 'utf8'));

    // mutmut refuses a suite with a failing test, so those are left out of the score, and counted.
    const skipped = [...failing].map((id) => `\n    --deselect=${id}`).join('');
    const settings = `source_paths=${basename(module.project.source)}\nonly_mutate=${module.path}`;
    writeFileSync(
      join(root, 'setup.cfg'),
      `[mutmut]\n${settings}\npytest_add_cli_args=--tb=no${skipped}\ntimeout_multiplier=4\n`,
    );
    const mutmut = run(python, [join(import.meta.dirname, 'run_mutmut.py')], { PYTHONPATH: '' });
    const meta = join(root, 'mutants', `${module.path}.meta`);
    const codes = existsSync(meta)
      ? Object.values(JSON.parse(readFileSync(meta, 'utf8')).exit_code_by_key)
      : [];
    const undecided = codes.filter((code) => code === null).length;
    return {
      cases:
        Number(/(\d+) passed/.exec(runs[0].stdout)?.[1] ?? 0) +
        Number(/(\d+) xfailed/.exec(runs[0].stdout)?.[1] ?? 0),
      failing: failing.size,
      branches: [totals.covered_branches, totals.num_branches],
      // All but "survived", "no tests" and "skipped": timeouts and crashes count as noticed.
      mutants: [codes.filter((code) => ![0, 5, 33, 34, null].includes(code)).length, codes.length],
      ...(undecided > 0 && {
        undecided,
        output: (mutmut.stdout + mutmut.stderr).replace(/.*\r/g, '').slice(-1500),
      }),
    };
  });
}
