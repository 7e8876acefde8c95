import { pathOfInput } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { Inheritance } from '../coverage/contexts/inheritance.ts';
import { readMisses } from '../history/misses.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import { RecordedProject } from '../impact/recorded/project.ts';
import { selectTests, type Changes } from '../impact/select.ts';
import { rankOf, type Reason } from '../impact/selection.ts';
import { baseOf } from '../git/changes-since-commit.ts';
import type { Job } from '../job.ts';
import type { SourceFile, SyntaxProblem } from '../python/structure-types.ts';
import { changedEnvironments } from './changed-environments.ts';
import { changesOf, type ChangeScope, type Present } from './changes.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface AffectedRequest {
  /** A git ref. Without it, changes count from the last recording. */
  readonly since?: string | undefined;
  /** Only changes to these files count. One that has not changed is taken as if all of it had. */
  readonly files?: readonly string[] | undefined;
}

export interface AffectedTest {
  readonly id: string;
  /** Completes "this test…". */
  readonly reason: string;
  /** How long it took when it last ran. */
  readonly seconds?: number | undefined;
  /** It failed when it last ran. */
  readonly failed?: true | undefined;
  /**
   * The id is a folder, file, class or function that may hold tests which were never recorded. The recorded
   * tests under it are listed too.
   */
  readonly prefix?: true | undefined;
}

export interface Affected {
  /** The whole suite must run, for `reason`. `tests` then holds every test known so far. */
  readonly all: boolean;
  readonly reason?: string;
  /** In the order to run them: earlier failures, then the most directly affected, then the quickest. */
  readonly tests: readonly AffectedTest[];
  /** How many tests are recorded. */
  readonly total: number;
  /** The expected time of the selection and of all tests, where they have run before. */
  readonly seconds: number;
  readonly totalSeconds: number;
  /** The files that differ, if only by a comment. */
  readonly changed: readonly string[];
  /** The first problem of each changed file that does not parse. */
  readonly syntaxErrors: readonly (SyntaxProblem & { readonly path: string })[];
}

/** The tests that changes can affect. Where the data cannot tell, that is more tests, never fewer. */
export async function findAffected(
  workspace: Workspace,
  request: AffectedRequest = {},
  job: Job = {},
): Promise<Affected> {
  const base = request.since === undefined ? undefined : await baseOf(workspace.root, request.since);
  const files = request.files?.length ? request.files : undefined;
  files?.forEach((path) => workspace.files.relative(path));
  return affectedBy(workspace, { base, files }, job);
}

/** What `findAffected` would give if these versions were saved. Nothing is written. */
export function affectedByTexts(workspace: Workspace, unsaved: readonly SourceFile[]): Promise<Affected> {
  return affectedBy(workspace, { unsaved });
}

async function affectedBy(workspace: Workspace, scope: ChangeScope, job: Job = {}): Promise<Affected> {
  const recording = await workspace.recording();
  if (!recording?.complete) {
    const reason = recording ? 'only part of the suite has been recorded' : 'no run has been recorded yet';
    return summarize(workspace, recording, new Map(), reason);
  }
  const present = { recording, sources: await workspace.sources(), layout: workspace.files.layout() };
  const environments = await changedEnvironments(workspace, recording);
  const changes = await changesOf(workspace, present, scope, environments.inputs);
  const project = new RecordedProject(
    recording,
    present.sources,
    present.layout.pythonFiles,
    changes.testFiles,
  );
  const broken = [...workspace.service(history).summary().broken.keys()];
  const selection = await selectTests(project, changes, broken, async (request) =>
    environments.everything
      ? { failure: environments.everything }
      : (await import('./compare-imports.ts')).compareImports(workspace, present, request, job),
  );
  if (environments.everything) selection.everything = environments.everything;
  for (const [root, text] of environments.roots) selection.addPlace(`${root}/`, { link: 'unknown', text });

  const chosen = new Map<string, Reason & { prefix?: true }>();
  for (const [test, reason] of selection.tests) chosen.set(recording.tests[test]!, reason);
  const recorded = new Set(recording.outdated.size + selection.places.size > 0 ? recording.tests : []);
  const outdated = [...recording.outdated].map(([id, text]) => [id, { link: 'uses', text }] as const);
  for (const [id, reason] of [...selection.places, ...outdated]) {
    if (!chosen.has(id)) chosen.set(id, recorded.has(id) ? reason : { ...reason, prefix: true });
  }
  for (const id of selection.withCases) chosen.set(id, { ...chosen.get(id)!, prefix: true });
  for (const [id, text] of learnedFromMisses(workspace, changes, scope))
    if (!chosen.has(id)) chosen.set(id, { link: 'uses', text });
  const exists = existenceCheck(workspace, present, changes, project);
  for (const id of chosen.keys()) if (!exists(id)) chosen.delete(id);
  const syntaxErrors = changes.sources.flatMap(({ path, other }) => {
    const isToday = changes.sources.length < 50 && other?.hash === workspace.files.hash(path);
    return isToday ? other.structure.syntaxErrors.slice(0, 1).map((problem) => ({ path, ...problem })) : [];
  });
  const data = changes.data.flatMap((key) => pathOfInput(key) ?? []);
  const changed = [...new Set([...changes.sources.map(({ path }) => path), ...data])].sort();
  return { ...summarize(workspace, recording, chosen, selection.everything), changed, syntaxErrors };
}

/** The tests that selection once missed, if a file that had changed then has changed again. */
function learnedFromMisses(workspace: Workspace, changes: Changes, scope: ChangeScope): [string, string][] {
  const changed = new Set([...changes.sources.map(({ path }) => path), ...changes.data]);
  return readMisses(workspace.store).flatMap(({ id, files }): [string, string][] => {
    const differs = (path: string): boolean => !scope.files && workspace.files.hash(path) !== files[path];
    const path = Object.keys(files).find((each) => changed.has(each) || differs(each));
    return path === undefined ? [] : [[id, `failed after an earlier change to ${path}, and was missed`]];
  });
}

function summarize(
  workspace: Workspace,
  recording: Recording | undefined,
  chosen: Map<string, Reason & { prefix?: true }>,
  everything: string | undefined,
): Affected {
  const known = workspace.service(history).summary().tests;
  const ids = recording?.tests ?? [];
  if (everything)
    for (const id of ids) if (!chosen.has(id)) chosen.set(id, { link: 'unknown', text: everything });
  const ranked = [...chosen].map(([id, reason]) => {
    const result = known.get(id)?.result;
    const failed = result && isFailure(result) ? (true as const) : undefined;
    const test = {
      id,
      reason: reason.text,
      seconds: result && secondsOf(result),
      failed,
      prefix: reason.prefix,
    };
    return { test, rank: failed ? -1 : rankOf(reason) * 2 + Number(reason.prefix ?? 0) };
  });
  ranked.sort((a, b) => a.rank - b.rank || (a.test.seconds ?? 0) - (b.test.seconds ?? 0));
  const tests = ranked.map(({ test }) => test);
  const timeOf = (id: string): number => (known.has(id) ? secondsOf(known.get(id)!.result) : 0);
  return {
    all: everything !== undefined,
    ...(everything !== undefined && { reason: everything }),
    tests,
    total: ids.length,
    seconds: tests.reduce((sum, { seconds = 0 }) => sum + seconds, 0),
    totalSeconds: ids.reduce((sum, id) => sum + timeOf(id), 0),
    changed: [],
    syntaxErrors: [],
  };
}

/** False for a test that an edit removed. In doubt, a test exists. */
function existenceCheck(
  workspace: Workspace,
  { sources }: Present,
  changes: Changes,
  { traces }: RecordedProject,
): (id: string) => boolean {
  const inheritance = new Inheritance(sources);
  const versions = new Map<string, Set<string>>();
  for (const { path, other } of changes.sources.length < 50 ? changes.sources : []) {
    const definitions = [other, traces.source(path)].flatMap((file) => file?.structure.definitions ?? []);
    versions.set(path, new Set([...(versions.get(path) ?? []), ...definitions.map(({ name }) => name)]));
  }
  const present = new Map<string, boolean>();
  return (id) => {
    const { path, name } = splitTestId(id);
    if (!present.has(path)) present.set(path, workspace.files.stats(path) !== undefined);
    if (!present.get(path)) return false;
    const parts = name.split('::');
    const written = parts
      .map((_, i) => parts.slice(0, i + 1).join('::'))
      .filter((each) => versions.get(path)?.has(each));
    // The name may now be bound in some other way, as by an import or an assignment.
    return written.every(
      (each) =>
        inheritance.locate(`${path}::${each}`) !== undefined ||
        new RegExp(String.raw`(?<!def |class )\b${each.split('::').at(-1)}\b|import \*`).test(
          sources.read(path)?.text ?? '',
        ),
    );
  };
}
