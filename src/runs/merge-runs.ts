import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { History } from '../history/history.ts';
import { joinRuns } from '../history/join.ts';
import type { Run } from '../history/run.ts';
import { Store, STORE_FOLDER } from '../store/store.ts';
import { coverageFigure, unenteredNotes } from './save-run.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Joins the last runs in other `.whotests` folders, such as CI's shards, into one run of this workspace. */
export async function mergeRuns(workspace: Workspace, folders: readonly string[]): Promise<Run> {
  const found = folders.map((folder) => {
    const nested = resolve(workspace.root, folder, STORE_FOLDER);
    const store = new Store(existsSync(nested) ? nested : resolve(workspace.root, folder), true);
    return { folder, store, runs: lastRuns(store, folder) };
  });
  for (const { store } of found) copyVerdicts(store, workspace.store);
  const joined = joinRuns([
    ...new Map(found.flatMap(({ runs }) => runs).map((run) => [run.id, run])).values(),
  ]);
  // An empty shard has no recording.
  const recorded = found.filter(({ runs }) => runs.some(({ results }) => results.length > 0));
  const past = workspace.service(history);
  const ran = new Set(joined.results.map(({ id }) => id));
  if (recorded.length > 0) {
    const own = new Map(
      recorded.map(({ folder, runs }) => [
        folder,
        new Set(runs.flatMap(({ results }) => results.map(({ id }) => id))),
      ]),
    );
    await workspace.mergeRecordings([...own.keys()], { complete: joined.whole, ran: own });
  }
  const run =
    recorded.length > 0
      ? {
          ...joined,
          coverage: await coverageFigure(workspace),
          notes: [...(await unenteredNotes(workspace)), ...joined.notes],
        }
      : { ...joined, coverage: undefined };
  const { tests, broken } = past.summary();
  past.append(run, run.whole ? [...tests.keys(), ...broken.keys()].filter((id) => !ran.has(id)) : []);
  past.compact();
  workspace.emit({ kind: 'results' });
  return run;
}

/** Copies the other folders' verdict files. They are immutable and uniquely named, so copying merges them. */
function copyVerdicts(from: Store, to: Store): void {
  for (const name of from.list('verdicts').map((each) => `verdicts/${each}`)) {
    const content = to.has(name) ? undefined : from.read(name);
    if (content) to.write(name, content);
  }
}

/** A folder's last run; and if that was a shard, the other shards of its split that ran there. */
function lastRuns(store: Store, folder: string): Run[] {
  const past = new History(store);
  const runs: Run[] = [];
  for (const run of past.runs()) {
    if (run.snippet) continue;
    const [last] = runs;
    const isSibling =
      run.shard?.plan === last?.shard?.plan && run.conditions?.code === last?.conditions?.code;
    if (last && !(last.shard && isSibling && run.shard?.count === last.shard.count)) break;
    if (!runs.some(({ shard }) => shard?.index === run.shard?.index)) runs.push(run);
  }
  if (runs.length > 0) return runs;
  throw new WhoTestsError(
    'no-runs',
    `${folder} holds no run that this version can read.`,
    `Name ${STORE_FOLDER} folders in which \`whotests run\` has run. Some CI systems leave hidden folders out of artifacts.`,
  );
}
