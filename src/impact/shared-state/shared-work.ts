import { parseInput } from '../../attribution/inputs.ts';
import { exactTests, type Sharing, type StateName, type StateRoute } from '../../attribution/sharing.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { Callers, COMPILER, namesCalling, type Spot } from './callers.ts';
import { functionsOf, type ProjectFunction } from '../syntax/functions.ts';
import type { Site } from '../syntax/mentions.ts';
import type { Selection } from '../selection.ts';
import {
  assignsTo,
  functionsGiven,
  lazyAttributesOf,
  mayWrite,
  namesStoredBy,
  sitesUsing,
  spotOf,
  storesParameter,
} from './state-access.ts';
import type { Traces } from '../recorded/traces.ts';

/**
 * Selects the tests that can depend on changed code or inputs without running or reading them: they find the
 * result in state that an earlier test filled, or they call a compiled version of the code.
 */
export function followSharedWork(
  traces: Traces,
  selection: Selection,
  changed: readonly Spot[],
  inputs: readonly string[],
): void {
  const { sharing, application } = traces.recording;
  if (sharing) {
    const templates = new Set(inputs.filter((key) => parseInput(key).kind === 'template'));
    new SharedWork(traces, selection, sharing).follow(
      changed,
      new Set(inputs.filter((key) => !templates.has(key))),
    );
    if (templates.size === 0) return;
    // Every use of a template is recorded, so an engine's cache hides none. The project's own caches may.
    const state = sharing.state.filter(
      ([first]) => !application?.engines?.includes(`${first![1]}::${first![2]}`),
    );
    const reads = sharing.reads.map(
      ([input, reader, , byFixture]) => [input, reader, '', byFixture] as const,
    );
    return new SharedWork(traces, selection, { ...sharing, state, reads }).follow([], templates);
  }
  if (changed.length > 0 || inputs.some((path) => traces.recording.inputs.has(path)))
    selection.addEverything('an earlier WhoTests made the recording, and did not observe what tests cache');
}

/** Selects the readers of what an edited function stores and did not store before, which no run has observed. */
export function followNewState(
  traces: Traces,
  selection: Selection,
  { path, cause }: { readonly path: string; readonly cause: string },
  before: Statement,
  after: Statement,
): void {
  const known = new Set(namesStoredBy(before).map(({ name }) => name));
  for (const { name, isAttribute } of namesStoredBy(after).filter((each) => !known.has(each.name))) {
    for (const spot of sitesUsing(traces, [isAttribute ? 'attribute' : 'variable', path, name]).map(spotOf)) {
      const text = `reads ${name}, which ${cause} now sets`;
      selection.add(traces.testsRunning(spot.path, spot.lines), { link: 'cached', text });
    }
  }
}

class SharedWork {
  private readonly spots: Spot[] = [];
  /** The tests that run a spot. */
  private readonly runners = new Set<number>();
  private readonly followed = new Set<string | ProjectFunction>();
  private readonly sites = new Map<string, Site[]>();
  /** The tests that were recorded alone, unless a shared fixture may have filled a cache before they started. */
  private exact = new Set<string>();

  constructor(
    private readonly traces: Traces,
    private readonly selection: Selection,
    private readonly sharing: Sharing,
  ) {}

  follow(changed: readonly Spot[], inputs: ReadonlySet<string>): void {
    const { traces, sharing } = this;
    const reads = sharing.reads.filter(([path]) => inputs.has(path));
    const byFixture =
      reads.some((read) => read[3]) || changed.some(({ path, lines }) => traces.ranInFixture(path, lines));
    if (!byFixture) this.exact = exactTests(traces.recording);
    for (const spot of changed) this.addSpot(spot, this.testsAt(spot));
    for (const [path, reader, library] of reads) {
      const text = `was not recorded alone, and ${library} may have kept ${parseInput(path).subject} from another test`;
      if (library) this.select(traces.recording.tests.keys(), text);
      for (const spot of this.functionsCalled(reader))
        this.addSpot(spot, traces.recording.inputs.get(path)?.tests ?? []);
    }
    // A test that reads one cache may be filling another.
    for (let done = 0; done < this.spots.length && !this.selection.isFull();) {
      done = this.spots.length;
      const callers = new Callers(traces, this.runners, this.spots);
      for (const route of sharing.state) this.followState(callers, route);
      for (const each of callers.functions) this.followWrapped(callers, each);
    }
  }

  private followState(callers: Callers, route: StateRoute): void {
    const last = route.at(-1)!;
    if (last[0] === 'instance') return this.followKeptObject(callers, last, route.slice(0, -1));
    if (this.followed.has(route.join())) return;
    // `cache[key] = value` names the outer object, and changes a container inside it.
    const cause =
      this.causeOfFilling(callers, last, mayWrite) ??
      firstOf(route.slice(0, -1), (name) => this.causeOfFilling(callers, name, assignsTo));
    if (cause === undefined) return;
    this.followed.add(route.join());
    const label = route.map(([, , name]) => name).join('.');
    const text = `uses ${label}, which may keep what ${cause} gave an earlier test`;
    const among = route.length > 1 ? this.onlyUsersOf(route[0]!) : undefined;
    this.selectUsers(last, text, among && { tests: among, through: route[0]! });
  }

  /** The tests that can get at a module's variable. Undefined if code could have it without naming it. */
  private onlyUsersOf(name: StateName): Set<number> | undefined {
    const given = name[0] === 'variable' ? functionsGiven(this.traces, name) : undefined;
    return given && new Set([...this.usersOf(name), ...given.flatMap((spot) => [...this.testsAt(spot)])]);
  }

  private usersOf(name: StateName): Set<number> {
    return new Set(this.sitesOf(name).flatMap((site) => [...this.testsAt(spotOf(site))]));
  }

  /** The changed function that may have computed what is kept under a name. */
  private causeOfFilling(callers: Callers, name: StateName, isWrite: typeof mayWrite): string | undefined {
    const [kind, , text] = name;
    if (kind === 'function') {
      const named = callers.functions.filter(({ shortName }) => shortName === text);
      return callers.causeOf(text) ?? firstOf(named, (each) => callers.indirectCauseOf(each));
    }
    const writes = this.sitesOf(name).filter(({ statement }) => isWrite(statement, text));
    const places = new Set(writes.map(({ file, statement }) => `${file.path}:${statement.on.first}`));
    const cause = firstOf(callers.functions, (each) => {
      // cached_property stores the result under the function's own name.
      if (kind === 'attribute' && each.shortName === text) return callers.causeOf(each);
      const steps = callers.stepsOf(each);
      // A constructor's `self.x = …` sets the attribute of a new object.
      const isOwn = ({ tokens }: Statement): boolean =>
        each.shortName === '__init__' && tokens[0] === 'self' && tokens[3] !== '[';
      const stores = steps.filter(
        ({ statement }) => places.has(`${each.path}:${statement.on.first}`) && !isOwn(statement),
      );
      if (stores.length === 0) return undefined;
      const isGiven =
        stores.some(({ statement }) => storesParameter(statement, each)) ||
        steps.some(({ isIndirect }) => isIndirect);
      const givers = isGiven ? callers.usersOf(each.shortName) : [];
      return firstOf([each, ...givers], (one) => callers.causeOf(one)) ?? callers.indirectCauseOf(each);
    });
    // A library's container may have been given a function to fill it with, as `defaultdict(load)` is.
    return cause ?? (kind === 'library' ? undefined : callers.causeOf(text));
  }

  /** An object that one test made and `holder` kept. Its methods may fill it in turn. */
  private followKeptObject(callers: Callers, [, path, className]: StateName, holder: StateRoute): void {
    let users: Set<number> | undefined;
    for (const each of callers.functions) {
      const [cause, key] = [callers.causeOf(each), `${holder.join()} ${each.name}`];
      if (!cause || each.path !== path || this.followed.has(key) || each.shortName === '__init__') continue;
      if (!each.parent || definedName(each.parent) !== className) continue;
      const isProperty = each.decorators.some((name) => /prop|reify|lazy/i.test(name));
      for (const name of isProperty ? [each.shortName] : lazyAttributesOf(each)) {
        if (holder.length > 0) users ??= this.onlyUsersOf(holder[0]!) ?? this.usersOf(holder.at(-1)!);
        this.followed.add(key);
        const text = `uses ${className}.${name}, which may keep what ${cause} gave an earlier test`;
        this.selectUsers(['attribute', path, name], text, users && { tests: users, through: holder.at(-1)! });
      }
    }
  }

  /** A test that calls a decorated function and runs none of its lines got a cached or compiled version. */
  private followWrapped(callers: Callers, each: ProjectFunction): void {
    const [cause, isUnseen] = [callers.causeOf(each), callers.unseen.has(each)];
    // An inner function is made anew by each call of the one around it.
    if (!cause || this.followed.has(each) || (each.parent?.keyword === 'def' && !isUnseen)) return;
    if (!isUnseen && !callers.hasLibraryDecorator(each)) return;
    this.followed.add(each);
    const entered = this.testsAt(each);
    for (const name of namesCalling(each).map((key) => key.replace('.', ''))) {
      const isCall = ({ statement: { tokens } }: Site): boolean =>
        !tokens.includes(name) ||
        tokens.some((token, i) =>
          token === name ? /^[([]$/.test(tokens[i + 1] ?? '') : COMPILER.test(token),
        );
      const sites = this.sitesOf(['function', each.path, name]);
      const isCompiled =
        isUnseen && (each.decorators.length === 0 || each.decorators.some((d) => COMPILER.test(d)));
      for (const spot of (isCompiled ? sites : sites.filter(isCall)).map(spotOf)) {
        const tests = [...this.testsAt(spot)].filter((test) => !entered.has(test));
        const through = cause.endsWith(`::${each.name}`) ? '' : `, which calls ${cause}`;
        const text = `calls ${each.path}::${each.name} without running its lines${through}`;
        if (isUnseen) this.selection.add(tests, { link: 'uses', text });
        this.addNewRunners(spot, isUnseen ? tests : this.select(tests, text));
      }
    }
  }

  /** `only` limits it to the tests that get at the object through an outer name. */
  private selectUsers(
    name: StateName,
    text: string,
    only?: { tests: Set<number>; through: StateName },
  ): void {
    const users = [...this.usersOf(name)].filter((test) => only?.tests.has(test) ?? true);
    const added = new Set(this.select(users, text).filter((test) => !this.runners.has(test)));
    // The inner name's lines may be those of a container class, which unrelated caches use too.
    for (const spot of this.sitesOf(only?.through ?? name).map(spotOf)) {
      const tests = [...this.testsAt(spot)].filter((test) => added.has(test));
      if (tests.length > 0) this.addSpot(spot, tests);
    }
  }

  /** Selects and returns those that were not recorded alone. */
  private select(tests: Iterable<number>, text: string): number[] {
    const uncertain = [...tests].filter((test) => !this.exact.has(this.traces.recording.tests[test]!));
    this.selection.add(uncertain, { link: 'cached', text });
    return uncertain;
  }

  private addNewRunners(spot: Spot, tests: readonly number[]): void {
    if (tests.some((test) => !this.runners.has(test))) this.addSpot(spot, tests);
  }

  private addSpot(spot: Spot, tests: Iterable<number>): void {
    this.spots.push(spot);
    for (const test of tests) this.runners.add(test);
  }

  private testsAt({ path, lines }: Spot): Set<number> {
    return this.traces.testsRunning(path, lines);
  }

  private sitesOf(name: StateName): Site[] {
    const key = name.join();
    if (!this.sites.has(key)) this.sites.set(key, sitesUsing(this.traces, name));
    return this.sites.get(key)!;
  }

  /** The functions that `path::name` may stand for. */
  private functionsCalled(reader: string): Spot[] {
    const [path = '', name] = reader.split('::');
    const source = this.traces.source(path);
    return source ? functionsOf(source).functions.filter(({ shortName }) => shortName === name) : [];
  }
}

function firstOf<T>(items: readonly T[], find: (item: T) => string | undefined): string | undefined {
  for (const item of items) {
    const found = find(item);
    if (found !== undefined) return found;
  }
  return undefined;
}
