import { WhoTestsError } from '../../errors.ts';
import { pathsChangedSince, sourcesAt } from '../../git/changes-since-commit.ts';
import { git } from '../../git/git.ts';
import { keptText } from '../../store/source-texts.ts';
import { keptVersion } from '../../store/versions.ts';
import { history } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface Version {
  /** Follows "since": `it last passed`, `commit 1a2b3c4`. */
  readonly label: string;
  /** Its Python files that differ from today's. One that has since been deleted cannot be put back. */
  readonly texts: ReadonlyMap<string, string>;
}

/** How far back each commit that is tried lies, among those that changed Python files. */
const COMMITS_BACK = [0, 1, 2, 4, 8, 16];

/** The versions with which a test may pass, the likeliest first. */
export async function* earlierVersions(workspace: Workspace, test: string): AsyncGenerator<Version> {
  const { store, files, root } = workspace;
  const isEdited = ([path, text]: readonly [string, string]) => (files.text(path)?.text ?? text) !== text;
  const passedIn = workspace.service(history).summary().tests.get(test)?.passedIn;
  const kept = [...((passedIn && keptVersion(store, passedIn)) || [])].flatMap(([path, hash]) => {
    const text = files.hash(path) === hash ? undefined : keptText(store, hash);
    return text === undefined ? [] : [[path, text] as const];
  });
  if (kept.some(isEdited)) yield { label: 'it last passed', texts: new Map(kept.filter(isEdited)) };

  const args = ['rev-list', '--first-parent', `-${COMMITS_BACK.at(-1)! + 1}`, 'HEAD', '--', '*.py'];
  const commits = await git(root, args).then(
    (output) => output.toString().split('\n').filter(Boolean),
    (error: unknown) => {
      if (error instanceof WhoTestsError) return [];
      throw error;
    },
  );
  const chosen = new Set(COMMITS_BACK.flatMap((back) => commits[Math.min(back, commits.length - 1)] ?? []));
  for (const commit of chosen) {
    const paths = (await pathsChangedSince(root, commit)).filter((path) => path.endsWith('.py'));
    const texts = new Map([...(await sourcesAt(root, commit, paths))].filter(isEdited));
    if (texts.size > 0) yield { label: `commit ${commit.slice(0, 7)}`, texts };
  }
}
