import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { Recording } from '../attribution/recording.ts';
import { WhoTestsError } from '../errors.ts';
import { CONFIGURATION, MAX_FILES, type Changes, type SourceChange } from '../impact/select.ts';
import { pathsChangedSince, sourcesAt } from '../impact/since.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { isGenerated, type Layout } from '../workspace/project-files.ts';
import type { Sources } from '../workspace/sources.ts';
import type { Workspace } from '../workspace/workspace.ts';

const FOR_PYTEST = /pytest\.(?:ini|toml)|^[ \t]*\[(?:tool[.:])?pytest[.\]]/m;

export interface ChangeScope {
  /** A commit: what differs from it counts too, even where the recording is of today's code. */
  readonly base?: string | undefined;
  /** Only these files and folders count. Those that do not differ count as wholly changed. */
  readonly files?: readonly string[] | undefined;
  /** Versions that stand in for the saved ones. */
  readonly unsaved?: readonly SourceFile[] | undefined;
}

export interface Present {
  readonly recording: Recording;
  readonly sources: Sources;
  readonly layout: Layout;
}

/**
 * How the workspace, and the base commit if there is one, differ from the recording. A test that neither
 * difference affects behaves the same at the base and now, so it does not matter when the recording was made.
 */
export async function changesOf(
  workspace: Workspace,
  present: Present,
  scope: ChangeScope,
): Promise<Changes> {
  const { recording, sources, layout } = present;
  const python = new Set([...layout.pythonFiles, ...recording.files.keys()]);
  const changed: SourceChange[] = [];
  for (const path of python) {
    const other = scope.unsaved?.find((file) => file.path === path) ?? sources.read(path);
    if (other?.hash !== recording.files.get(path)?.source) changed.push({ path, other });
  }
  const inputs = [...recording.inputs].filter(([path, { hash }]) => workspace.files.hash(path) !== hash);
  const data = new Set([...inputs.map(([path]) => path), ...unrecordedChanges(workspace, present)]);

  if (scope.base !== undefined) {
    const paths = (await pathsChangedSince(workspace.root, scope.base)).filter(
      (path) => !path.split('/').some(isGenerated),
    );
    const folders = new Set(layout.folders);
    const isSource = (path: string): boolean =>
      python.has(path) || (path.endsWith('.py') && !workspace.files.stats(path));
    const modules = paths.filter(isSource);
    const texts = await sourcesAt(workspace.root, scope.base, modules.length > MAX_FILES ? [] : modules);
    for (const path of modules) {
      const text = texts.get(path);
      const other = text === undefined ? undefined : sources.parse(path, text);
      if (other?.hash !== recording.files.get(path)?.source) changed.push({ path, other });
    }
    for (const path of paths) {
      const folder = posix.dirname(path);
      // An environment or build folder that git does not ignore is still no part of the project.
      const isOwn = folders.has(folder === '.' ? '' : folder) || !workspace.files.stats(path);
      if (recording.inputs.has(path) || (isOwn && !isSource(path))) data.add(path);
      for (const listed of listingsOf(path)) if (recording.inputs.has(listed)) data.add(listed);
    }
  }
  const all = { sources: changed, data: [...data], runsDoctests: await runsDoctests(workspace, recording) };
  return scope.files ? narrowed(workspace, all, scope.files, [...python], present) : all;
}

/** The folders above a file, as the recording names those that were listed. */
function listingsOf(path: string): string[] {
  return ['./', ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
}

function narrowed(
  workspace: Workspace,
  all: Changes,
  given: readonly string[],
  python: readonly string[],
  { recording, sources }: Present,
): Changes {
  const kept: SourceChange[] = [];
  const data = new Set<string>();
  for (const spelled of given) {
    const path = workspace.files.relative(spelled);
    const isInside = (other: string): boolean =>
      path === '' || other === path || other.startsWith(`${path}/`);
    const edited = all.sources.filter((change) => isInside(change.path));
    const editedData = all.data.filter(isInside);
    const modules = python.filter(isInside);
    const read = [...recording.inputs.keys()].filter(isInside);
    const stats = workspace.files.stats(path);
    if (!stats && edited.length + editedData.length + modules.length + read.length === 0) {
      throw new WhoTestsError(
        'unknown-file',
        `${spelled} does not exist.`,
        'Give paths relative to the workspace.',
      );
    }
    const isEdited = edited.length + editedData.length > 0;
    kept.push(
      ...(isEdited
        ? edited
        : modules.map((each) => ({ path: each, other: sources.read(each), isWhole: true }))),
    );
    for (const each of isEdited ? editedData : read) data.add(each);
    if (modules.length === 0 && stats?.isFile()) data.add(path);
    for (const listed of listingsOf(path)) if (all.data.includes(listed)) data.add(listed);
  }
  return { ...all, sources: kept, data: [...data] };
}

/**
 * Files written since the recording that it does not know: configuration, and, when some test starts another
 * program, anything that program may read.
 */
function unrecordedChanges({ files }: Workspace, { recording, layout }: Present): string[] {
  const everything = recording.opaque.size > 0;
  return (everything ? layout.folders : layout.projects).flatMap((folder) =>
    files
      .names(folder)
      .filter(
        (name) => CONFIGURATION.test(name) || (everything && !name.endsWith('.py') && !isGenerated(name)),
      )
      .map((name) => posix.join(folder, name))
      .filter((path) => {
        const stats = recording.inputs.has(path) ? undefined : files.stats(path);
        if (!stats?.isFile() || stats.ctimeMs <= recording.time) return false;
        // In a fresh checkout every file is newer than a recording that was copied there.
        return (
          !CONFIGURATION.test(path) ||
          FOR_PYTEST.test(`${path}\n${readFileSync(files.absolute(path), 'utf8')}`)
        );
      }),
  );
}

async function runsDoctests(workspace: Workspace, { inputs }: Recording): Promise<boolean> {
  const configured = [...inputs.keys()]
    .filter((path) => CONFIGURATION.test(path) && workspace.files.hash(path) !== '')
    .filter((path) => workspace.files.stats(path)?.isFile())
    .map((path) => readFileSync(workspace.files.absolute(path), 'utf8'));
  const { pytestArgs } = await workspace.settings();
  return [...pytestArgs, process.env.PYTEST_ADDOPTS ?? '', ...configured].some((text) =>
    text.includes('--doctest-modules'),
  );
}
