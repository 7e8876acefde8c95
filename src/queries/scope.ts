import type { Attribution } from '../attribution/attribution.ts';
import type { FileAttribution } from '../attribution/file-attribution.ts';
import { runsOf, sortedSet, within, type LineRange } from '../attribution/lines.ts';
import { testOf, type Recording } from '../attribution/recording.ts';
import { elementId } from '../attribution/source-elements.ts';
import { isUnder, splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { namesIn } from '../impact/syntax/bindings.ts';
import { editsBetween, nameOf } from '../impact/syntax/edits.ts';
import { sitesIn } from '../impact/syntax/mentions.ts';
import { functionAt } from '../impact/hints/nearest-test.ts';
import { definedName } from '../python/outline.ts';
import type { SourceTree } from '../python/structure-types.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { placesOf, resolveSource } from './elements.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface ScopeOptions {
  /** The attribution before the tests were edited. What their old versions ran is then not new. */
  readonly before?: Attribution | undefined;
  /** The source element that the tests are meant for. Without it, it is guessed from their names. */
  readonly target?: string | undefined;
}

export interface ScopePart {
  /** A function, or a module for its own level. */
  readonly id: string;
  readonly lines: number;
  readonly ranges: readonly LineRange[];
}

export interface ScopeTarget {
  readonly id: string;
  /** The test function that it was guessed for; absent when it was given. */
  readonly test?: string;
  /** How many of its statements there are, and how many the tests ran. */
  readonly statements: number;
  readonly covered: number;
}

/** What some tests add to a suite. Lines are statements of the code under test. */
export interface Scope {
  readonly tests: readonly string[];
  /** What nothing else runs, the largest part first. */
  readonly fresh: readonly ScopePart[];
  /** What was covered already. */
  readonly shared: readonly ScopePart[];
  /** Those that were not reached come first. */
  readonly targets: readonly ScopeTarget[];
  /** Other tests have not all been recorded, so some of `fresh` may not be new. */
  readonly partial: boolean;
}

/** What recorded tests, given by ids or prefixes, cover that others do not, and whether they reach their aim. */
export async function scopeOf(
  workspace: Workspace,
  testIds: readonly string[],
  options: ScopeOptions = {},
): Promise<Scope> {
  const attribution = await workspace.attribution();
  const exact = new Set(testIds);
  const prefixes = testIds.filter((id) => splitTestId(id).parameters === '');
  const tests = attribution.tests.filter(
    (id) => exact.has(id) || prefixes.some((prefix) => isUnder(id, prefix)),
  );
  const chosen = new Set(tests);
  const fresh: ScopePart[] = [];
  const shared: ScopePart[] = [];
  for (const [file, footprints] of attribution.footprintsOf(tests)) {
    if (attribution.isTestFile(file.source.path)) continue;
    const others = file.footprints.filter(({ contexts }) =>
      contexts.some((context) => !chosen.has(attribution.tests[testOf(context)]!)),
    );
    const known = new Set([...file.outside.lines, ...(options.before?.on(file.source).ran ?? [])]);
    for (const { lines } of others) for (const line of lines) known.add(line);
    const statements = new Set(Array.from(file.statements));
    const own = [...sortedSet(footprints.flatMap(({ lines }) => [...lines]))].filter((line) =>
      statements.has(line),
    );
    fresh.push(
      ...partsOf(
        file,
        own.filter((line) => !known.has(line)),
      ),
    );
    shared.push(
      ...partsOf(
        file,
        own.filter((line) => known.has(line)),
      ),
    );
  }
  const targets = options.target
    ? [await reachOf(workspace, attribution, options.target, tests)]
    : await guessedTargets(workspace, attribution, tests);
  const largest = (a: ScopePart, b: ScopePart): number => b.lines - a.lines;
  return {
    tests,
    fresh: fresh.sort(largest),
    shared: shared.sort(largest),
    targets: targets.sort((a, b) => Math.sign(a.covered) - Math.sign(b.covered)),
    partial: !attribution.recording.complete,
  };
}

function partsOf(file: FileAttribution, lines: readonly number[]): ScopePart[] {
  const byId = new Map<string, number[]>();
  for (const line of lines) {
    const owner = functionAt(file, line);
    const id = owner ? elementId(file.source.path, owner.name) : file.source.path;
    if (!byId.get(id)?.push(line)) byId.set(id, [line]);
  }
  return [...byId].map(([id, own]) => ({ id, lines: own.length, ranges: runsOf(own, file.statements) }));
}

async function reachOf(
  workspace: Workspace,
  attribution: Attribution,
  target: string,
  tests: readonly string[],
): Promise<ScopeTarget> {
  const element = await resolveSource(workspace, target);
  const footprints = attribution.footprintsOf(tests);
  let [statements, covered] = [0, 0];
  for (const { file, region } of placesOf(attribution, element)) {
    const ran = new Set(footprints.get(file)?.flatMap((footprint) => file.linesIn(footprint, region)));
    const all = within(file.statements, region.ranges);
    statements += all.length;
    covered += all.filter((line) => ran.has(line)).length;
  }
  return { id: element.id, statements, covered };
}

/** A test is meant for the function that both its name and its code mention, where just one fits. */
async function guessedTargets(
  workspace: Workspace,
  attribution: Attribution,
  tests: readonly string[],
): Promise<ScopeTarget[]> {
  const targets: ScopeTarget[] = [];
  for (const test of new Set(tests.map(withoutParameters))) {
    const { path, name } = splitTestId(test);
    const source = attribution.sources.read(path);
    if (!source) continue;
    const inside = sitesIn(source, () => true).filter(({ scope }) =>
      `${nameOf(scope)}::`.startsWith(`${name}::`),
    );
    const title = `_${name
      .replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')
      .replaceAll('::', '_')
      .toLowerCase()}_`;
    const words = [...new Set(inside.flatMap(({ statement }) => namesIn(statement.tokens)))]
      .filter((word) => title.includes(`_${word.replace(/^_+/, '')}_`))
      .sort((a, b) => b.length - a.length);
    const cases = tests.filter((id) => isUnder(id, test));
    for (const word of words) {
      const ids = functionsNamed(attribution, word);
      const reaches = await Promise.all(ids.map((id) => reachOf(workspace, attribution, id, cases)));
      const reached = reaches.filter(({ covered }) => covered > 0);
      const [only, second] = reached.length > 0 ? reached : reaches;
      if (only && !second && only.statements > 0) targets.push({ ...only, test });
      if (only) break;
    }
  }
  return targets;
}

function functionsNamed(attribution: Attribution, word: string): string[] {
  const ids = attribution.paths().flatMap((path) => {
    const source = attribution.isTestFile(path) ? undefined : attribution.sources.read(path);
    if (!source?.text.includes(`def ${word}`)) return [];
    const named = source.structure.definitions.filter(
      ({ name, kind }) => kind !== 'class' && `::${name}`.endsWith(`::${word}`),
    );
    return named.map(({ name }) => elementId(path, name));
  });
  return [...new Set(ids)];
}

/** Of the tests in `ids`, those that `before` does not hold, or whose function has been edited since. */
export function writtenSince(before: Recording, sources: SourceTree, ids: readonly string[]): string[] {
  const known = new Set(before.tests.map(withoutParameters));
  const edited = new Map<string, Set<string>>();
  const editedIn = (path: string): Set<string> => {
    const hash = before.files.get(path)?.source;
    const [old, now] = [hash ? sources.version(path, hash) : undefined, sources.read(path)];
    if (!old || !now || old.hash === now.hash) return new Set();
    const names = editsBetween(outlineOf(old).body, outlineOf(now).body).map((edit) => {
      if (edit.kind !== 'import-time') return edit.kind === 'body' ? nameOf(edit.scope) : '';
      return edit.after && definedName(edit.after) && !edit.moved ? nameOf([...edit.scope, edit.after]) : '';
    });
    return new Set(names);
  };
  return ids.filter((id) => {
    const { path, name } = splitTestId(id);
    if (!edited.has(path)) edited.set(path, editedIn(path));
    return name !== '' && (!known.has(withoutParameters(id)) || edited.get(path)!.has(name));
  });
}
