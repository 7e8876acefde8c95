import { grouped } from '../grouped.ts';

/** A node id in parts. A parameter id may hold anything, so it is cut off before the rest is split. */
export interface TestId {
  readonly path: string;
  /** `TestCart::test_total` */
  readonly name: string;
  /** With its brackets; empty when there are none. */
  readonly parameters: string;
}

export function splitTestId(id: string): TestId {
  const pathEnd = id.indexOf('::');
  if (pathEnd < 0) return { path: id, name: '', parameters: '' };
  const bracket = id.indexOf('[', pathEnd);
  const nameEnd = bracket < 0 ? id.length : bracket;
  return { path: id.slice(0, pathEnd), name: id.slice(pathEnd + 2, nameEnd), parameters: id.slice(nameEnd) };
}

export function withoutParameters(id: string): string {
  return id.slice(0, id.length - splitTestId(id).parameters.length);
}

/** Whether `prefix` names the test itself, or its function, class, file or folder. `./` is the workspace. */
export function isUnder(id: string, prefix: string): boolean {
  if (!id.startsWith(prefix)) return prefix === './';
  if (prefix === '' || id.length === prefix.length || prefix.endsWith('/')) return true;
  const next = id[prefix.length];
  if (prefix.includes('::'))
    return !prefix.includes('[', prefix.indexOf('::')) && (next === '[' || next === ':');
  return next === '/' || next === ':';
}

/** Parameter cases by test function, in order of first appearance. */
export function byTestFunction<T extends { readonly id: string }>(tests: readonly T[]): Map<string, T[]> {
  return grouped(tests, ({ id }) => [withoutParameters(id)]);
}

const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$/;
const TEST_FOLDER = /^(.*?\/)?tests?\//;

/**
 * Tells tests and their support from the code under test. A module with doctests is code under test.
 * `isMisnamedSource` is asked about the files that are named like tests and hold none of `tests`.
 */
export function testFileMatcher(
  paths: Iterable<string>,
  tests: readonly string[],
  isMisnamedSource: (path: string) => boolean = () => false,
): (path: string) => boolean {
  const holders = new Set<string>();
  /** The last file found to hold tests. A file's tests are mostly consecutive, so the rest can be skipped. */
  let settled: string | undefined;
  for (const id of tests) {
    if (settled !== undefined && id.startsWith(settled)) continue;
    const { path, name } = splitTestId(id);
    // A doctest is named after its module. Other tests may have any name that a plugin gives them.
    const isDoctest = name.replace(/\[.*/s, '').includes('.') || path.endsWith(`${name}.py`);
    const isNamedAsTest = /^test/i.test(name) || (name !== '' && TEST_FILE.test(path));
    if (name.includes('::') || (isNamedAsTest && !isDoctest)) holders.add(path);
    settled = holders.has(path) ? `${path}::` : undefined;
  }
  const misnamed = new Set<string>();
  for (const path of paths) {
    if (TEST_FILE.test(path) && !holders.has(path)) (isMisnamedSource(path) ? misnamed : holders).add(path);
  }
  // A package may be called `test` and hold no tests.
  const folders = new Set([...holders].flatMap((path) => TEST_FOLDER.exec(path)?.[0] ?? []));
  return (path) =>
    holders.has(path) ||
    (TEST_FILE.test(path) && !misnamed.has(path)) ||
    folders.has(TEST_FOLDER.exec(path)?.[0] ?? '');
}
