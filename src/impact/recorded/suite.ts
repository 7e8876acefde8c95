import { posix } from 'node:path';
import { isUnder, splitTestId, withoutParameters } from '../../attribution/test-ids.ts';

const TEST_FILE = /(?:^|\/)(?:test_[^/]*|[^/]*_test)\.py$/;

export const isConftest = (path: string): boolean => posix.basename(path) === 'conftest.py';

/** Whether an id is that of a docstring's or a text file's examples. */
function isDoctest(id: string): boolean {
  const [path = '', name = '', method] = withoutParameters(id).split('::');
  if (!path.endsWith('.py')) return true;
  if (TEST_FILE.test(path) && !name.includes('.')) return false;
  return method === undefined && (name.includes('.') || /(\w+)(?:\/__init__)?\.py$/.exec(path)?.[1] === name);
}

/** The recorded tests, by where they are. */
export class Suite {
  private readonly byFile = new Map<string, number[]>();
  private traits?: { doctests: number[]; hasOwnNames: boolean };

  /** `testFiles` are changed files that pytest's patterns name, whether or not they held tests before. */
  constructor(
    readonly ids: readonly string[],
    private readonly testFiles: ReadonlySet<string> = new Set(),
  ) {
    ids.forEach((id, test) => {
      const path = splitTestId(id).path;
      if (!this.byFile.get(path)?.push(test)) this.byFile.set(path, [test]);
    });
  }

  /** The tests at or under an id, a file or a folder. */
  within(prefix: string): readonly number[] {
    const inFile = this.byFile.get(splitTestId(prefix).path);
    if (prefix.includes('::')) return inFile?.filter((test) => isUnder(this.ids[test]!, prefix)) ?? [];
    return inFile ?? [...this.byFile].flatMap(([path, tests]) => (isUnder(path, prefix) ? tests : []));
  }

  hasTestsIn(path: string): boolean {
    return this.byFile.has(path);
  }

  /** Whether pytest looks for test functions in this file. */
  isTestModule(path: string): boolean {
    return (
      TEST_FILE.test(path) ||
      this.testFiles.has(path) ||
      (this.byFile.get(path)?.some((test) => !isDoctest(this.ids[test]!)) ?? false)
    );
  }

  doctests(): readonly number[] {
    return this.readTraits().doctests;
  }

  /** Whether the project calls its tests or their files something other than pytest's defaults. */
  hasOwnNames(): boolean {
    return this.readTraits().hasOwnNames;
  }

  private readTraits(): NonNullable<Suite['traits']> {
    if (this.traits) return this.traits;
    const doctests: number[] = [];
    let hasOwnNames = false;
    this.ids.forEach((id, test) => {
      if (!id.includes('::')) return;
      if (isDoctest(id)) doctests.push(test);
      else
        hasOwnNames ||=
          !TEST_FILE.test(splitTestId(id).path) || !/::(?:test\w*|runTest)$/.test(withoutParameters(id));
    });
    return (this.traits = { doctests, hasOwnNames });
  }
}
