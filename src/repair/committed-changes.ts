import { WhoTestsError } from '../errors.ts';
import { git } from '../git/git.ts';
import { sourcesAt } from '../impact/since.ts';
import type { Changed } from './committed-patches.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** The Python files that differ from the last commit. Without git or a commit there are none. */
export async function changedSinceCommit(workspace: Workspace): Promise<Changed[]> {
  const sources = await workspace.sources();
  try {
    const listing = ['diff-index', '--name-only', '--relative', '-z', 'HEAD', '--', '*.py'];
    const paths = (await git(workspace.root, listing)).toString().split('\0').filter(Boolean);
    return [...(await sourcesAt(workspace.root, 'HEAD', paths))].flatMap(([path, committed]) => {
      const source = sources.read(path);
      return source && source.text !== committed ? [{ source, committed }] : [];
    });
  } catch (error) {
    if (error instanceof WhoTestsError) return [];
    throw error;
  }
}
