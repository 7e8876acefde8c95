import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkout, HOME, withPlugins } from '../corpus.ts';

/** How many breaking edits each project is to have, and what kind of edit each of its files takes. */
export const PLANS = {
  planted: {
    edits: Infinity,
    groups: {
      'shop/cached.py': 'cached result',
      'shop/stock.py': 'shared fixture',
      'shop/sizes.py': 'parameters',
      'shop/tool.py': 'subprocess',
      'shop/money.py': 'doctest',
      'checks/conftest.py': 'conftest',
      'checks/data/*': 'data file',
      'pytest.ini': 'configuration',
    },
  },
  marshmallow: {
    edits: 150,
    groups: { 'src/marshmallow/*.py': '', 'tests/conftest.py': 'conftest', 'tests/test_*.py': 'new test' },
  },
  jinja2: {
    edits: 100,
    groups: {
      'src/jinja2/*.py': '',
      'tests/conftest.py': 'conftest',
      'tests/res/templates/**/*': 'data file',
    },
  },
};
const PEERS = ['pytest-testmon', 'diff-cover'];

/** `planted` is ours: it has the kinds of dependency that the corpus's quick suites lack. It borrows an environment. */
export function prepare(name, label = 'selection') {
  if (name !== 'planted') return checkout(name, label, PEERS);
  const project = checkout('marshmallow', `${label}-planted`, PEERS);
  if (!existsSync(join(project.root, 'shop'))) {
    for (const folder of ['tests', 'docs', 'examples'])
      rmSync(join(project.root, folder), { recursive: true, force: true });
    cpSync(join(import.meta.dirname, 'planted'), project.root, { recursive: true });
    const script = 'import sysconfig; print(sysconfig.get_path("purelib"))';
    const site = execFileSync(project.python, ['-c', script], { encoding: 'utf8' }).trim();
    writeAll(site, {
      'taxes.py': 'RATE = 1\n',
      'taxes-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: taxes\nVersion: 1\n',
    });
  }
  return { ...project, name };
}

/** Runs the full suite and the peer on more edits, for at most `seconds`. Gives all that are known so far. */
export function truthOf(project, seconds, most) {
  const output = join(HOME, 'selection', `${project.name}.jsonl`);
  mkdirSync(dirname(output), { recursive: true });
  const { groups } = PLANS[project.name];
  const edits = Math.min(PLANS[project.name].edits, most);
  const plan = { output, seconds, groups, edits, packages: project.name === 'planted' };
  if (seconds > 0) {
    const script = join(import.meta.dirname, 'truth.py');
    execFileSync(project.python, [script, JSON.stringify(plan)], {
      cwd: project.root,
      env: withPlugins(project).env,
      stdio: 'inherit',
    });
  }
  const lines = existsSync(output) ? readFileSync(output, 'utf8').trim().split('\n') : [];
  const [baseline, ...entries] = lines.map((line) => JSON.parse(line));
  return {
    baseline,
    tried: entries.length,
    breaking: entries
      .map((entry, index) => ({ ...entry, index }))
      .filter((entry) => entry.edit)
      .slice(0, edits),
  };
}

/** Writes texts, and deletes for null. Gives what would undo it. */
export function writeAll(root, texts) {
  const undo = {};
  for (const [path, text] of Object.entries(texts)) {
    const file = join(root, path);
    undo[path] = existsSync(file) ? readFileSync(file, 'utf8') : null;
    if (text === null)
      rmSync(path.endsWith('/METADATA') ? dirname(file) : file, { recursive: true, force: true });
    else {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
  }
  return undo;
}
