import { resolveTestElement } from '../attribution/test-elements.ts';
import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { isFailure } from '../history/run.ts';
import type { Job } from '../job.ts';
import type { Affected } from '../queries/affected.ts';
import { listTests } from './list-tests.ts';
import { history } from '../workspace/results.ts';
import { outsideFailures } from '../workspace/outside-failures.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Which tests to run. A test must meet every condition that is given. */
export interface Choice {
  /** Ids or their prefixes, in any spelling. */
  readonly tests?: readonly string[] | undefined;
  readonly lastFailed?: boolean | undefined;
  /** Those that the edits since their last run can affect. */
  readonly affected?: boolean | undefined;
  /** Those that the changes since this git ref can affect. */
  readonly since?: string | undefined;
  /** Those that run this source element. */
  readonly covering?: string | undefined;
  /** Ids from earlier runs. They run in the suite's order, and those that are gone are left out. */
  readonly among?: readonly string[] | undefined;
}

export interface Selection {
  /** In the order to run them. Absent: all. Empty: no test is affected. */
  readonly tests?: readonly string[] | undefined;
  /** The ids come from earlier runs, so some may be gone. */
  readonly remembered: boolean;
  readonly notes: readonly string[];
}

/** `due` gives the tests that the edits since their last run affect. */
export async function select(
  workspace: Workspace,
  choice: Choice,
  due: () => Promise<Affected>,
  job: Job,
): Promise<Selection> {
  if (choice.tests?.some((id) => !id.trim())) {
    throw new WhoTestsError('unknown-test', 'A test id is empty.', 'Leave the tests out to run them all.');
  }
  const named = choice.tests?.length ? await nodeIds(workspace, choice.tests, job) : undefined;
  const lists: (readonly string[])[] = [];
  const notes: string[] = [];
  const { since } = choice;
  const isByChange = Boolean(choice.affected) || since !== undefined;
  if (isByChange) {
    const found = await (since === undefined
      ? due()
      : (await import('../queries/affected.ts')).findAffected(workspace, { since }, job));
    const ids = found.tests.flatMap(({ id, failed }) =>
      !found.all || failed ? id.replace(/^\.\/$/, '') : [],
    );
    if (since !== undefined && !found.all) ids.unshift(...(await outdatedFailures(workspace, due, ids)));
    const chosen = new Set(ids);
    for (const { id } of found.all ? [] : outsideFailures(workspace)) if (!chosen.has(id)) ids.push(id);
    if (!found.all || ids.length > 0) lists.push(found.all ? [...ids, ''] : ids);
    if (found.all) notes.push(`Every test counts as affected: ${found.reason}.`);
    const [error] = found.syntaxErrors;
    if (error && !found.all && ids.length === 0) {
      throw new WhoTestsError(
        'syntax-error',
        `${error.path}:${error.line}: ${error.message}`,
        'Correct it, and run again.',
      );
    }
  }
  if (choice.among) lists.push(choice.among);
  if (choice.lastFailed) lists.push(failedBefore(workspace));
  if (choice.covering !== undefined) lists.push(await covering(workspace, choice.covering, job));
  if (lists.length === 0) return { tests: named, remembered: false, notes };
  for (const id of named ?? []) requireKnown(workspace, id);
  const tests = [...lists, ...(named ? [named] : [])].reduce(common);
  if (tests.length === 0 && !isByChange && !choice.among) {
    throw new WhoTestsError('no-tests', 'No test meets all of these conditions.', 'Leave one of them out.');
  }
  return { tests, remembered: true, notes };
}

/** Failures that edits may have mended since, such as an edit that went back to the git ref. */
async function outdatedFailures(
  workspace: Workspace,
  due: () => Promise<Affected>,
  chosen: readonly string[],
): Promise<string[]> {
  const known = [...workspace.service(history).summary().tests.values()];
  const others = new Set(known.filter(({ result }) => isFailure(result)).map(({ result }) => result.id));
  for (const id of chosen) others.delete(id);
  return others.size > 0 ? (await due()).tests.flatMap(({ id }) => (others.has(id) ? id : [])) : [];
}

/** pytest never sees an id that the other conditions rule out, and so cannot say that it is misspelt. */
function requireKnown(workspace: Workspace, id: string): void {
  const { path, name } = splitTestId(id);
  if (!name) return;
  const words = new Set(workspace.files.text(path)?.text.match(/[\p{L}\p{N}_]+/gu));
  if (name.split('::').every((part) => words.has(part))) return;
  const known = [...workspace.service(history).summary().tests.keys()];
  resolveTestElement(`${path}::${name}`, known, (place) => place);
}

/** The tests in both lists, in the order of the first. Either may hold prefixes. */
function common(first: readonly string[], second: readonly string[]): string[] {
  const byFile = new Map<string, string[]>();
  const wide = second.filter((id) => !id.includes('::'));
  for (const id of second) {
    const { path } = splitTestId(id);
    if (id.includes('::') && !byFile.get(path)?.push(id)) byFile.set(path, [id]);
  }
  const exact = new Set(second);
  return first.flatMap((id) => {
    if (exact.has(id)) return id;
    const near = id.includes('::') ? [...wide, ...(byFile.get(splitTestId(id).path) ?? [])] : second;
    return near.some((other) => isUnder(id, other)) ? id : near.filter((other) => isUnder(other, id));
  });
}

/** An id that starts with a file or folder needs no listing, so pytest can start at once. */
export async function nodeIds(workspace: Workspace, inputs: readonly string[], job: Job): Promise<string[]> {
  const { files } = workspace;
  const places = new Map<string, string | undefined>();
  const ids: string[] = [];
  let known: string[] | undefined;
  for (const input of inputs) {
    const { path, name, parameters } = splitTestId(input.trim());
    if (!places.has(path)) {
      const place = path.includes('[') && !name ? undefined : files.relative(path);
      places.set(path, place !== undefined && files.stats(place) ? place : undefined);
    }
    const place = places.get(path);
    // A doctest's name is dotted, and so is the mixed form `test_a.py::TestX.test_y`.
    const members = /^Test\w*(\.\w+)+$/.test(name) ? name.replaceAll('.', '::') : name;
    if (place !== undefined) ids.push(name ? `${place}::${members}${parameters}` : place);
    else {
      known ??= (await listTests(workspace, {}, job)).tests.map(({ id }) => id);
      ids.push(resolveTestElement(input, known, (given) => files.relative(given)).id);
    }
  }
  return ids;
}

/** Tests whose last result is a failure, and files that could not be collected in the last run. */
function failedBefore(workspace: Workspace): string[] {
  const past = workspace.service(history);
  const records = [...past.summary().tests.values()].filter(({ result }) => isFailure(result));
  const failed = [
    ...records.sort((a, b) => b.time - a.time).map(({ result }) => result.id),
    ...past.summary().broken.keys(),
  ];
  if (failed.length > 0) return failed;
  throw new WhoTestsError(
    'no-tests',
    'No test is known to have failed, so none was run.',
    'Run the affected tests, or all.',
  );
}

async function covering(workspace: Workspace, element: string, job: Job): Promise<string[]> {
  const { testsCovering } = await import('../queries/covering.ts');
  const found = await testsCovering(workspace, element, job);
  if (found.tests.length > 0) return found.tests.map(({ id }) => id);
  const fix =
    found.verdict === 'unknown' ? 'Run all tests, to record it.' : 'Write a test for it, or run all tests.';
  throw new WhoTestsError('no-tests', `No test is known to run ${found.element}, so none was run.`, fix);
}
