import { posix } from 'node:path';
import { getOrMake } from '../../grouped.ts';
import { headOf, tailsOf } from '../file-index.ts';
import type { ProjectView } from '../map-paths.ts';
import { upwards } from '../../paths.ts';

/**
 * Finds the files that contexts name. Those names start at pytest's rootdir or at a folder on `sys.path`,
 * and a coverage file records neither.
 */
export class TestFiles {
  /** The folders from which the most names resolve to files, the one nearest to the coverage file first. */
  private readonly starts: string[];
  private readonly candidates = new Map<string, { usual: string[]; all: string[] }>();

  constructor(
    private readonly around: ProjectView,
    /** Each file's name, and the name of one test in it. */
    samples: ReadonlyMap<string, string>,
    /** The workspace's files that ran. */
    private readonly ran: ReadonlySet<string>,
  ) {
    const { home, index, sources } = around;
    const near = upwards(home);
    const votes = new Map(near.map((folder) => [folder, 0]));
    for (const [name, test] of samples) {
      const word = /[^.:[]+(?=::|\[|$)/.exec(test)?.[0] ?? test;
      for (const path of index.endingWith(name)) {
        const folder = headOf(path, name);
        // A file that ran is stronger evidence than one that only exists.
        if (ran.has(path)) votes.set(folder, (votes.get(folder) ?? 0) + 3);
        else if (near.includes(folder) || sources.read(path)?.text.includes(word)) {
          votes.set(folder, (votes.get(folder) ?? 0) + 1);
        }
      }
    }
    const most = [...votes.values()].reduce((a, b) => Math.max(a, b));
    const best = [...votes.keys()].filter((folder) => votes.get(folder) === most);
    const active = new Set([...ran].flatMap(upwards));
    this.starts = best.some((folder) => active.has(folder))
      ? best.filter((folder) => active.has(folder))
      : best;
  }

  /** The files that `name` may be. More than one is left only when nothing tells them apart. */
  find(name: string, defines: (path: string) => boolean): string[] {
    const { usual, all } = this.candidatesFor(name);
    if (all.length === 1 && usual.length === 1) return all;
    // A file of that name in another folder must define the test, because the right file may have been deleted.
    let found = all.filter((path) => usual.includes(path) || defines(path));
    const prefer = (test: (path: string) => boolean): void => {
      if (found.length > 1 && found.some(test)) found = found.filter(test);
    };
    prefer(defines);
    prefer((path) => this.ran.has(path));
    prefer((path) => usual.includes(path));
    for (const folder of upwards(this.around.home)) prefer((path) => path === posix.join(folder, name));
    return found;
  }

  /** The likely path for a name that matches none of the workspace's Python files. */
  presume(name: string): string {
    return posix.join(this.starts[0]!, name);
  }

  private candidatesFor(name: string): { usual: string[]; all: string[] } {
    return getOrMake(this.candidates, name, () => {
      const { index } = this.around;
      const usual = this.starts.map((start) => posix.join(start, name)).filter((path) => index.has(path));
      const all = [...new Set([...usual, ...index.endingWith(name)])];
      // The rootdir may be above the workspace.
      return { usual, all: all.length > 0 ? all : tailsOf(name).filter((tail) => index.has(tail)) };
    });
  }
}
