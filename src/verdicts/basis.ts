import type { Attribution } from '../attribution/attribution.ts';
import type { FileAttribution } from '../attribution/file-attribution.ts';
import { hasRun, testOf } from '../attribution/recording.ts';
import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { getOrMake, grouped } from '../grouped.ts';
import { hashOf } from '../hash.ts';
import { ImportGraph } from '../python/modules/import-graph.ts';
import { codeOf, ownSyntax } from '../python/fingerprint.ts';
import { definedName, docstringOf, readOutline, type Statement } from '../python/outline.ts';

/** Hashes are kept as numbers and added up, so that the order of their parts does not matter. */
const MODULUS = 2 ** 52;
const numberOf = (text: string): number => parseInt(hashOf(text).slice(0, 13), 16);
const add = (a: number, b: number): number => (a + b) % MODULUS;

/** What one file adds to the tests that depend on it. */
interface Share {
  /** Its statements outside functions, and the functions that ran at import. */
  readonly imported: number;
  /** By test function: the functions that it runs. */
  readonly run: ReadonlyMap<number, number>;
}

const shares = new WeakMap<FileAttribution, Share>();

/**
 * Fingerprints of what tests depend on: the syntax of every function that they run, what was done at
 * import, the files that they read and the installed packages.
 * They hold no path of this machine, no line number and no time.
 * Parameter cases count as one test, because their ids can differ from run to run.
 */
export class DependencyHashes {
  private readonly families = new Map<string, number>();
  private readonly familyOf: readonly number[];
  private readonly digests: number[] = [];
  private common: number;

  constructor(attribution: Attribution, hashOfInput: (path: string) => string) {
    this.common = numberOf([...attribution.recording.environments].sort().join());
    this.familyOf = attribution.tests.map((test) => {
      const family = withoutParameters(test);
      return getOrMake(this.families, family, () => this.digests.push(numberOf(family)) - 1);
    });
    const credit = (family: number, digest: number): void =>
      void (this.digests[family] = add(this.digests[family]!, digest));

    const files = [...attribution.recording.files].flatMap(([path, recorded]) =>
      hasRun(recorded) ? (attribution.file(path) ?? []) : [],
    );
    const sources = new Map(files.map(({ source }) => [source.path, source]));
    const modules = new ImportGraph(sources.keys(), (path) => sources.get(path));
    const testModules = grouped(this.families.keys(), (id) => [splitTestId(id).path]);
    // A file that no import statement names, such as conftest.py or a settings module, may affect any test.
    const isHidden = (path: string): boolean =>
      /(^|\/)conftest\.py$/.test(path) || !(modules.isImported(path) || testModules.has(path));
    const hidden = new Set([...sources.keys()].filter(isHidden));
    for (const file of files) {
      const { imported, run } = getOrMake(shares, file, () => this.shareOf(file));
      for (const [family, digest] of run) credit(family, digest);
      const above = [...modules.dependents(file.source.path)];
      const tests = above.some((path) => hidden.has(path))
        ? []
        : above.flatMap((path) => testModules.get(path) ?? []).map((id) => this.families.get(id)!);
      if (tests.length === 0) this.common = add(this.common, imported);
      else for (const family of new Set([...tests, ...run.keys()])) credit(family, imported);
    }
    for (const [path, { outside, tests }] of attribution.recording.inputs) {
      const digest = numberOf(`${path} ${hashOfInput(path)}`);
      if (outside) this.common = add(this.common, digest);
      else
        for (const family of new Set([...tests].map((test) => this.familyOf[test]!))) credit(family, digest);
    }
  }

  /** One fingerprint for a function and some tests, given by their indexes in the recording. */
  of(fingerprint: string, tests: Iterable<number>): string {
    const families = new Set<number>();
    for (const test of tests) families.add(this.familyOf[test]!);
    return this.sum(fingerprint, families);
  }

  /** The same for one test, by its id. Undefined when it is gone. */
  ofTest(fingerprint: string, test: string): string | undefined {
    const family = this.families.get(withoutParameters(test));
    return family === undefined ? undefined : this.sum(fingerprint, [family]);
  }

  private sum(fingerprint: string, families: Iterable<number>): string {
    let total = this.common;
    for (const family of families) total = add(total, this.digests[family]!);
    return hashOf(`${fingerprint} ${total}`).slice(0, 12);
  }

  private shareOf(file: FileAttribution): Share {
    const { path, structure, text } = file.source;
    const functions = structure.definitions.filter(({ kind }) => kind !== 'class');
    const digests = functions.map(({ name, fingerprint }) => numberOf(`${path} ${name} ${fingerprint}`));
    const owners: number[] = [];
    functions.forEach(({ bodyLine, lastLine }, index) => {
      for (let line = bodyLine; line <= lastLine; line++) owners[line] = index;
    });
    const entered = (lines: Uint32Array): Set<number> => {
      const found = new Set<number>();
      for (const line of lines) if (owners[line] !== undefined) found.add(owners[line]);
      return found;
    };
    const total = (indexes: Iterable<number>): number =>
      [...indexes].reduce((sum, index) => add(sum, digests[index]!), 0);

    const byFamily = new Map<number, Set<number>>();
    for (const { lines, contexts } of file.footprints) {
      const indexes = entered(lines);
      for (const family of new Set(Array.from(contexts, (context) => this.familyOf[testOf(context)]!))) {
        const all = getOrMake(byFamily, family, () => new Set());
        for (const index of indexes) all.add(index);
      }
    }
    // Defining `def test_a(): ...` runs its one line too.
    const atImport = [...entered(file.outside.lines)].filter(
      (index) => !/(^|::)test[^:]*$/.test(functions[index]!.name),
    );
    return {
      imported: add(numberOf(`${path} ${syntaxOutsideFunctions(text)}`), total(atImport)),
      run: new Map([...byFamily].map(([family, indexes]) => [family, total(indexes)])),
    };
  }
}

/** The syntax that runs at import. It leaves out plain functions, which affect only the tests that call them. */
function syntaxOutsideFunctions(text: string): string {
  const parts: string[] = [];
  const visit = (block: readonly Statement[]): void => {
    for (const statement of block) {
      const { keyword, decorators, body, clauses } = statement;
      if (keyword === 'def' && (decorators.length === 0 || definedName(statement)?.startsWith('test')))
        continue;
      parts.push(...[...decorators, statement].map(ownSyntax), '{');
      if (keyword !== 'def') visit(keyword === 'class' ? codeOf(body) : body);
      parts.push('}');
      visit(clauses);
    }
  };
  const { body } = readOutline(text);
  // A module's doctests are in its docstring.
  visit(docstringOf(body)?.tokens.join().includes('>>>') ? body : codeOf(body));
  return parts.join('\n');
}
