import { basename } from 'node:path';
import { followLines } from '../../../src/python/follow-lines.ts';
import { fixCode } from '../../../src/repair/fix-code.ts';
import { entriesOf, keep } from '../kept.ts';
import { bugsOf, withBug } from '../trace/bugs.ts';

/** What `fix` makes of the real bugs that `trace bugs` uses. Each patch is kept in the log, to be read. */
export async function realBugs(clone, budgetSeconds) {
  const { copy, git, found } = await bugsOf(clone);
  const log = `${copy.root}-fixes.jsonl`;
  for (const { commit } of found.slice(entriesOf(log).length)) {
    const result = await withBug(copy, git, commit, async (workspace, failing) => {
      const { status, files } = await fixCode(workspace, {
        tests: failing.map(({ id }) => id),
        budgetSeconds,
      });
      const sources = await workspace.sources();
      const isTheirs = ({ path, text }) =>
        followLines(sources.parse(path, `${git('show', `${commit}:${path}`)}\n`), sources.parse(path, text))
          .edited.size === 0;
      return { status, original: files.length === 1 && isTheirs(files[0]), files };
    });
    keep(log, { commit, ...result });
  }
  const fixes = entriesOf(log).filter(({ status }) => status);
  const verified = fixes.filter(({ status }) => status === 'verified');
  return {
    project: basename(clone),
    bugs: fixes.length,
    verified: verified.length,
    "equal to the project's fix": verified.filter(({ original }) => original).length,
  };
}
