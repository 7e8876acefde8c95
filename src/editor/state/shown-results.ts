/** A result as the Test Explorer shows it. Two with the same key look the same. */
export interface Look {
  readonly key: string;
  readonly failing: boolean;
}

export interface Corrections {
  /** The results to show, or to show again. */
  readonly show: readonly string[];
  /** Tests that show a result and have none. */
  readonly withdraw: readonly { readonly id: string; readonly failing: boolean }[];
}

/** VS Code forgets all but its last 128 runs, other extensions' included, and with them their tests' results. */
const RUNS_REMEMBERED = 48;

/** A test that is queued or running. VS Code turns it into a skipped one if its run ends first. */
export const UNDER_WAY: Look = { key: 'under way', failing: false };

/**
 * What VS Code has been told about each test. It can only be told more, in a new run, and for each test it shows
 * the run that was created last. Runs are numbered in that order.
 */
export class ShownResults {
  readonly #shown = new Map<string, { readonly look?: Look; readonly run: number }>();

  /** Without a look: the result was withdrawn. */
  note(id: string, run: number, look?: Look): void {
    if (run >= (this.#shown.get(id)?.run ?? 0)) this.#shown.set(id, { look, run });
  }

  /** The tests that the runs under way have spoken of. */
  heldBy(runs: ReadonlySet<number>): Set<string> {
    return new Set(
      runs.size > 0 ? [...this.#shown].flatMap(([id, { run }]) => (runs.has(run) ? id : [])) : [],
    );
  }

  /** What VS Code must be told to show `wanted`. Tests in `held` are left to their runs. */
  corrections(
    wanted: ReadonlyMap<string, Look>,
    {
      held,
      isInTree,
      lastRun,
    }: { held: ReadonlySet<string>; isInTree: (id: string) => boolean; lastRun: number },
  ): Corrections {
    const ids = [...wanted.keys()].filter((id) => !held.has(id));
    const isFading = ids.some((id) => lastRun - (this.#shown.get(id)?.run ?? lastRun) >= RUNS_REMEMBERED);
    return {
      show: ids.filter((id) => isFading || this.#shown.get(id)?.look?.key !== wanted.get(id)!.key),
      // A failure outlives its item, as a message in the editor.
      withdraw: [...this.#shown].flatMap(([id, { look }]) =>
        look && !wanted.has(id) && !held.has(id) && (look.failing || isInTree(id))
          ? { id, failing: look.failing }
          : [],
      ),
    };
  }
}
