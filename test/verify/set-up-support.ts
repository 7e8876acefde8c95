import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dedent } from '../support/dedent.ts';
import { mutantsOf, scratchProject } from '../sandbox/scratch-project.ts';

/** A project whose code can call `tally.count(name)`, to show how often a set-up runs. */
export function countingProject(files, python?, { fence = true, options = '' } = {}) {
  const tally = `
    import os

    def count(name):
        with open(os.path.join(os.environ["TALLY"], name), "a") as file:
            file.write(".")
  `;
  const p = scratchProject(files, { python, fence, library: { 'tally.py': tally } });
  p.env.TALLY = p.outside.root;
  p.write({
    'pytest.ini': `${p.read('pytest.ini')}${dedent(options)}\n`,
    'pyproject.toml': `[tool.whotests]\nsandbox-allow = [${JSON.stringify(p.outside.root)}]\n`,
  });
  return {
    ...p,
    /** How often it was counted since the last call. */
    counted(name) {
      const times = existsSync(join(p.outside.root, name)) ? p.outside.read(name).length : 0;
      rmSync(join(p.outside.root, name), { force: true });
      return times;
    },
  };
}

/** `caught` and `survived`, or another status, without repeats. */
export const fatesOf = (answer, name) => [
  ...new Set(
    mutantsOf(answer, name).map(({ status }) => (/assertion|crash/.test(status) ? 'caught' : status)),
  ),
];
