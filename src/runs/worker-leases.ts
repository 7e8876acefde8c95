import { splitTestId } from '../attribution/test-ids.ts';
import { pathFrom } from '../runner/channel.ts';
import { environmentFingerprint } from '../runner/environment.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { laneCount, Worker } from '../mutants/worker.ts';
import { codeHash } from '../workspace/results.ts';
import { prepareSandbox } from './prepare-sandbox.ts';
import type { Workspace } from '../workspace/workspace.ts';

const IDLE_MS = 5 * 60_000;

interface Kept {
  readonly stamp: string;
  readonly worker: Worker;
  readonly started: number;
  /** The hashes of the other files that are read at import. */
  readonly inputs: Map<string, string>;
  users: number;
  timer?: NodeJS.Timeout;
}

export interface Lease {
  readonly worker: Worker;
  release(): void;
}

/** One worker for each pytest root, kept for as long as nothing that it has loaded changes. */
class MutantWorkers {
  private readonly current = new Map<string, Kept>();
  private readonly all = new Set<Kept>();
  private disposed = false;

  constructor(private readonly workspace: Workspace) {}

  async lease(root: string, lanes: number | undefined, isEarly: boolean): Promise<Lease> {
    const { workspace } = this;
    const settings = await workspace.settings();
    const interpreter = await findInterpreter(root, settings, workspace.root);
    const inputs = [...((await workspace.recording())?.inputs ?? [])].flatMap(([path, { outside }]) =>
      outside ? [path] : [],
    );
    const options = {
      interpreter,
      args: settings.pytestArgs,
      lanes: await lanesOf(workspace, lanes),
      sandbox: await prepareSandbox(workspace, interpreter),
    };
    const stamp = JSON.stringify([
      options,
      environmentFingerprint(interpreter),
      codeHash(workspace, ['.', root]),
    ]);

    if (this.disposed) throw new Error('The workspace is closed.');
    const { files } = workspace;
    const earlier = this.current.get(root);
    const isAsLoaded = ({ inputs, started }: Kept, path: string): boolean =>
      inputs.has(path)
        ? inputs.get(path) === files.hash(path)
        : path.endsWith('/') || (files.stats(path)?.ctimeMs ?? 0) < started;
    const isGood =
      earlier?.stamp === stamp && !earlier.worker.ended && inputs.every((path) => isAsLoaded(earlier, path));
    const kept: Kept = isGood
      ? earlier
      : { stamp, worker: new Worker(options, isEarly), started: Date.now(), inputs: new Map(), users: 0 };
    for (const path of inputs) kept.inputs.set(path, files.hash(path));
    this.current.set(root, kept);
    this.all.add(kept);
    if (!isGood && earlier?.users === 0) this.end(earlier);
    clearTimeout(kept.timer);
    kept.users++;
    const release = (): void => {
      if (--kept.users > 0) return;
      if (this.current.get(root) === kept) kept.timer = setTimeout(() => this.end(kept), IDLE_MS).unref();
      else this.end(kept);
    };
    return { worker: kept.worker, release };
  }

  dispose(): void {
    this.disposed = true;
    for (const kept of this.all) this.end(kept);
  }

  private end(kept: Kept): void {
    clearTimeout(kept.timer);
    kept.worker.dispose();
    this.all.delete(kept);
  }
}

const make = (workspace: Workspace): MutantWorkers => new MutantWorkers(workspace);

/** `isEarly` says that tests are running, which a new worker must not disturb. */
export function leaseWorker(
  workspace: Workspace,
  root: string,
  lanes: number | undefined,
  isEarly = false,
): Promise<Lease> {
  return workspace.service(make).lease(root, lanes, isEarly);
}

/** A worker for one use, which collects only the files of these tests. */
export async function workerForTests(
  workspace: Workspace,
  root: string,
  tests: readonly string[],
  { lanes, spawns = false }: { readonly lanes: number | undefined; readonly spawns?: boolean },
): Promise<Lease> {
  const settings = await workspace.settings();
  const interpreter = await findInterpreter(root, settings, workspace.root);
  const files = new Set(tests.map((id) => workspace.files.absolute(splitTestId(id).path)));
  const paths = [...files].map((file) => `./${pathFrom(interpreter.directory, file)}`);
  // pytest takes a bracket in a path for the start of a test's parameters.
  const args = [...settings.pytestArgs, ...(paths.some((path) => path.includes('[')) ? [] : paths)];
  const sandbox = await prepareSandbox(workspace, interpreter);
  const worker = new Worker({ interpreter, args, sandbox, spawns, lanes: await lanesOf(workspace, lanes) });
  return { worker, release: () => worker.dispose() };
}

/** How many mutants run at once. */
export async function lanesOf(workspace: Workspace, asked: number | undefined): Promise<number> {
  return laneCount(asked ?? (await workspace.settings()).workers);
}
