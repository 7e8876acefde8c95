import { posix } from 'node:path';
import { headOf, tailsOf } from './file-index.ts';
import type { Surroundings } from './map-paths.ts';
import { upwards } from './places.ts';

/**
 * Finds the files that contexts name. Those names start at pytest's rootdir or at a folder on `sys.path`,
 * and a coverage file records neither.
 */
export class TestFiles {
  /** The folders that explain the most names; the one nearest to the coverage file first. */
  private readonly starts: string[];

  constructor(
    private readonly around: Surroundings,
    names: readonly string[],
    /** The workspace's files that ran. */
    private readonly ran: ReadonlySet<string>,
  ) {
    const { home, index } = around;
    const votes = new Map(upwards(home).map((folder) => [folder, 0]));
    const vote = (folder: string, path: string): unknown =>
      // That a file ran outweighs that it exists.
      votes.set(folder, (votes.get(folder) ?? 0) + (ran.has(path) ? 3 : 1));
    for (const name of names) for (const path of index.endingWith(name)) vote(headOf(path, name), path);
    const most = [...votes.values()].reduce((a, b) => Math.max(a, b));
    this.starts = [...votes.keys()].filter((folder) => votes.get(folder) === most);
  }

  /** The files that `name` may be. More than one is left only when nothing tells them apart. */
  find(name: string, defines: (path: string) => boolean): string[] {
    const { home, index } = this.around;
    const usual = this.starts.map((start) => posix.join(start, name)).filter((path) => index.has(path));
    let found = [...new Set([...usual, ...index.endingWith(name)])];
    // The rootdir may be above the workspace.
    if (found.length === 0) found = tailsOf(name).filter((tail) => index.has(tail));
    if (found.length === 1 && usual.length === 1) return found;
    const prefer = (test: (path: string) => boolean): void => {
      if (found.length > 1 && found.some(test)) found = found.filter(test);
    };
    // A namesake in another folder has to prove itself: the file that was meant may have been deleted.
    found = found.filter((path) => usual.includes(path) || defines(path));
    prefer(defines);
    prefer((path) => this.ran.has(path));
    prefer((path) => usual.includes(path));
    for (const folder of upwards(home)) prefer((path) => path === posix.join(folder, name));
    return found;
  }

  /** Where a file would be that is not among the workspace's Python files. */
  presume(name: string): string {
    return posix.join(this.starts[0]!, name);
  }
}
