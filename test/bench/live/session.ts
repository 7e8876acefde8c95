import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { watchTests } from '../../../src/runs/watch/watch-tests.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { restore, save } from './edits.ts';

/** A watch on a checkout, as the editor or `whotests watch` keeps one. It starts by running the whole suite. */
export async function startWatching(project) {
  restore(project);
  rmSync(join(project.root, '.whotests'), { recursive: true, force: true });
  delete process.env.PYTHONDONTWRITEBYTECODE;
  const workspace = Workspace.open(project.root, { watch: true, settings: { python: project.python } });
  const stop = new AbortController();
  let listener;
  const untilIdle = () =>
    new Promise((resolve, reject) => {
      const started = performance.now();
      const cycle = { results: [] };
      listener = (event) => {
        const seconds = (performance.now() - started) / 1000;
        if (event.kind === 'begin') cycle.chosen ??= seconds;
        if (event.kind === 'result') cycle.first ??= seconds;
        if (event.kind === 'result') cycle.results.push(event.result);
        if (event.kind === 'blocked') reject(new Error(event.problem.cause));
        if (event.kind === 'idle') resolve({ ...cycle, all: seconds });
      };
    });
  const first = untilIdle();
  const watching = watchTests(workspace, {}, { signal: stop.signal, onEvent: (event) => listener(event) });
  await first;
  return {
    workspace,
    /** Saves a file, and gives the seconds until the first verdict and until all is recorded. */
    save(path, text) {
      const cycle = untilIdle();
      save(project, path, text);
      return cycle;
    },
    async close() {
      stop.abort();
      await watching;
      await workspace.close();
    },
  };
}
