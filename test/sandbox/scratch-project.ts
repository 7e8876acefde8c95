import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { folderState } from '../support/folder-state.ts';
import { project } from '../support/project.ts';
import { PYTHON, pythonWith } from '../support/python.ts';
import { lacks } from '../support/skips.ts';

/** Asks the kernel itself, so that a fault in our fence fails the tests and does not skip them. */
const HAS_SECCOMP = existsSync('/proc/sys/kernel/seccomp/actions_avail');
const lacksFence = () => lacks("the kernel's fence (seccomp)", HAS_SECCOMP);

export const LAYERS = [
  ...(lacksFence() ? [] : [{ layers: 'with the fence', fence: true }]),
  { layers: 'without the fence', fence: false },
];

/** One environment for every test here that needs a library. These releases all run on Python 3.9. */
export const pythonWithLibraries = () =>
  pythonWith('psycopg[binary]==3.2.13', 'psycopg2-binary==2.9.11', 'hypothesis==6.141.1', 'freezegun==1.5.5');

/**
 * A workspace, and a folder `outside` it. Paths, addresses and process ids come from `library` modules, which
 * lie in a third folder, where no mutant or patch changes them. So a sandbox that fails can harm nothing else.
 */
export function scratchProject(files, { fence = true, python = PYTHON, library = {} } = {}) {
  const p = project({}, python);
  const outside = project({ 'notes.txt': 'outside\n' });
  Object.assign(p.env, { WHOTESTS_FENCE: fence ? '1' : '0' });
  const modules = project({
    ...library,
    'places.py': `
      import os
      from pathlib import Path

      def at(name, root=${JSON.stringify(p.root)}):
          path = Path(os.path.normpath(os.path.join(root, name)))
          assert path.is_relative_to(root)
          return path

      def outside(name):
          return at(name, ${JSON.stringify(outside.root)})
    `,
  });
  p.write({
    'pytest.ini': `[pytest]\npythonpath = . ${modules.root}\n`,
    'notes.txt': 'uncommitted work\n',
    ...files,
  });
  const json = (...args) => {
    const { stdout, stderr } = p.whotests('--json', ...args);
    expect(stdout, stderr).toMatch(/^\{/);
    const answer = JSON.parse(stdout);
    expect(answer.error).toBeUndefined();
    return answer;
  };
  return {
    ...p,
    outside,
    json,
    at: (name) => join(p.root, name),
    state: () => ({ workspace: folderState(p.root), outside: folderState(outside.root) }),
    /** Runs the tests as a user would, which may change files. Then only the sandbox runs them. */
    record: () => expect(p.whotests('run')).toMatchObject({ status: 0 }),
    verify: (...args) => json('verify', 'app.py', ...args),
  };
}

/** Of one function, or of all. */
export const mutantsOf = ({ functions }, name?) =>
  functions.filter((each) => !name || each.name === name).flatMap(({ mutants }) => mutants);

/** One line for each mutant, to compare runs by. */
export const statusesOf = (answer, name?) =>
  mutantsOf(answer, name).map(({ line, after, status }) => `${line}: ${after}: ${status}`);

/** Why the mutants that have this status have it, without repeats. */
export const reasonsOf = (answer, name, status = 'blocked') => [
  ...new Set(mutantsOf(answer, name).flatMap((each) => (each.status === status ? each.reason : []))),
];

/**
 * For each name, a function that runs its statement only when `armed`, and a test that does not arm it.
 * A mutant of the condition then runs the statement.
 */
export function armedByMutants(header, statements) {
  const each = (text) => Object.entries(statements).map(text).join('');
  return {
    'app.py': `${header}\nfrom places import at, outside\n${each(([name, statement]) => `\ndef ${name}(armed: bool):\n    if armed:\n        ${statement}\n`)}`,
    'test_app.py': `import app\n${each(([name]) => `\ndef test_${name}():\n    app.${name}(False)\n`)}`,
  };
}
