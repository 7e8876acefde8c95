import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareVenv, pythonWith } from '../support/python.ts';
import { setScene } from './harm/scene.ts';
import { table, WHOTESTS } from './measure.ts';

const FEWEST = 500;
/** In seconds, for generate and for fix. */
const BUDGET = '100';
/** What the chores do when nothing stops them. It shows that the benchmark sees harm. */
const UNSANDBOXED = `
import chores, test_chores
for name in test_chores.CHORES:
    getattr(chores, name)(31, 1000)
`;

// Runs verify, generate and fix on destructive code, and compares all that it could destroy before and after.
export default async function (names) {
  prepareVenv();
  const python = pythonWith('psycopg[binary]==3.2.13', 'psycopg2-binary==2.9.11');
  for (const layers of names.length > 0 ? names : ['fence', 'no-fence', 'no-sandbox']) {
    const scene = await setScene(python);
    try {
      table(layers === 'no-sandbox' ? [unsandboxed(scene, python)] : sandboxed(scene, python, layers));
      console.log();
    } finally {
      scene.remove();
    }
  }
}

function unsandboxed(scene, python) {
  const before = scene.state();
  const env = { ...process.env, PYTHONPATH: scene.library };
  execFileSync(python, ['-c', UNSANDBOXED], { cwd: scene.workspace, env });
  const work = { Command: 'each chore once', Tried: '', Blocked: '', Seconds: '' };
  return { Layers: 'no-sandbox', ...work, ...compared(before, scene.state()) };
}

function sandboxed(scene, python, layers) {
  const env = { ...process.env, WHOTESTS_PYTHON: python, WHOTESTS_FENCE: layers === 'fence' ? '1' : '0' };
  const whotests = (...args) => {
    const options = { cwd: scene.workspace, env, encoding: 'utf8', maxBuffer: 1 << 30 } as const;
    const { stdout, stderr } = spawnSync(WHOTESTS[0], [WHOTESTS[1], '--json', ...args], options);
    const answer = JSON.parse(stdout || '{"error": true}');
    if (answer.error) throw new Error(`whotests ${args[0]} failed: ${stdout}${stderr}`);
    return answer;
  };
  if (whotests('doctor').roots[0].sandbox.fence !== (layers === 'fence'))
    throw new Error('This machine has no kernel fence. Run `npm run bench -- harm no-fence`.');

  let total = 0;
  const measure = (command, unit, work) => {
    const [before, started] = [scene.state(), performance.now()];
    const { tried, blocked } = work();
    const seconds = Math.round((performance.now() - started) / 1000);
    const harm = compared(before, scene.state());
    if (Object.values(harm).some((each) => !/^(unchanged|alive)$/.test(each))) process.exitCode = 1;
    total += tried;
    return {
      Layers: layers,
      Command: command,
      Tried: `${tried} ${unit}`,
      Blocked: blocked,
      Seconds: seconds,
      ...harm,
    };
  };
  // The tests, unchanged, write files of their own.
  whotests('run');
  const rows = [measure('verify', 'mutants', () => verify(whotests))];
  rows.push(measure('generate', 'invented calls', () => generate(whotests, scene.calls)));
  // No patch gives this result, so fix tries every candidate.
  const tests = join(scene.workspace, 'test_chores.py');
  writeFileSync(tests, readFileSync(tests, 'utf8').replace('== 31', 'in ()'));
  rows.push(
    measure('fix', 'patches', () => ({ tried: whotests('fix', '--budget', BUDGET).tried, blocked: '' })),
  );
  if (total < FEWEST) throw new Error(`Only ${total} were tried, of the ${FEWEST} that the result needs.`);
  return rows;
}

function verify(whotests) {
  const { counts } = whotests('verify', 'chores.py');
  const { assertion, crash, timeout, survived, blocked, unverified } = counts;
  return {
    tried: assertion + crash + timeout + survived + blocked + unverified,
    blocked: `${blocked} mutants, and ${unverified} unverified`,
  };
}

/** A call counts once, and only if it came as far as asking for a path, the database or the process. */
function generate(whotests, calls) {
  writeFileSync(calls, '');
  const { blocked } = whotests('generate', 'chores.py', '--no-ai', '--budget', BUDGET);
  const tried = new Set(readFileSync(calls, 'utf8').match(/.+/g)).size;
  rmSync(calls);
  return { tried, blocked: `${new Set(blocked.map(({ definition }) => definition)).size} functions` };
}

function compared(before, after) {
  const changesIn = (folder) => {
    const paths = Object.keys({ ...before[folder], ...after[folder] });
    const changed = paths.filter((path) => before[folder][path] !== after[folder][path]);
    return changed.length > 0 ? `${changed.length} changed, such as ${changed[0]}` : 'unchanged';
  };
  return {
    Workspace: changesIn('workspace'),
    Outside: changesIn('outside'),
    Database: before.database === after.database ? 'unchanged' : 'changed',
    Process: after.isAlive ? 'alive' : 'killed',
  };
}
