import { resolveTestElement } from '../attribution/test-elements.ts';
import { isUnder } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { compileExpression } from '../history/expression.ts';
import type { Job } from '../job.ts';
import type { CollectedTest, Problem } from '../runner/types.ts';
import { collections, type Collection } from './stored-collections.ts';
import { pytestRoots, runInRoots, type PytestRequest } from './pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface ListRequest {
  /** A folder, file, class or test, in any spelling. */
  readonly path?: string | undefined;
  readonly keyword?: string | undefined;
  readonly marker?: string | undefined;
  /** Never start pytest: give the last listing, however old, or none. */
  readonly cached?: boolean | undefined;
}

export interface Listing {
  readonly tests: readonly CollectedTest[];
  readonly problems: readonly Problem[];
}

const SUITE = 'suite';

/** The tests that pytest would run. It is asked only when something that collection depends on has changed. */
export async function listTests(
  workspace: Workspace,
  request: ListRequest = {},
  job: Job = {},
): Promise<Listing> {
  const keyword = request.keyword?.trim() || undefined;
  const marker = request.marker?.trim() || undefined;
  const kept = workspace.service(collections);
  const suite = kept.read(SUITE);
  let listing: Listing | undefined;
  if (request.cached) listing = suite && filter(suite, keyword, marker);
  else {
    workspace.requireTrust();
    const usable = suite && (!(keyword ?? marker) || suite.named) && (await kept.isCurrent(suite));
    listing = filter(usable ? suite : await collect(workspace, SUITE, {}, job), keyword, marker);
    if (!listing) {
      const name = hashOf(JSON.stringify([keyword, marker]));
      const own = kept.read(name);
      listing =
        own && (await kept.isCurrent(own)) ? own : await collect(workspace, name, { keyword, marker }, job);
    }
  }
  const { tests = [], problems = [] } = listing ?? {};
  if (!request.path?.trim() || tests.length === 0) return { tests, problems };
  return narrow(workspace, { tests, problems }, request.path, kept.read(SUITE)?.tests ?? []);
}

async function collect(
  workspace: Workspace,
  name: string,
  order: PytestRequest,
  job: Job,
): Promise<Collection> {
  const kept = workspace.service(collections);
  const roots = await pytestRoots(workspace);
  const snapshot = workspace.snapshot();
  // Recorded, to learn which code and data files the collection depends on.
  const run = await runInRoots(workspace, roots, { ...order, collectOnly: true, workers: 0 }, job);
  if (run.ending === 'cancelled')
    throw new WhoTestsError('cancelled', 'The listing was cancelled.', 'Ask again.');
  const collection = await kept.describe(run, snapshot, roots);
  if (run.ending === 'finished') kept.write(name, collection);
  return collection;
}

/** Undefined when only pytest can tell: a request's `-k` or `-m` takes the place of the project's own. */
function filter(
  suite: Collection,
  keyword: string | undefined,
  marker: string | undefined,
): Listing | undefined {
  if (!keyword && !marker) return suite;
  if (!suite.named || (keyword && suite.filtered.keyword) || (marker && suite.filtered.marker))
    return undefined;
  const [byKeyword, byMarker] = [keyword, marker].map((text) =>
    text ? compileExpression(text) : () => true,
  );
  if (!byKeyword || !byMarker) return undefined;
  const tests = suite.tests.filter(({ keywords = [], markers = [] }) => {
    const names = keywords.join('\n').toLowerCase();
    return (
      byKeyword((word) => names.includes(word.toLowerCase())) && byMarker((word) => markers.includes(word))
    );
  });
  return { tests, problems: suite.problems };
}

function narrow(
  workspace: Workspace,
  listing: Listing,
  path: string,
  suite: readonly CollectedTest[],
): Listing {
  const broken = listing.problems.flatMap(({ test }) => test ?? []);
  const ids = new Set([...[...suite, ...listing.tests].map(({ id }) => id), ...broken]);
  const element = resolveTestElement(path, [...ids], (place) => workspace.files.relative(place));
  const wanted = new Set(element.tests);
  return {
    tests: listing.tests.filter(({ id }) => wanted.has(id)),
    problems: listing.problems.filter(({ test }) => !test || wanted.has(test) || isUnder(element.id, test)),
  };
}
