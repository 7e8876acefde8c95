import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { checkout } from '../corpus.ts';
import { interleave, median, spread, table, timed, WHOTESTS } from '../measure.ts';

/** Files that hold ordinary logic, and that the slowest peers can get through. */
export const FILES = {
  marshmallow: ['src/marshmallow/utils.py', 'src/marshmallow/validate.py'],
  jinja2: ['src/jinja2/tests.py', 'src/jinja2/sandbox.py'],
  boltons: ['boltons/mathutils.py', 'boltons/statsutils.py', 'boltons/timeutils.py'],
};

/**
 * Left out for every tool. mutmut gives up on tests that fail a second run in one process, and
 * pytest-gremlins cannot find the last one by its ids.
 */
const LEFT_OUT = {
  marshmallow: [
    'tests/test_registry.py::test_serializer_class_registry_register_same_classname_different_module',
    'tests/test_registry.py::test_serializer_class_registry_override_if_same_classname_same_module',
    'tests/test_schema.py::test_class_registry_returns_schema_type',
    'tests/test_deserialization.py::TestFieldDeserialization::test_invalid_datetime_deserialization',
  ],
};

const CORES = String(availableParallelism());
/** cosmic-ray is stopped after this long, and its rate is of the mutants that it had decided. */
const CAP_SECONDS = 30;

const program = ({ python }, name) => join(dirname(python), name);
const output = ({ root, env }, [command, ...args]) =>
  execFileSync(command, args, { cwd: root, env, encoding: 'utf8', maxBuffer: 1 << 28 });

/** A checkout without any tool's state. Cached bytecode stays. */
function clean(name, label, packages) {
  const project = checkout(name, label, packages);
  output(project, ['git', 'checkout', '--', '.']);
  for (const state of [
    '.whotests',
    'mutants',
    '.irradiate',
    '.gremlins_cache',
    'coverage',
    'session.sqlite',
  ]) {
    rmSync(join(project.root, state), { recursive: true, force: true });
  }
  const PYTEST_ADDOPTS = (LEFT_OUT[name] ?? []).map((test) => `--deselect=${test}`).join(' ');
  return { ...project, env: { ...project.env, PYTEST_ADDOPTS } };
}

function ours(name, options) {
  const project = clean(name, 'mutation-whotests', []);
  const command = [...WHOTESTS, '--json', 'verify', '--depth', 'full', ...options, ...FILES[name]];
  const { seconds, stdout } = timed(project, command);
  const { counts, tried } = JSON.parse(stdout);
  return { seconds, mutants: tried - counts.unverified, survived: counts.survived };
}

/** Each gives the whole command's time, and how many mutants it decided by running tests. */
const TOOLS = {
  whotests: (name) => ours(name, []),
  // No peer looks for the assertion that would catch a survivor.
  'no-assertions': (name) => ours(name, ['--no-assertions']),

  mutmut(name) {
    const project = clean(name, 'mutation-mutmut', ['mutmut']);
    const settings = {
      source_paths: [project.source],
      only_mutate: FILES[name],
      pytest_add_cli_args_test_selection: ['tests'],
    };
    const toml = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
    appendFileSync(join(project.root, 'pyproject.toml'), `\n[tool.mutmut]\n${toml.join('')}`);
    const { seconds, stdout, stderr } = timed(project, [
      program(project, 'mutmut'),
      'run',
      '--max-children',
      CORES,
    ]);
    const results = output(project, [program(project, 'mutmut'), 'results', '--all', 'true']);
    const tally = (pattern) => results.match(pattern)?.length ?? 0;
    return {
      seconds,
      mutants: tally(/: (killed|survived|timeout|segfault)$/gm),
      survived: tally(/: survived$/gm),
      log: stdout + stderr,
    };
  },

  irradiate(name) {
    const project = clean(name, 'mutation-irradiate', ['irradiate']);
    // Given single files of a src layout, it finds no test that runs them.
    const others = output(project, ['git', 'ls-files', 'src/*.py'])
      .split('\n')
      .filter((file) => file && !FILES[name].includes(file));
    const options = [
      '--workers',
      CORES,
      '--python',
      project.python,
      '--covered-only',
      '--report',
      'json',
      '-o',
      'report.json',
    ];
    const { seconds, status, stdout, stderr } = timed(project, [
      program(project, 'irradiate'),
      'run',
      'src',
      ...others.flatMap((file) => ['--ignore', file]),
      ...options,
    ]);
    const files =
      status === 0 ? JSON.parse(readFileSync(join(project.root, 'report.json'), 'utf8')).files : {};
    const statuses = Object.values(files).flatMap(({ mutants }) => mutants.map(({ status }) => status));
    const tally = (pattern) => statuses.filter((each) => pattern.test(each)).length;
    return {
      seconds,
      mutants: tally(/Killed|Survived|Timeout/),
      survived: tally(/Survived/),
      log: stdout + stderr,
    };
  },

  gremlins(name) {
    const project = clean(name, 'mutation-gremlins', ['pytest-gremlins']);
    const options = [`--gremlin-targets=${FILES[name].join()}`, `--gremlin-workers=${CORES}`];
    const { seconds, stdout, stderr } = timed(project, [
      project.python,
      '-m',
      'pytest',
      '-q',
      '--gremlins',
      ...options,
    ]);
    const tally = (word) => Number(new RegExp(`${word}: (\\d+)`).exec(stdout)?.[1] ?? 0);
    return {
      seconds,
      mutants: tally('Zapped') + tally('Survived') + tally('Timeout'),
      survived: tally('Survived'),
      log: stdout + stderr,
    };
  },

  'cosmic-ray'(name) {
    const project = clean(name, 'mutation-cosmic-ray', ['cosmic-ray']);
    const settings = `module-path = ${JSON.stringify(FILES[name])}\ntimeout = 30.0\nexcluded-modules = []\ntest-command = "${project.python} -m pytest -x -q"`;
    writeFileSync(
      join(project.root, 'cr.toml'),
      `[cosmic-ray]\n${settings}\n[cosmic-ray.distributor]\nname = "local"\n`,
    );
    const tool = program(project, 'cosmic-ray');
    const init = timed(project, [tool, 'init', 'cr.toml', 'session.sqlite']);
    const run = timed(project, ['timeout', String(CAP_SECONDS), tool, 'exec', 'cr.toml', 'session.sqlite']);
    const report = output(project, [program(project, 'cr-report'), 'session.sqlite']);
    const tally = (words) => Number(new RegExp(`${words}: (\\d+)`).exec(report)?.[1] ?? 0);
    return {
      seconds: init.seconds + run.seconds,
      mutants: tally('complete'),
      survived: tally('surviving mutants'),
      log: report,
    };
  },
};

/** Mutants a second on the same files and cores, from nothing to the verdicts. */
export async function peers(name) {
  const chosen = [
    'whotests',
    ...(process.env.WHOTESTS_BENCH_PEERS?.split(',').filter(Boolean) ?? Object.keys(TOOLS).slice(1)),
  ];
  const samples = await interleave(Object.fromEntries(chosen.map((tool) => [tool, () => TOOLS[tool](name)])));
  const rates = (tool) => samples[tool].map(({ mutants, seconds }) => mutants / seconds);
  for (const tool of chosen) {
    if (samples[tool][0].mutants === 0)
      console.log(`${tool} decided nothing:\n${samples[tool][0].log?.slice(-1500)}\n`);
  }
  table(
    chosen.map((tool) => ({
      project: name,
      tool,
      mutants: samples[tool][0].mutants,
      survived: samples[tool][0].survived,
      seconds: spread(
        samples[tool].map(({ seconds }) => seconds),
        1,
      ),
      'a second': spread(rates(tool), 1),
      'WhoTests is': `${(median(rates('whotests')) / median(rates(tool))).toFixed(1)}×`,
    })),
  );
}
