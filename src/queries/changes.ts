import { posix } from 'node:path';
import { inputKey, parseInput, pathOfInput } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { WhoTestsError } from '../errors.ts';
import { MAX_FILES, type Changes, type SourceChange } from '../impact/select.ts';
import { pathsChangedSince, sourcesAt } from '../git/changes-since-commit.ts';
import { pytestOptions } from '../python/config-meaning.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { isGenerated, type Layout } from '../workspace/project-files.ts';
import type { Sources } from '../workspace/sources.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { changedInputs, inputsChangedSince, listingsOf, testPatterns } from './changed-inputs.ts';
import { templateChanges } from './changed-templates.ts';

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
 * `known` are inputs that the caller found to have changed.
 */
export async function changesOf(
  workspace: Workspace,
  present: Present,
  scope: ChangeScope,
  known: readonly string[] = [],
): Promise<Changes> {
  const { recording, sources, layout } = present;
  const python = new Set([...layout.pythonFiles, ...recording.files.keys()]);
  const changed: SourceChange[] = [];
  for (const path of python) {
    const other = scope.unsaved?.find((file) => file.path === path) ?? sources.read(path);
    if (other?.hash !== recording.files.get(path)?.source) changed.push({ path, other });
  }
  const patterns = testPatterns(workspace.files, recording, layout, (await workspace.settings()).pytestArgs);
  const data = new Set([...known, ...changedInputs(workspace.files, recording, layout, patterns)]);

  if (scope.base !== undefined) {
    const paths = (await pathsChangedSince(workspace.root, scope.base)).filter(
      (path) => !path.split('/').some(isGenerated),
    );
    const isSource = (path: string): boolean =>
      python.has(path) || (path.endsWith('.py') && !workspace.files.stats(path));
    const modules = paths.filter(isSource);
    const texts = await sourcesAt(workspace.root, scope.base, modules.length > MAX_FILES ? [] : modules);
    // The other files are today as they are in the base.
    const differing = new Set(modules);
    changed.push(
      ...changed.filter(({ path }) => !differing.has(path)).map((each) => ({ ...each, isBase: true })),
    );
    for (const path of modules) {
      const text = texts.get(path);
      const other = text === undefined ? undefined : sources.parse(path, text);
      if (other?.hash !== recording.files.get(path)?.source) changed.push({ path, other, isBase: true });
    }
    const since = { base: scope.base, paths, isSource };
    for (const key of await inputsChangedSince(workspace.files, recording, layout, since)) data.add(key);
  }
  const testFiles = new Set(
    changed.flatMap(({ path, other }) => (other && patterns.isTestModule(path, other.text) ? path : [])),
  );
  const testPlaces = new Map<string, string>();
  for (const path of data) {
    const isUnread = !recording.inputs.has(path) && workspace.files.stats(path)?.isFile();
    const place = isUnread && patterns.placeOf(path, () => workspace.files.text(path)?.text);
    if (place) testPlaces.set(path, place);
  }
  const all = {
    sources: changed,
    data: [...data],
    testFiles,
    testPlaces,
    templates: await templateChanges(workspace, present, data, scope.base),
    runsDoctests: await runsDoctests(workspace, recording),
  };
  return scope.files ? narrowed(workspace, all, scope.files, [...python], present) : all;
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
    const isInputInside = (key: string): boolean =>
      pathOfInput(key) !== undefined && isInside(pathOfInput(key)!);
    const editedData = all.data.filter(isInputInside);
    const modules = python.filter(isInside);
    // Jinja looks for a template before it loads it. That is no reason to take its presence as changed.
    const isLookup = (key: string): boolean =>
      parseInput(key).kind === 'exists' && recording.inputs.has(inputKey(pathOfInput(key)!, 'template'));
    const read = [...recording.inputs.keys()].filter((key) => isInputInside(key) && !isLookup(key));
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

async function runsDoctests(workspace: Workspace, { inputs }: Recording): Promise<boolean> {
  const configured = [...inputs.keys()]
    .map(parseInput)
    .filter(({ subject, kind }) => kind === 'pytest' || PYTEST_FILES.includes(posix.basename(subject)))
    .map(({ subject }) => JSON.stringify(pytestOptions(subject, workspace.files.text(subject)?.text ?? '')));
  const { pytestArgs } = await workspace.settings();
  return [...pytestArgs, process.env.PYTEST_ADDOPTS ?? '', ...configured].some((text) =>
    text.includes('--doctest-modules'),
  );
}
