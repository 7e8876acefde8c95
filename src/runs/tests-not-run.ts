import { posix } from 'node:path';
import { UNCOLLECTED, type Recording } from '../attribution/recording.ts';
import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import type { SourceTree } from '../python/structure-types.ts';
import type { Affected } from '../queries/affected.ts';
import type { CombinedRun, PytestRequest } from './pytest-roots.ts';

/** Stands for tests that no run has found yet, anywhere. */
const EVERYWHERE = './';

export interface NotRun {
  /** Affected tests that did not run, with the reason. */
  readonly outdated: Map<string, string>;
  readonly existing: (id: string) => boolean;
}

/**
 * A recorded run makes the present text the one that later edits are compared with. So whatever the edits
 * so far can affect, and this run left out, must be remembered by name.
 */
export function testsNotRun(
  due: Affected,
  order: PytestRequest,
  outcome: CombinedRun,
  isDeleted: (id: string) => boolean,
): NotRun {
  const ran = new Set(outcome.recording.tests);
  const outdated = new Map<string, string>();
  const places = new Map<string, boolean>();
  const everywhere = due.all ? [{ id: EVERYWHERE, reason: due.reason!, prefix: true }] : [];
  let collectedIn: ((place: string) => string[] | undefined) | undefined;
  for (const { id, reason, prefix } of [...due.tests, ...everywhere]) {
    if (ran.has(id)) continue;
    const found = prefix ? (collectedIn ??= collection(order, outcome))(id) : undefined;
    if (prefix) places.set(id, !found || found.includes(id));
    for (const test of found ?? [id]) if (!ran.has(test) && !outdated.has(test)) outdated.set(test, reason);
  }
  const existing = (id: string): boolean => places.get(id) ?? (outcome.existing(id) && !isDeleted(id));
  return { outdated: new Map([...outdated].filter(([id]) => existing(id))), existing };
}

/**
 * The places that a run of the whole suite could not collect, when that is all that it left out. A project that
 * lacks an optional package never has another kind of run, so such a one must count as its first recording.
 */
export function onlyUncollected(order: PytestRequest, outcome: CombinedRun): Map<string, string> {
  const asksForAll = (order.tests?.includes('') ?? true) && !isFiltered(order);
  const ranTheRest = outcome.ending === 'finished' && outcome.recording.tests.length > 0;
  return new Map(asksForAll && ranTheRest ? unloadedIn(outcome).map((place) => [place, UNCOLLECTED]) : []);
}

/** Whether something besides its list of tests may leave some out. */
export function isFiltered({ keyword, marker, shard, args }: PytestRequest): boolean {
  return Boolean(keyword || marker || shard || args?.length);
}

/** Modules that could not be imported, and the folders of such conftest.py files. */
function unloadedIn({ problems }: CombinedRun): string[] {
  return problems.flatMap(({ code, test }) => {
    if (code === 'broken-conftest' && test) return `${posix.dirname(test)}/`;
    return (code === 'collection-error' && test) || [];
  });
}

/** Gives all the tests in a place, if the run collected all of them. */
function collection(order: PytestRequest, outcome: CombinedRun): (place: string) => string[] | undefined {
  if (isFiltered(order)) return () => undefined;
  const ids = outcome.collected.map(({ id }) => id);
  const asked = order.tests?.map((id) => (id === EVERYWHERE ? '' : id)) ?? [''];
  const broken = unloadedIn(outcome);
  return (given) => {
    const place = given === EVERYWHERE ? '' : given;
    if (!asked.some((id) => isUnder(place, id))) return undefined;
    if (broken.some((path) => isUnder(path, place) || isUnder(place, path))) return undefined;
    const found = ids.filter((id) => isUnder(id, place));
    // A folder may span pytest roots, and a run that ends early does not reach them all.
    const isSure =
      outcome.ending === 'finished' || (found.length > 0 && /\.\w+$/.test(splitTestId(place).path));
    return isSure ? found : undefined;
  };
}

/** Tells, without asking pytest, a test whose definition was in its file and whose name no longer is. */
export function deletions(before: Recording, sources: SourceTree): (id: string) => boolean {
  const lost = new Map<string, string[]>();
  const lostIn = (path: string): string[] => {
    const hash = before.files.get(path)?.source;
    const now = hash === undefined ? undefined : sources.read(path);
    if (hash === undefined || now?.hash === hash) return [];
    if (!now) return [path];
    const words = new Set(now.text.match(/[\p{L}\p{N}_]+/gu));
    // A class with a base may now inherit the test, and a star may import it.
    const mayComeFromElsewhere = (name: string): boolean =>
      /import \*/.test(now.text) ||
      now.structure.definitions.some(
        (each) =>
          name.startsWith(`${each.name}::`) &&
          each.bases.some((base) => !/^(unittest\.)?TestCase$|^object$/.test(base)),
      );
    return (sources.version(path, hash)?.structure.definitions ?? [])
      .filter(({ name }) => !words.has(name.split('::').at(-1)!) && !mayComeFromElsewhere(name))
      .map(({ name }) => `${path}::${name}`);
  };
  return (id) => {
    const { path } = splitTestId(id);
    if (!lost.has(path)) lost.set(path, lostIn(path));
    return lost.get(path)!.some((prefix) => isUnder(id, prefix));
  };
}
