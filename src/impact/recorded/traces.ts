import { lowerBound, type LineRange } from '../../attribution/lines.ts';
import { roleOf, testOf, type Footprint, type Recording } from '../../attribution/recording.ts';
import { perVersion } from '../../python/per-version.ts';
import type { SourceFile, SourceTree } from '../../python/structure-types.ts';
import { wordsIn } from '../syntax/bindings.ts';

function touches(lines: Uint32Array, [first, last]: LineRange): boolean {
  const next = lines[lowerBound(lines, first)];
  return next !== undefined && next <= last;
}

const wordsOf = perVersion(({ text }) => new Set(wordsIn(text)));

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

export const ALL_LINES: LineRange = [0, Infinity];

/** A recording with the source that it was made of. Tests are indexes into `recording.tests`. */
export class Traces {
  private readonly versions = new Map<string, SourceFile | undefined>();
  private executed?: SourceFile[];
  private byWord?: Map<string, SourceFile[]>;

  constructor(
    readonly recording: Recording,
    private readonly sources: SourceTree,
  ) {}

  /** A file as it was recorded. */
  source(path: string): SourceFile | undefined {
    if (!this.versions.has(path)) {
      const hash = this.recording.files.get(path)?.source;
      this.versions.set(path, hash ? this.sources.version(path, hash) : undefined);
    }
    return this.versions.get(path);
  }

  /** The files of which any line ran. */
  files(): readonly SourceFile[] {
    return (this.executed ??= [...this.recording.files.keys()].flatMap((path) =>
      this.ran(path, ALL_LINES) ? (this.source(path) ?? []) : [],
    ));
  }

  /** The files of which any line ran, and whose text holds a word. */
  filesWith(word: string): readonly SourceFile[] {
    if (!this.byWord) {
      this.byWord = new Map();
      for (const file of this.files()) for (const each of wordsOf(file)) append(this.byWord, each, file);
    }
    return this.byWord.get(word) ?? [];
  }

  testsRunning(path: string, range: LineRange): Set<number> {
    const tests = new Set<number>();
    for (const { lines, contexts } of this.footprintsIn(path)) {
      if (!touches(lines, range)) continue;
      for (const context of contexts) tests.add(testOf(context));
    }
    return tests;
  }

  /** Whether any of the lines ran at import or collection. */
  ranOutside(path: string, range: LineRange): boolean {
    const file = this.recording.files.get(path);
    return file !== undefined && touches(file.outside.lines, range);
  }

  /** Whether a shared fixture ran any of the lines. */
  ranInFixture(path: string, range: LineRange): boolean {
    return this.footprintsIn(path).some(
      ({ lines, contexts }) => touches(lines, range) && contexts.some((each) => roleOf(each) === 'indirect'),
    );
  }

  ran(path: string, range: LineRange): boolean {
    return this.ranOutside(path, range) || this.footprintsIn(path).some(({ lines }) => touches(lines, range));
  }

  footprintsIn(path: string): readonly Footprint[] {
    return this.recording.files.get(path)?.footprints ?? [];
  }
}

/** The footprints of any of `tests`. */
export function takenBy(footprints: readonly Footprint[], tests: ReadonlySet<number>): Footprint[] {
  return footprints.filter(({ contexts }) => {
    for (let i = 0; i < contexts.length; i++) if (tests.has(testOf(contexts[i]!))) return true;
    return false;
  });
}

/** Tells whether any of the footprints enters a range. */
export function linesRun(footprints: readonly Footprint[]): (range: LineRange) => boolean {
  const ran = new Uint8Array(
    footprints.reduce((last, { lines }) => Math.max(last, lines.at(-1) ?? 0), 0) + 1,
  );
  for (const { lines } of footprints) for (let i = 0; i < lines.length; i++) ran[lines[i]!] = 1;
  return ([first, last]) => {
    const next = ran.indexOf(1, first);
    return next >= 0 && next <= last;
  };
}
