import type { LineRange } from '../../attribution/lines.ts';
import { definedName } from '../../python/outline.ts';
import {
  asAssignment,
  asMember,
  decoratorsOf,
  functionsOf,
  isSpecial,
  type ProjectFunction,
  type Step,
} from '../syntax/functions.ts';
import { linesRun, takenBy, type Traces } from '../recorded/traces.ts';

/** Lines that may behave differently than when they were recorded. */
export interface Spot {
  readonly path: string;
  readonly lines: LineRange;
}

/** Libraries that run a function's translation, and none of its lines. */
export const COMPILER = /jit|vectorize|cfunc|stencil/;

const isSubset = (a: ReadonlySet<number>, b: ReadonlySet<number>): boolean =>
  [...a].every((each) => b.has(each));
const overlaps = (a: LineRange, b: LineRange): boolean => a[0] <= b[1] && b[0] <= a[1];

/**
 * The functions that may call changed code. A recording holds lines and no calls, so a call is a statement that
 * names a function, where the tests that run the changed code ran both.
 */
export class Callers {
  /** The functions that those tests entered, and the wrapped ones that no test entered. */
  readonly functions: ProjectFunction[] = [];
  /** Wrapped functions that run without lines: all their statements count as run. */
  readonly unseen = new Set<ProjectFunction>();
  /** Each function and name that leads to changed code, with the changed function. */
  private readonly causes = new Map<ProjectFunction | string, string>();
  private readonly steps = new Map<ProjectFunction, readonly Step[]>();
  private readonly users = new Map<string, (ProjectFunction | string)[]>();
  private readonly isFromLibrary = new Map<string, boolean>();

  constructor(
    private readonly traces: Traces,
    tests: ReadonlySet<number>,
    spots: readonly Spot[],
  ) {
    const former = new Map(traces.recording.sharing?.formerLines);
    const spotsIn = new Map<string, Spot[]>();
    for (const spot of spots) if (!spotsIn.get(spot.path)?.push(spot)) spotsIn.set(spot.path, [spot]);
    for (const path of traces.recording.files.keys()) {
      const lines = Uint32Array.from(former.get(path) ?? []);
      const footprints = takenBy(traces.footprintsIn(path), tests);
      const isEntered = footprints.length + lines.length > 0 || spotsIn.has(path);
      const source = (isEntered || traces.ranOutside(path, [0, Infinity])) && traces.source(path);
      if (!source || !(isEntered || COMPILER.test(source.text))) continue;
      const ran = linesRun([...footprints, { lines, contexts: new Uint32Array() }]);
      const { functions, links } = functionsOf(source);
      for (const [name, from] of links) for (const each of from) this.addUser(each, name);
      const compiled = new Set(
        [
          ...links.map(([, from]) => from),
          ...functions.flatMap(({ steps }) => steps.map(({ names }) => names)),
        ]
          .filter((names) => names.some((name) => COMPILER.test(name)))
          .flat(),
      );
      for (const each of functions) {
        const isUnseen = compiled.has(each.shortName) || this.runsUnseen(each);
        if (!isUnseen && !ran(each.lines)) continue;
        if (isUnseen) this.unseen.add(each);
        this.add(each, isUnseen ? each.steps : each.steps.filter((step) => ran(step.lines)));
        const isChanged = ({ lines }: Spot): boolean =>
          overlaps(lines, each.lines) && (isUnseen || ran(lines));
        if (spotsIn.get(path)?.some(isChanged)) this.causes.set(each, `${path}::${each.name}`);
      }
    }
    this.findCallers();
  }

  /** The changed function that this function, or the code under this name, may call. */
  causeOf(start: ProjectFunction | string): string | undefined {
    return (
      this.causes.get(start) ?? (typeof start === 'string' ? this.causes.get(asMember(start)) : undefined)
    );
  }

  stepsOf(each: ProjectFunction): readonly Step[] {
    return this.steps.get(each) ?? [];
  }

  usersOf(name: string): ProjectFunction[] {
    return (this.users.get(name) ?? []).filter((user) => typeof user !== 'string');
  }

  /**
   * The changed function that a function's indirect calls may reach. Their target is a function that no
   * statement calls by name, and that runs only in tests that make the call.
   */
  indirectCauseOf(caller: ProjectFunction): string | undefined {
    for (const step of this.stepsOf(caller).filter(({ isIndirect }) => isIndirect)) {
      const makers = this.traces.testsRunning(caller.path, step.lines);
      for (const each of this.functions) {
        const cause = this.causes.get(each);
        if (!cause || each.shortName.startsWith('test') || each.parent?.keyword === 'def') continue;
        if (!isSpecial(each.shortName) && this.usersOf(each.shortName).length > 0) continue;
        const runners = this.traces.testsRunning(each.path, each.lines);
        if (isSubset(runners, makers)) return cause;
      }
    }
    return undefined;
  }

  /** The recorder sees what the project's own decorators keep, unless they hand the function to a compiler. */
  hasLibraryDecorator({ decorators }: ProjectFunction): boolean {
    return decorators.some((name) => {
      if (!this.isFromLibrary.has(name)) {
        const home = this.traces.files().find(({ text }) => text.includes(`def ${name}(`));
        this.isFromLibrary.set(name, !home || COMPILER.test(home.text));
      }
      return this.isFromLibrary.get(name);
    });
  }

  private runsUnseen(each: ProjectFunction): boolean {
    const { path, lines, decorators, parent } = each;
    const ofClass = parent?.keyword === 'class' ? decoratorsOf(parent) : [];
    if ([...decorators, ...ofClass].some((name) => COMPILER.test(name))) return true;
    return (
      parent?.keyword !== 'def' &&
      this.hasLibraryDecorator(each) &&
      this.traces.testsRunning(path, lines).size === 0
    );
  }

  private add(each: ProjectFunction, steps: readonly Step[]): void {
    this.functions.push(each);
    this.steps.set(each, steps);
    const names = new Set([
      ...each.decorators,
      ...each.decorators.map(asMember),
      ...steps.flatMap(({ names }) => names),
    ]);
    for (const name of names) this.addUser(name, each);
  }

  private addUser(name: string, user: ProjectFunction | string): void {
    if (!this.users.get(name)?.push(user)) this.users.set(name, [user]);
  }

  private findCallers(): void {
    // As in `getattr(self, "visit_" + kind)`.
    const prefixes = [...this.users.keys()].filter((name) => /[^_]_$/.test(name));
    for (const [reached, cause] of this.causes) {
      const next =
        typeof reached === 'string'
          ? (this.users.get(reached) ?? [])
          : [
              ...namesCalling(reached),
              ...namesAssigning(reached),
              ...prefixes.filter((prefix) => reached.shortName.startsWith(prefix)),
            ];
      for (const each of next) if (!this.causes.has(each)) this.causes.set(each, cause);
    }
  }
}

/** Naming a class calls its special methods, and an inner function is reached through the one around it. */
export function namesCalling({ shortName, parent }: ProjectFunction): string[] {
  if (parent?.keyword === 'def') return [definedName(parent)!];
  if (!parent) return [shortName];
  return isSpecial(shortName) ? [asMember(shortName), definedName(parent)!] : [asMember(shortName)];
}

/** Any decorator may make a method into a descriptor, as `@size.setter` does. */
const namesAssigning = ({ shortName, definition }: ProjectFunction): string[] =>
  definition.decorators.length > 0 ? [asAssignment(shortName)] : [];
