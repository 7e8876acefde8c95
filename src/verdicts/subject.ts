import type { Attribution } from '../attribution/attribution.ts';
import type { FileAttribution, Reach } from '../attribution/file-attribution.ts';
import { within, type LineRange } from '../attribution/lines.ts';
import { testOf } from '../attribution/recording.ts';
import { getOrMake, grouped } from '../grouped.ts';
import type { Definition, SourceFile } from '../python/structure-types.ts';
import type { DependencyHashes } from './basis.ts';
import type { VerdictStore, Result } from './verdict-store.ts';
import { isRoutedBy, testsUsing, type DeclarationTests } from './declaration-tests.ts';
import { declarationsOf } from '../mutants/declarations.ts';
import { isQuick, isStub, mutantsOf, type Depth, type Mutant } from '../mutants/mutants.ts';

/** What verdicts are worked out from: the recording, the test results and the stored mutant results. */
export interface VerdictInputs {
  readonly attribution: Attribution;
  readonly hashes: DependencyHashes;
  readonly verdictStore: VerdictStore;
  /** The tests that may decide a mutant, by index in the recording: they pass, and are not known to be flaky. */
  readonly usable: ReadonlyMap<number, { readonly seconds: number }>;
  /** Those that fail or are flaky. */
  readonly failing: ReadonlySet<number>;
  /** Whether a test is usable, by its id. Of a test whose parameters have changed, it asks about any case. */
  isUsable(test: string): boolean;
  /** Set when only some tests are asked about: it keeps their results apart from the function's own. */
  readonly only?: string;
}

/** The tests that run a mutant's line, and whether it runs at import. Tests are indexes in the recording. */
export interface MutantCoverage extends Partial<DeclarationTests> {
  readonly tests: readonly number[];
  readonly usable: readonly number[];
  readonly atImport: boolean;
}

const parsed = new WeakMap<SourceFile, Map<string, Mutant[]>>();

/** A file's functions, and those of its classes and own statements that declare something to mutate. */
export function definitionsToVerify(source: SourceFile): Definition[] {
  const { mutants, statements } = declarationsOf(source);
  const { definitions } = source.structure;
  return [...definitions.filter(({ kind, name }) => kind !== 'class' || mutants.has(name)), ...statements];
}

/**
 * A function to verify: all definitions of one name in a file, less the functions inside them. A class, or a
 * variable of a module, is verified in the same way for what it declares.
 */
export class FunctionToVerify {
  readonly path: string;
  readonly line: number;
  readonly fingerprint: string;
  readonly ranges: readonly LineRange[];
  private readonly coverages = new Map<number, MutantCoverage>();
  private readonly declarationCoverages = new Map<number, MutantCoverage>();
  private readonly sums = new Map<MutantCoverage | 'all', string>();

  private constructor(
    readonly verdictInputs: VerdictInputs,
    readonly file: FileAttribution,
    readonly name: string,
    readonly definitions: readonly Definition[],
    /** The classes and variables of its file that are verified. */
    private readonly declarers: readonly FunctionToVerify[],
  ) {
    this.path = file.source.path;
    this.line = definitions.at(-1)!.line;
    this.fingerprint = definitions.map(({ fingerprint }) => fingerprint).join();
    const inner = file.source.structure.definitions.filter(
      (each) => each.kind !== 'class' && each.name.startsWith(`${name}::`) && each.bodyLine > each.line,
    );
    this.ranges = inner.reduce(
      (ranges, { bodyLine, lastLine }) =>
        ranges.flatMap(([first, last]): LineRange[] =>
          bodyLine > last || lastLine < first
            ? [[first, last]]
            : [
                [first, bodyLine - 1],
                [lastLine + 1, last],
              ],
        ),
      file.regions.get(name)?.ranges ??
        definitions.map(({ firstLine, lastLine }): LineRange => [firstLine, lastLine]),
    );
  }

  static allIn(verdictInputs: VerdictInputs, file: FileAttribution): FunctionToVerify[] {
    const byName = grouped(definitionsToVerify(file.source), ({ name }) => [name]);
    const declarers: FunctionToVerify[] = [];
    const all = [...byName].map(
      ([name, definitions]) => new FunctionToVerify(verdictInputs, file, name, definitions, declarers),
    );
    for (const subject of all) if (subject.onlyDeclares) declarers.push(subject);
    return all;
  }

  /** Whether it is a class or a variable, and so has no body to call. */
  get onlyDeclares(): boolean {
    return this.definitions.every(({ kind }) => kind === 'class');
  }

  /** Its class and its router, if they declare guards. */
  get guardedBy(): FunctionToVerify[] {
    return this.declarers.filter(
      (outer) =>
        (this.name.startsWith(`${outer.name}::`) ||
          this.definitions.some((each) => isRoutedBy(each, outer.name))) &&
        outer.mutants('quick').some(({ operator }) => operator === 'guard'),
    );
  }

  get reach(): Reach {
    if (this.onlyDeclares) {
      const { tests, atImport } = this.coverageOf(this.mutants('full')[0]!);
      return tests.length > 0 ? 'executed' : atImport ? 'import-only' : 'untested';
    }
    const region = { ...this.file.regions.get(this.name)!, ranges: this.ranges };
    return this.verdictInputs.attribution.reach({ file: this.file, region });
  }

  get isStub(): boolean {
    if (this.onlyDeclares || this.mutants('quick').length > 0) return false;
    return this.definitions.every((each) => isStub(this.file.source, each));
  }

  mutants(depth: Depth): readonly Mutant[] {
    const { source } = this.file;
    const known = getOrMake(parsed, source, () => new Map());
    return getOrMake(known, `${depth} ${this.name}`, () => [
      ...this.definitions.flatMap((each) => mutantsOf(source, each, depth)),
      ...(declarationsOf(source).mutants.get(this.name) ?? []).filter(
        (mutant) => depth === 'full' || isQuick(mutant),
      ),
    ]);
  }

  coverageOf({ operator, line, endLine, declaredAt }: Mutant): MutantCoverage {
    if (declaredAt !== undefined)
      return getOrMake(this.declarationCoverages, declaredAt, () => this.coverageOfDeclaration(declaredAt));
    const isBody = operator === 'body';
    const [start] = this.file.regionOfLines(line, line).ranges[0]!;
    const key = isBody ? -start : start;
    let coverageOf = this.coverages.get(key);
    if (coverageOf) return coverageOf;
    const own = this.ranges.map(([first, last]): LineRange => [
      Math.max(first, start),
      Math.min(last, endLine),
    ]);
    const ranges = isBody ? own.filter(([first, last]) => first <= last) : [[start, start] as const];
    const region = { ...this.file.regions.get(this.name)!, ranges };
    const found = new Set<number>();
    for (const footprint of this.file.footprints) {
      if (this.file.linesIn(footprint, region).length === 0) continue;
      for (const context of footprint.contexts) found.add(testOf(context));
    }
    const tests = [...found];
    // Defining `def f(): return 1` runs its only line, so we assume that it is also called at import.
    const mayHaveRun = tests.length > 0 && within(this.file.outside.lines, ranges).length > 0;
    const atImport = mayHaveRun || this.file.ranOutside(region);
    coverageOf = { tests, usable: tests.filter((test) => this.verdictInputs.usable.has(test)), atImport };
    this.coverages.set(key, coverageOf);
    return coverageOf;
  }

  private coverageOfDeclaration(line: number): MutantCoverage {
    const { attribution, usable, only } = this.verdictInputs;
    const { tests, refused, areAll } = testsUsing(attribution, this.file, this.name);
    const known = tests.filter((test) => usable.has(test));
    // A caller that a guard refuses runs no line of the function, so any of the given tests may be one.
    return {
      tests,
      refused,
      areAll,
      usable: only && !areAll && known.length > 0 ? [...usable.keys()] : known,
      atImport: tests.length > 0 || this.file.hasRun(line),
    };
  }

  /** Whether there is anything to run for a mutant. */
  isTriable(mutant: Mutant): boolean {
    const { usable, atImport } = this.coverageOf(mutant);
    return usable.length > 0 || (atImport && !this.verdictInputs.only && this.verdictInputs.usable.size > 0);
  }

  slotOf(mutant: Mutant): string {
    return this.verdictInputs.only ? `${mutant.id}@${this.verdictInputs.only}` : mutant.id;
  }

  /** The hash that keeps a result valid: of the test that caught the mutant, or else of all tests that ran it. */
  basisOf(mutant: Mutant, { killer, wide }: Pick<Result, 'killer' | 'wide'>): string | undefined {
    const { hashes, usable, only } = this.verdictInputs;
    if (killer && !wide && !only) return hashes.ofTest(this.fingerprint, killer);
    const key = wide ? 'all' : this.coverageOf(mutant);
    return getOrMake(this.sums, key, () =>
      hashes.of(this.fingerprint, key === 'all' ? usable.keys() : key.usable),
    );
  }

  /** Stored results, the newest first, whether or not they still hold. */
  history(mutant: Mutant): readonly Result[] {
    return this.verdictInputs.verdictStore.results(this.path, this.name, this.slotOf(mutant));
  }

  /** The stored result that still holds. */
  resultOf(mutant: Mutant): Result | undefined {
    return this.history(mutant).find(
      (result) =>
        !result.unsandboxed &&
        result.basis === this.basisOf(mutant, result) &&
        (result.killer === undefined || this.verdictInputs.isUsable(result.killer)),
    );
  }
}
