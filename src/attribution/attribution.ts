import type { SourceFile, SourceTree } from '../python/structure-types.ts';
import { FileAttribution, type Reach, type Region } from './file-attribution.ts';
import { eachContext, NO_LINES, roleOf, ROLES, testOf } from './recording.ts';
import type { ContextVisitor, Footprint, Recording, Role } from './recording.ts';
import { testFilesOf } from './test-files.ts';
import { splitTestId } from './test-ids.ts';

export interface CoveringTest {
  readonly id: string;
  /** How many of the element's lines it runs. */
  readonly lines: number;
  readonly roles: readonly Role[];
}

export interface Place {
  readonly file: FileAttribution;
  readonly region: Region;
}

/** Where the coverage data came from, and how far it can be trusted. */
export interface Provenance {
  /** Coverage files' paths, and `.whotests` for our own runs. */
  readonly origins: readonly string[];
  /** Warnings that concern all of the data. */
  readonly warnings: readonly string[];
  /** Files that were recorded from a text which could not be recovered, so that their lines may be off. */
  readonly unverified: ReadonlySet<string>;
  /** Whether a file is among those to measure. */
  readonly isChosen: (path: string) => boolean;
  /** Whether a chosen file counts towards the percentage. */
  readonly isReported: (path: string) => boolean;
  /** Set when the tests never ran the workspace's own code. Every coverage threshold then fails. */
  readonly unentered?: string;
  /** Decimal places of a percentage, as `coverage report` is configured. */
  readonly precision: number;
}

/** For a recording that is taken as it is, with no coverage configuration. */
const NO_PROVENANCE: Provenance = {
  origins: [],
  warnings: [],
  unverified: new Set(),
  isChosen: () => true,
  isReported: () => true,
  precision: 0,
};

/** Says which tests run some code, and which code a test runs, on today's line numbers. Files are prepared lazily. */
export class Attribution {
  readonly #files = new Map<string, FileAttribution>();
  #isTestFile: ((path: string) => boolean) | undefined;
  #numbers: Map<string, number> | undefined;
  #sizes: Uint32Array | undefined;
  #paths: string[][] | undefined;

  constructor(
    readonly recording: Recording,
    readonly sources: SourceTree,
    readonly provenance = NO_PROVENANCE,
  ) {}

  get tests(): readonly string[] {
    return this.recording.tests;
  }

  /** The recorded files, sorted. For one that has been deleted since, `file` gives undefined. */
  paths(): string[] {
    return [...this.recording.files.keys()].sort();
  }

  /** The templates whose lines are recorded, sorted. */
  templatePaths(): string[] {
    return [...(this.recording.application?.templates.keys() ?? [])]
      .filter((path) => this.isRecorded(path))
      .sort();
  }

  /** Whether the recording knows which lines of a Python file or template ran. */
  isRecorded(path: string): boolean {
    const { files, application, inputs } = this.recording;
    const template = application?.templates.get(path);
    if (!template) return files.has(path);
    // Without a syntax it was read by something that is not observed, if at all.
    return template.syntax
      ? template.syntax !== 'other' || template.reported !== undefined
      : !inputs.has(path);
  }

  isTestFile(path: string): boolean {
    return (this.#isTestFile ??= testFilesOf(this.recording, this.sources))(path);
  }

  /** Whether a file is included in change coverage and verification, even if coverage.py would not find it. */
  isChosen(path: string): boolean {
    return this.provenance.isChosen(path);
  }

  counts(path: string): boolean {
    return this.isChosen(path) && this.provenance.isReported(path);
  }

  /** The file as saved. Undefined when it was not recorded, or is gone. */
  file(path: string): FileAttribution | undefined {
    if (!this.isRecorded(path)) return undefined;
    const source = this.recording.files.has(path) ? this.sources.read(path) : this.sources.template?.(path);
    if (!source) return undefined;
    if (this.#files.get(path)?.source !== source) this.#files.set(path, this.on(source));
    return this.#files.get(path);
  }

  /** Maps the recording onto any version of a file, such as an editor's buffer. An unrecorded file has no lines run. */
  on(source: SourceFile): FileAttribution {
    const known = this.#files.get(source.path);
    if (known?.source === source) return known;
    const { files, application } = this.recording;
    const recorded = (source.isTemplate ? application?.templates : files)?.get(source.path) ?? {
      outside: { lines: NO_LINES },
      footprints: [],
    };
    const changed = recorded.source !== undefined && recorded.source !== source.hash;
    const versionOf = (hash: string) =>
      source.isTemplate
        ? this.sources.template?.(source.path, hash)
        : this.sources.version(source.path, hash);
    const before = changed ? versionOf(recorded.source) : source;
    return new FileAttribution(source, recorded, before ?? source);
  }

  /** The file's lines cannot be trusted: it differs from the recorded text in a way that is not known. */
  isUnverified({ source, recorded, changed }: FileAttribution): boolean {
    const textLost = !changed && recorded.source !== undefined && recorded.source !== source.hash;
    return textLost || this.provenance.unverified.has(source.path);
  }

  reach({ file, region }: Place, tests = file.testsIn(region).size): Reach {
    if (tests > 0) return 'executed';
    if (!file.ranOutside(region)) return 'untested';
    return this.tests.length > 0 ? 'import-only' : 'executed';
  }

  testsCovering(path: string, first: number, last: number): CoveringTest[] {
    const file = this.file(path);
    return file ? this.testsIn([{ file, region: file.regionOfLines(first, last) }]) : [];
  }

  /**
   * The tests that run these places, the most specific first: tests that run the code directly before those whose
   * fixtures do, then tests named after `subject`, then tests that spend most of their lines here.
   */
  testsIn(places: readonly Place[], subject = ''): CoveringTest[] {
    const found = new Map<number, { lines: number; roles: number }>();
    for (const { file, region } of places) {
      const here = new Map<number, readonly number[]>();
      for (const footprint of file.footprints) {
        const lines = file.linesIn(footprint, region);
        if (lines.length === 0) continue;
        for (const context of footprint.contexts) {
          const test = testOf(context);
          const earlier = here.get(test);
          const all = earlier ? [...new Set([...earlier, ...lines])] : lines;
          const entry = found.get(test) ?? { lines: 0, roles: 0 };
          entry.lines += all.length - (earlier?.length ?? 0);
          entry.roles |= 1 << ROLES.indexOf(roleOf(context));
          here.set(test, all);
          found.set(test, entry);
        }
      }
    }
    const sizes = (this.#sizes ??= this.#sizesOfTests());
    const word = letters(subject);
    const ranked = [...found].map(([test, { lines, roles: bits }]) => {
      const id = this.tests[test]!;
      const roles = ROLES.filter((_, bit) => bits & (1 << bit));
      const distance = roles.includes('run') ? 0 : roles[0] === 'indirect' ? 2 : 1;
      const named = word.length > 2 && letters(splitTestId(id).name).includes(word);
      const score = -4 * distance + (named ? 2 : 0) + lines / Math.max(lines, sizes[test]!);
      return { test: { id, lines, roles }, score };
    });
    ranked.sort(
      (a, b) => b.score - a.score || b.test.lines - a.test.lines || (a.test.id < b.test.id ? -1 : 1),
    );
    return ranked.map(({ test }) => test);
  }

  /** The tests' footprints in each file that they enter, in order of path. */
  footprintsOf(testIds: Iterable<string>): Map<FileAttribution, FileAttribution['footprints']> {
    const numbers = (this.#numbers ??= new Map(this.tests.map((id, index) => [id, index])));
    const chosen = new Set([...testIds].flatMap((id) => numbers.get(id) ?? []));
    const paths = (this.#paths ??= this.#pathsOfTests());
    const files = [...new Set([...chosen].flatMap((test) => paths[test]!))].sort();
    return new Map(
      files
        .flatMap((path) => this.file(path) ?? [])
        .map((file) => [
          file,
          file.footprints.filter(({ contexts }) => contexts.some((c) => chosen.has(testOf(c)))),
        ]),
    );
  }

  /** The lines that the tests render of each template that they use, in order of path. */
  templateLinesOf(testIds: Iterable<string>): Map<FileAttribution, number[]> {
    const ids = new Set(testIds);
    const isChosen = (context: number): boolean => ids.has(this.tests[testOf(context)]!);
    const isEntered = ({ contexts }: Footprint): boolean => contexts.some(isChosen);
    const { templates } = this.recording.application ?? {};
    const files = this.templatePaths()
      .filter((path) => templates?.get(path)?.footprints.some(isEntered))
      .flatMap((path) => this.file(path) ?? []);
    return new Map(files.map((file) => [file, [...file.testCounts(isChosen).keys()]]));
  }

  /** For each test, how many lines of the code under test it runs. */
  #sizesOfTests(): Uint32Array {
    const sizes = new Uint32Array(this.tests.length);
    const add: ContextVisitor = (context, lines) => (sizes[testOf(context)]! += lines);
    for (const [path, file] of this.recording.files) if (!this.isTestFile(path)) eachContext(file, add);
    return sizes;
  }

  /** For each test, the files that it enters. */
  #pathsOfTests(): string[][] {
    const paths = this.tests.map((): string[] => []);
    for (const [path, file] of this.recording.files) {
      eachContext(file, (context) => {
        const own = paths[testOf(context)]!;
        if (own[own.length - 1] !== path) own.push(path);
      });
    }
    return paths;
  }
}

function letters(name: string): string {
  return name.toLowerCase().replaceAll('_', '');
}
