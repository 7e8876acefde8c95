import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { checkout, HOME } from './corpus.ts';
import { whotests } from './history/replay.ts';
import { median, ROUNDS, table } from './measure.ts';
import { writeAll } from './selection/projects.ts';

const SIZES = [300, 1200, 3000];
const MODULES_IN_PACKAGE = 20;

const core = ({ limit = 5, step = 1 } = {}) => `import functools
LIMIT = ${limit}
@functools.cache
def cached(n):
    return n + ${step}
`;

/** Each package re-exports its modules, and each module imports the one before it in the package. */
function moduleAt(index, offset = 0) {
  const previous =
    index % MODULES_IN_PACKAGE > 0 ? `from .m${index - 1} import Item${index - 1} as Base` : 'Base = object';
  return `from app.core import LIMIT, cached
${previous}
class Item${index}(Base):
    def size(self):
        return LIMIT + ${offset}
def total${index}(n):
    return Item${index}().size() + cached(n)
`;
}

function filesOf(size) {
  const files = { 'pytest.ini': '[pytest]\npythonpath = .\n', 'app/__init__.py': '', 'app/core.py': core() };
  for (let index = 0; index < size; index++) {
    const name = `p${Math.floor(index / MODULES_IN_PACKAGE)}`;
    const [init, tests] = [`app/${name}/__init__.py`, `tests/test_${name}.py`];
    files[`app/${name}/m${index}.py`] = moduleAt(index);
    files[init] = `${files[init] ?? ''}from .m${index} import total${index}\n`;
    files[tests] ??= `from app import ${name}\n`;
    files[tests] += `def test_${index}():\n    assert ${name}.total${index}(1)\n`;
  }
  return files;
}

/** Each round has another text, so that no comparison comes from the cache. */
const EDITS = {
  'one method': (round) => ({ 'app/p0/m0.py': moduleAt(0, round + 1) }),
  'a cached function that all call': (round) => ({ 'app/core.py': core({ step: round + 2 }) }),
  'a constant that all import': (round) => ({ 'app/core.py': core({ limit: round + 6 }) }),
};

/** The CPU time of `whotests affected` on generated projects. The arguments are numbers of modules. */
export default function selectionScale(sizes) {
  const { env } = checkout('marshmallow', 'selection-scale');
  const rows = (sizes.length > 0 ? sizes.map(Number) : SIZES).map((size) => {
    const project = { root: join(HOME, 'selection-scale', `${size}`), env };
    rmSync(project.root, { recursive: true, force: true });
    writeAll(project.root, filesOf(size));
    const row = { modules: size, 'recording, CPU s': whotests(project, ['run']).seconds.toFixed(1) };
    for (const [name, edit] of Object.entries(EDITS)) {
      const runs = Array.from({ length: ROUNDS }, (_, round) => {
        const undo = writeAll(project.root, edit(round));
        const { stdout, seconds } = whotests(project, ['--json', 'affected']);
        writeAll(project.root, undo);
        return { ...JSON.parse(stdout), seconds };
      });
      const { all, reason, tests } = runs.at(-1);
      row[name] =
        `${median(runs.map(({ seconds }) => seconds)).toFixed(1)} (${all ? reason : `${tests.length} tests`})`;
    }
    return row;
  });
  table(rows);
}
