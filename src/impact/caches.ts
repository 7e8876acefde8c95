import type { LineRange } from '../attribution/lines.ts';
import type { Footprint } from '../attribution/recording.ts';
import { linesOf } from './edits.ts';
import { isInFunction, mentionsOf, type Wanted } from './mentions.ts';
import type { Selection } from './selection.ts';
import { CACHING, stateOf, type Routine, type Store } from './state.ts';
import { ALL_LINES, linesRun, takenBy, type Traces } from './traces.ts';

/**
 * A test that finds a result in a cache runs none of the code that made it. This module finds the caches that
 * changed code may have filled, and selects the tests that read them.
 */

export interface Spot {
  readonly path: string;
  readonly lines: LineRange;
  /** Tests that run these lines and are not concerned. */
  readonly except?: ReadonlySet<number> | undefined;
}

type RanLines = ReturnType<typeof linesRun>;

interface Cache {
  readonly label: string;
  /** The function that computes what is kept; or, without one, the names that it is computed from. */
  readonly maker: Routine | readonly string[];
  readonly fillers: ReadonlySet<number>;
  readers(): Spot[];
}

const READS_FILES = /open|read|load|connect|listdir|scandir|iterdir|glob|walk|parse|get_data|from_?file/i;
const isDunder = (name: string): boolean => /^__\w+__$/.test(name);
const overlaps = (a: LineRange, b: LineRange): boolean => a[0] <= b[1] && b[0] <= a[1];

/** Selects the readers of every cache that `changed` may feed. `unplaced` tests read a file that changed. */
export function followCaches(
  traces: Traces,
  selection: Selection,
  changed: readonly Spot[],
  unplaced: ReadonlySet<number>,
): void {
  const spots = [...changed];
  const differing = new Set([...unplaced, ...spots.flatMap((spot) => [...testsAt(traces, spot)])]);
  const followed = new Set<string>();
  for (let size = 0; size < spots.length + unplaced.size;) {
    size = spots.length + unplaced.size;
    if (differing.size === 0 || selection.isFull()) return;
    const graph = new CallGraph(traces, differing);
    for (const cache of graph.caches()) {
      const fillers = new Set([...cache.fillers].filter((test) => differing.has(test)));
      if (followed.has(cache.label) || fillers.size === 0) continue;
      const hasReadData = [...fillers].some((test) => unplaced.has(test));
      if (!graph.feeds(cache, fillers, spots, hasReadData)) continue;
      followed.add(cache.label);
      for (const spot of cache.readers()) {
        const tests = [...testsAt(traces, spot)];
        selection.add(tests, { link: 'cached', text: `may get a changed result kept in ${cache.label}` });
        // A reader may in turn be filling another cache.
        if (tests.some((test) => !differing.has(test))) spots.push(spot);
        for (const test of tests) differing.add(test);
      }
    }
  }
}

function testsAt(traces: Traces, { path, lines, except }: Spot): Set<number> {
  const tests = traces.testsRunning(path, lines);
  for (const test of except ?? []) tests.delete(test);
  return tests;
}

/** The lines inside functions that name something. */
export function spotsNaming(traces: Traces, wanted: Wanted): Spot[] {
  return mentionsOf(traces, wanted)
    .filter(isInFunction)
    .map(({ file, statement }) => ({ path: file.path, lines: linesOf(statement) }));
}

/** Who may call whom, by name, among the files that some tests ran. */
class CallGraph {
  private readonly routines: Routine[] = [];
  private readonly byName = new Map<string, Routine[]>();
  private readonly links = new Map<string, string[]>();
  private readonly entered = new Map<string, { footprints: Footprint[]; ran: RanLines }>();
  private readonly runs = new Map<string, Map<string, RanLines>>();
  private readonly wrapped: { path: string; name: string; from: readonly string[] }[] = [];

  constructor(
    private readonly traces: Traces,
    tests: ReadonlySet<number>,
  ) {
    const file = (name: string | undefined, routine: Routine): void => {
      if (name !== undefined && !this.byName.get(name)?.push(routine)) this.byName.set(name, [routine]);
    };
    for (const path of traces.recording.files.keys()) {
      const footprints = takenBy(traces.footprintsIn(path), tests);
      const source = footprints.length > 0 && traces.source(path);
      if (!source) continue;
      const ran = linesRun(footprints);
      this.entered.set(path, { footprints, ran });
      const { routines, links, wrapped } = stateOf(source);
      for (const routine of routines.filter(({ lines }) => ran(lines))) {
        this.routines.push(routine);
        file(routine.shortName, routine);
        // Naming a class calls its special methods; naming a decorator calls its wrapper.
        if (routine.isInner || isDunder(routine.shortName)) file(routine.parent, routine);
      }
      for (const [name, from] of links) this.links.set(name, [...(this.links.get(name) ?? []), ...from]);
      this.wrapped.push(...wrapped.map(([name, from]) => ({ path, name, from })));
    }
  }

  *caches(): Generator<Cache> {
    const { traces } = this;
    const keepers = new Set(
      this.routines.flatMap(({ name, stores }) =>
        name.includes('::') && stores.some(({ kind }) => kind === 'closure') ? name.split('::', 1) : [],
      ),
    );
    for (const routine of this.routines) {
      const { path, name, shortName, lines, decorators } = routine;
      if (decorators.some((decorator) => CACHING.test(decorator) || keepers.has(decorator))) {
        const fillers = traces.testsRunning(path, lines);
        // A cached property lives on its object.
        const except = decorators.some((each) => /prop|reify/i.test(each))
          ? this.makersOf(routine)
          : undefined;
        const wanted = { name: shortName, home: routine.parent ? undefined : path };
        const readers = (): Spot[] => spotsNaming(traces, wanted).map((spot) => ({ ...spot, except }));
        yield { label: `${path}::${name}`, maker: routine, fillers, readers };
      }
      for (const store of routine.stores.filter((each) => this.entered.get(path)!.ran(each.lines))) {
        const fillers = traces.testsRunning(path, store.lines);
        const readers = (): Spot[] => this.readersOf(routine, store, fillers);
        yield { label: `${store.key} (${path}:${store.lines[0]})`, maker: routine, fillers, readers };
      }
    }
    for (const { path, name, from } of this.wrapped) {
      const readers = (): Spot[] => spotsNaming(traces, { name });
      yield {
        label: `${path}::${name}`,
        maker: from,
        fillers: traces.testsRunning(path, ALL_LINES),
        readers,
      };
    }
  }

  private readersOf(routine: Routine, { kind, key }: Store, fillers: ReadonlySet<number>): Spot[] {
    const { path, lines } = routine;
    if (kind === 'instance') return [{ path, lines, except: this.makersOf(routine) ?? fillers }];
    if (kind !== 'closure')
      return spotsNaming(this.traces, { name: key, home: kind === 'global' ? path : undefined });
    const outer = stateOf(this.traces.source(path)!).routines.find(
      (each) => !each.isInner && routine.name.startsWith(`${each.name}::`),
    );
    // A test that calls the enclosing function itself gets variables of its own.
    const entry = outer?.steps.find((step) => this.traces.ran(path, step.lines))?.lines;
    const isShared = !entry || this.traces.ranOutside(path, entry);
    const except = isShared ? undefined : this.traces.testsRunning(path, entry, true);
    return [{ path, lines: (outer ?? routine).lines, except }];
  }

  /** The tests that made an object of a method's class themselves, and so do not share one. */
  private makersOf({ path, name }: Routine): ReadonlySet<number> | undefined {
    const constructor = name.replace(/::\w+$/, '::__init__');
    const found = stateOf(this.traces.source(path)!).routines.find((each) => each.name === constructor);
    return found && name.includes('::') ? this.traces.testsRunning(path, found.lines, true) : undefined;
  }

  /** Whether, in one of `tests`, filling the cache may have run one of the spots, or with `orFiles` read a file. */
  feeds(cache: Cache, tests: ReadonlySet<number>, spots: readonly Spot[], orFiles: boolean): boolean {
    // Most caches are filled by the same few sets of tests.
    const key = [...tests].sort((a, b) => a - b).join();
    const ranIn = this.runs.get(key) ?? new Map<string, RanLines>();
    this.runs.set(key, ranIn);
    const ran = (path: string, lines: LineRange): boolean => {
      if (!ranIn.has(path))
        ranIn.set(path, linesRun(takenBy(this.entered.get(path)?.footprints ?? [], tests)));
      return ranIn.get(path)!(lines);
    };
    const candidates = spots.filter(({ path, lines }) => ran(path, lines));
    const names = new Set<string>();
    const reached = new Set<Routine>();
    const follow = (name: string): void => {
      if (names.has(name)) return;
      names.add(name);
      // `getattr(self, "visit_" + kind)`
      const isPrefix = /[^_]_$/.test(name);
      const routines = isPrefix
        ? this.routines.filter((each) => each.shortName.startsWith(name))
        : this.byName.get(name);
      for (const routine of routines ?? []) if (ran(routine.path, routine.lines)) reached.add(routine);
      this.links.get(name)?.forEach(follow);
    };
    if ('steps' in cache.maker) reached.add(cache.maker);
    else cache.maker.forEach(follow);

    for (const { path, lines, steps, decorators } of reached) {
      if (candidates.some((spot) => spot.path === path && overlaps(spot.lines, lines))) return true;
      decorators.forEach(follow);
      for (const step of steps) if (ran(path, step.lines)) step.names.forEach(follow);
    }
    if (orFiles && [...names].some((name) => READS_FILES.test(name))) return true;
    // Where names give out, the recording may still show that a spot runs just when the cache fills.
    const { maker } = cache;
    const callsBack =
      'steps' in maker && maker.steps.some((step) => step.isDynamic && ran(maker.path, step.lines));
    return candidates.some((spot) => {
      const runners = testsAt(this.traces, spot);
      const isNeeded = [...cache.fillers].every((test) => runners.has(test));
      const isPrivate = [...runners].every((test) => cache.fillers.has(test));
      return callsBack ? isNeeded || isPrivate : isNeeded && isPrivate && this.isImplicit(spot);
    });
  }

  /** Whether a spot is in a method that an operator or statement calls. */
  private isImplicit(spot: Spot): boolean {
    return this.routines.some(
      ({ path, lines, shortName }) =>
        path === spot.path && isDunder(shortName) && overlaps(lines, spot.lines),
    );
  }
}
