import type { LineRange } from '../attribution/lines.ts';
import { linesOf } from './edits.ts';
import { isInFunction, mentionsOf, type Wanted } from './mentions.ts';
import type { Selection } from './selection.ts';
import { CACHING, stateOf, type Routine, type Store } from './state.ts';
import { ALL_LINES, type Traces } from './traces.ts';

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

interface Cache {
  readonly label: string;
  /** The function that computes what is kept; or, without one, the names that it is computed from. */
  readonly maker: Routine | readonly string[];
  readonly fillers: ReadonlySet<number>;
  readers(): Spot[];
}

const isDunder = (name: string): boolean => /^__\w+__$/.test(name);
const overlaps = (a: LineRange, b: LineRange): boolean => a[0] <= b[1] && b[0] <= a[1];

/** Selects the readers of every cache that `changed` may feed. `unplaced` tests differ at an unknown line. */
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
    if (differing.size === 0 || selection.tests.size === traces.recording.tests.length) return;
    const graph = new CallGraph(traces, differing);
    for (const cache of graph.caches()) {
      if (followed.has(cache.label)) continue;
      const fillers = new Set([...cache.fillers].filter((test) => differing.has(test)));
      const isFed = [...fillers].some((test) => unplaced.has(test)) || graph.feeds(cache, fillers, spots);
      if (!isFed) continue;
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
  private readonly wrapped: { path: string; name: string; from: readonly string[] }[] = [];

  constructor(
    private readonly traces: Traces,
    tests: ReadonlySet<number>,
  ) {
    const file = (name: string | undefined, routine: Routine): void => {
      if (name !== undefined && !this.byName.get(name)?.push(routine)) this.byName.set(name, [routine]);
    };
    for (const path of traces.recording.files.keys()) {
      const ran = traces.runBy(path, tests);
      const source = ran && traces.source(path);
      if (!source) continue;
      const { routines, links, wrapped } = stateOf(source);
      for (const routine of routines.filter(({ lines }) => ran(lines))) {
        this.routines.push(routine);
        file(routine.shortName, routine);
        // Naming a class calls its special methods; naming a decorator calls its wrapper.
        const isInner = routines.some((other) => `${other.name}::${routine.shortName}` === routine.name);
        if (isInner || isDunder(routine.shortName)) file(routine.parent, routine);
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
      for (const store of routine.stores) {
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
    const named = spotsNaming(this.traces, { name: key, home: kind === 'attribute' ? undefined : path });
    return kind === 'closure' ? named.filter((spot) => spot.path === path) : named;
  }

  /** The tests that made an object of a method's class themselves, and so do not share one. */
  private makersOf({ path, name }: Routine): ReadonlySet<number> | undefined {
    const constructor = name.replace(/::\w+$/, '::__init__');
    const found = stateOf(this.traces.source(path)!).routines.find((each) => each.name === constructor);
    return found && name.includes('::') ? this.traces.testsRunning(path, found.lines, true) : undefined;
  }

  /** Whether, in one of `tests`, filling the cache may have run one of the spots. */
  feeds(cache: Cache, tests: ReadonlySet<number>, spots: readonly Spot[]): boolean {
    if (tests.size === 0) return false;
    const ranIn = new Map<string, ReturnType<Traces['runBy']>>();
    const ran = (path: string, lines: LineRange): boolean => {
      if (!ranIn.has(path)) ranIn.set(path, this.traces.runBy(path, tests));
      return ranIn.get(path)?.(lines) ?? false;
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

    let isDynamic = false;
    for (const { path, lines, steps, decorators } of reached) {
      if (candidates.some((spot) => spot.path === path && overlaps(spot.lines, lines))) return true;
      decorators.forEach(follow);
      for (const step of steps.filter((each) => ran(path, each.lines))) {
        isDynamic ||= step.isDynamic;
        step.names.forEach(follow);
      }
    }
    // Where names give out, the recording may still show that the cache never fills without the spot.
    return candidates.some((spot) => {
      const isImplicit = this.routines.some(
        ({ path, lines, shortName }) =>
          path === spot.path && isDunder(shortName) && overlaps(lines, spot.lines),
      );
      if (!isDynamic && !isImplicit) return false;
      const runners = testsAt(this.traces, spot);
      return [...cache.fillers].every((test) => runners.has(test));
    });
  }
}
