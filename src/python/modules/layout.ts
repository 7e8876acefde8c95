import { posix } from 'node:path';
import { grouped } from '../../grouped.ts';
import { dottedParts, ImportResolver } from './resolver.ts';

const TEST_FOLDER = /^(tests?|testing|unit_?tests)$/;
const ANCILLARY_FOLDER =
  /^(docs?|examples?|samples?|demos?|benchmarks?|bench|scripts?|tools?|build|dist|ci|\..+)$/;
const ANCILLARY_ANYWHERE = /(^|\/)(migrations|_?vendor(ed)?|third_party|site-packages)\/|_pb2(_grpc)?\.py$/;
const ANCILLARY_FILE = /^(setup|noxfile|fabfile|tasks|manage|versioneer|pavement)\.py$/;

const foldersOf = (path: string): string[] => path.split('/').slice(0, -1);
const stemOf = (path: string): string => posix.basename(path, '.py');

/** Where a repository keeps its modules and tests, judged from its paths alone. */
export class Layout extends ImportResolver {
  /** Files that pytest collects by default. */
  readonly tests: readonly string[];
  readonly #testsBySubject: ReadonlyMap<string, string[]>;

  constructor(paths: readonly string[]) {
    super(paths);
    this.tests = paths.filter((path) => path.endsWith('.py') && /^test_|_test$/.test(stemOf(path)));
    this.#testsBySubject = grouped(this.tests, (path) => [stemOf(path).replace(/^test_+|_test$/, '')]);
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** `test` includes fixtures and test helpers. `ancillary` is documentation, tooling, and generated or vendored code. */
  roleOf(path: string): 'test' | 'ancillary' | 'source' {
    const folders = foldersOf(path);
    // A `testing` folder inside a package is more often a part of its API.
    const inTests = folders.some((name, i) => TEST_FOLDER.test(name) && (name !== 'testing' || i === 0));
    if (inTests || /^(test_|(conftest|tests)$)|_test$/.test(stemOf(path))) return 'test';
    const packageAt = folders.findIndex(
      (name, i) => name === 'src' || this.isPackage(folders.slice(0, i + 1)),
    );
    const outer = packageAt < 0 ? folders : folders.slice(0, packageAt + 1);
    const ancillary =
      outer.some((name) => ANCILLARY_FOLDER.test(name)) ||
      ANCILLARY_ANYWHERE.test(path) ||
      (packageAt < 0 && ANCILLARY_FILE.test(posix.basename(path)));
    return ancillary ? 'ancillary' : 'source';
  }

  /** Test files named after this one, the closest first. */
  namesakes(path: string): string[] {
    const folders = new Set(foldersOf(path));
    const closeness = (test: string): number =>
      foldersOf(test).reduce(
        (sum, name) => sum + (folders.has(name) ? 2 : TEST_FOLDER.test(name) ? 0 : -1),
        0,
      );
    return (this.#testsBySubject.get(subjectOf(path)) ?? []).toSorted((a, b) => closeness(b) - closeness(a));
  }

  /** A path for a new test file for `target`, named and placed like those that there are. */
  placeFor(target: string): string {
    const folder = this.#testFolderFor(target);
    const beside = this.tests.filter((path) => posix.dirname(path) === folder);
    const suffixed = beside.filter((path) => !stemOf(path).startsWith('test_')).length > beside.length / 2;
    const subject = subjectOf(target).replace(/[^\p{L}\p{N}_]+/gu, '_');
    for (let n = 0; ; n++) {
      const stem = n === 0 ? subject : `${subject}_more${n > 1 ? `_${n}` : ''}`;
      const path = posix.join(folder, suffixed ? `${stem}_test.py` : `test_${stem}.py`);
      if (this.#isFree(path)) return path;
    }
  }

  /** Outside packages, pytest refuses two test files of one name, whatever their folders. */
  #isFree(path: string): boolean {
    const wanted = path.toLowerCase();
    const clashes = (other: string): boolean =>
      posix.basename(other) === posix.basename(path) &&
      !this.isPackage(foldersOf(other)) &&
      !this.isPackage(foldersOf(path));
    // The name is also taken if it exists in another letter case, or as a folder.
    const blocks = (other: string): boolean => `${other}/`.startsWith(`${wanted}/`);
    return ![...this.paths].some((other) => blocks(other.toLowerCase())) && !this.tests.some(clashes);
  }

  #testFolderFor(target: string): string {
    const folders = foldersOf(target);
    const byFolder = grouped(
      this.tests.filter((path) => !/(^|\/)(docs?|examples?|\..+?)\//.test(path)),
      (path) => [posix.dirname(path)],
    );
    const largest = (among: string[]): string | undefined =>
      among.toSorted((a, b) => byFolder.get(b)!.length - byFolder.get(a)!.length)[0];
    if (byFolder.has(posix.dirname(target)) && folders.length > 0) return posix.dirname(target);

    for (let depth = folders.length; depth >= 0; depth--) {
      const below = [...byFolder.keys()].filter((folder) => {
        const parts = folder.split('/');
        return (
          TEST_FOLDER.test(parts[depth] ?? '') &&
          folders.slice(0, depth).every((name, i) => parts[i] === name)
        );
      });
      if (below.length === 0) continue;
      const namesake = this.namesakes(target).map((path) => posix.dirname(path));
      const mirror = below.filter(
        (folder) => posix.basename(folder).replace(/^test_/, '') === folders.at(-1),
      );
      const general = below.filter((folder) => /(^|\/)(unit|tests?|testing|unit_?tests)$/.test(folder));
      return (
        largest(mirror) ??
        namesake.find((folder) => below.includes(folder)) ??
        largest(general) ??
        largest(below)!
      );
    }
    // A file, a link or a submodule of that name would be replaced by the folder.
    const fresh = ['tests', 'test'].find((name) => !this.has(name)) ?? '.';
    return largest([...byFolder.keys()]) ?? fresh;
  }
}

/** What a test file for this module is named after. */
function subjectOf(path: string): string {
  return (
    dottedParts(path)
      .at(-1)!
      .replace(/^_+|_+$/g, '') || 'init'
  );
}
