import { readdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { isUnder } from '../../src/attribution/test-ids.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

/** A project whose whole suite has been recorded. */
export async function recorded(files, { python = PYTHON, passing = true } = {}) {
  const self = project(files);
  const workspace = Workspace.open(self.root, { settings: { python } });
  onTestFinished(() => workspace.close());
  const run = (request = {}) => runTests(workspace, request);
  const { results, problems } = await run();
  if (passing) expect([...problems, ...results.filter(({ failure }) => failure)]).toEqual([]);
  Object.assign(self.env, { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1', PYTHONDONTWRITEBYTECODE: '1' });

  /** The selection as short names: `all`, or the ids less their files. A file stands for itself. */
  async function selected(request?) {
    const affected = await findAffected(workspace, request);
    if (affected.all) return 'all';
    expect(affected.tests.filter(({ reason }) => !reason)).toEqual([]);
    const shown = affected.tests.filter(
      ({ id, prefix }) =>
        !prefix || !affected.tests.some((other) => other.id !== id && isUnder(other.id, id)),
    );
    return shown
      .map(({ id }) => id.replace(/^.*?::/, ''))
      .sort()
      .join(' ');
  }

  async function during(path, before, after, look) {
    const original = self.read(path);
    self.replace(path, before, after);
    try {
      return await look();
    } finally {
      self.write({ [path]: Buffer.from(original) });
    }
  }

  /** The selection, after plain pytest has shown that something fails and that all of it is selected. */
  async function breaking(request?) {
    const { all, tests } = await findAffected(workspace, request);
    // Python would trust the recorded run's bytecode after an edit of the same size within the same second.
    const caches = readdirSync(self.root, { recursive: true }).filter((path) => path.endsWith('__pycache__'));
    caches.forEach(self.remove);
    const { stdout, status } = self.python(
      '-m',
      'pytest',
      '-q',
      '--tb=no',
      '-rfE',
      '--continue-on-collection-errors',
    );
    expect(status, stdout).not.toBe(0);
    const isCovered = (place) =>
      tests.some(({ id, prefix }) => isUnder(id, place) || (prefix && isUnder(place, id)));
    const failed = [...stdout.matchAll(/^(?:FAILED|ERROR) (\S+)/gm)].map(([, id]) => id);
    expect(all ? [] : failed.filter((id) => !isCovered(id))).toEqual([]);
    return selected(request);
  }

  return {
    ...self,
    workspace,
    run,
    selected,
    breaking,
    /** The selection for one edit, which is then undone. */
    selects: (path, before, after) => during(path, before, after, selected),
    breaks: (path, before, after) => during(path, before, after, breaking),
  };
}
