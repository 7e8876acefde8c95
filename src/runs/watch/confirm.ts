import { setTimeout as sleep } from 'node:timers/promises';
import { isFailure, type Run } from '../../history/run.ts';
import { codeHash, history } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { pytestRoots } from '../pytest-roots.ts';
import { runTests, type TestJob, type TestRequest } from '../run-tests.ts';
import type { Saves } from './saves.ts';

/** The watcher reports a file that a test wrote up to this long after the run. */
const WATCHER_DELAY_MS = 100;

/** What `watch --confirm` does while idle. */
export class Confirmation {
  /** When the last save came that was certainly not a test writing a file. */
  #lastSave = 0;
  #wasQuiet = false;
  /** The inputs that have interrupted a run since then. Each may do so once, as a test may be writing it. */
  readonly #interrupters = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly saves: Saves,
    private readonly request: TestRequest,
    private readonly job: TestJob,
  ) {}

  noteSave(): void {
    if (!this.#wasQuiet) return;
    [this.#lastSave, this.#wasQuiet] = [Date.now(), false];
    this.#interrupters.clear();
  }

  /**
   * Runs the tests that selection left out, so that the audit sees any miss. Then records alone the tests
   * that have not been tried alone since they were last recorded.
   */
  async run(): Promise<void> {
    const remaining = await this.#remaining();
    const first = await this.#runUntilSave({ among: remaining, unrecorded: true });
    if (first?.ending !== 'cancelled')
      await this.#runUntilSave({ among: await this.#untried(), isolated: true });
    if (!this.saves.waiting()) await sleep(WATCHER_DELAY_MS);
    this.#wasQuiet = !this.saves.waiting();
  }

  async #remaining(): Promise<string[]> {
    const { workspace } = this;
    const code = codeHash(workspace, await pytestRoots(workspace));
    const records = [...workspace.service(history).summary().tests.values()];
    return records
      .filter((last) => last.code !== code || last.time < this.#lastSave)
      .map(({ result }) => result.id);
  }

  async #untried(): Promise<string[]> {
    const recording = await this.workspace.recording();
    const tried = new Set(recording?.sharing?.isolation.map(([id]) => id));
    const { tests } = this.workspace.service(history).summary();
    return (
      recording?.tests.filter((id) => !tried.has(id) && tests.has(id) && !isFailure(tests.get(id)!.result)) ??
      []
    );
  }

  async #runUntilSave(choice: TestRequest): Promise<Run | undefined> {
    const { workspace, saves, job } = this;
    const recording = await workspace.recording();
    if (!recording?.complete || !choice.among?.length || saves.waiting()) return undefined;
    const { tests, keyword, marker, timeout, branch } = this.request;
    // The warm process stays ready for the next save.
    const request = { tests, keyword, marker, timeout, branch, coverage: false, warm: false, ...choice };
    const cancel = new AbortController();
    const unsubscribe = workspace.onChange(({ kind, paths = [] }) => {
      for (const path of kind === 'source' ? paths : []) {
        const isRead =
          path.endsWith('.py') || recording.inputs.has(path) || recording.application?.templates.has(path);
        if (!isRead || this.#interrupters.has(path)) continue;
        this.#interrupters.add(path);
        // The listener of `Saves` came first, and has dropped the event if it changed nothing.
        if (saves.waiting()) cancel.abort();
      }
    });
    try {
      return await saves.during((signal) =>
        runTests(workspace, request, { ...job, signal: AbortSignal.any([signal, cancel.signal]) }),
      );
    } finally {
      unsubscribe();
    }
  }
}
