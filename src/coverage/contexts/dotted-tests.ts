import type { SourceTree } from '../../python/structure-types.ts';
import type { Inheritance, Located } from './inheritance.ts';
import { nameOf } from '../../paths.ts';
import type { TestFiles } from './test-files.ts';

const isTestFile = (path: string): boolean => /^(test.*|.*_test)\.py$/.test(nameOf(path));

/** Splits a dotted name into a file and a name within it, by convention: classes are capitalised. */
export function presumedSplit(dotted: readonly string[]): { file: string; name: string } {
  let split = dotted.length - 1;
  while (split > 1 && /^_*\p{Lu}/u.test(dotted[split - 1]!)) split--;
  return splitAt(dotted, split);
}

const splitAt = (dotted: readonly string[], split: number): { file: string; name: string } => ({
  file: `${dotted.slice(0, split).join('/')}.py`,
  name: dotted.slice(split).join('::'),
});

/** Turns the names that `dynamic_context = test_function` gives into node ids. */
export class DottedTests {
  /** Names that stand for several tests. */
  readonly shared = new Set<string>();
  private subclasses?: Map<string, Located[]>;

  constructor(
    private readonly sources: SourceTree,
    private readonly files: TestFiles,
    private readonly inheritance: Inheritance,
  ) {}

  /** The node ids for a dotted name; none for a function that is only named like a test, such as a fixture `test_client`. */
  idsOf(dotted: readonly string[]): string[] {
    const ids = this.resolve(dotted);
    if (ids.length > 1) this.shared.add(dotted.join('.'));
    return ids;
  }

  private resolve(dotted: readonly string[]): string[] {
    for (let split = dotted.length - 1; split > 0; split--) {
      const { file, name } = splitAt(dotted, split);
      const paths = this.files.find(file, (path) => !!this.inheritance.own(path, name));
      if (paths.length > 0) return paths.flatMap((path) => this.testsOf(path, name));
    }
    const { file, name } = presumedSplit(dotted);
    return [`${this.files.presume(file)}::${name}`];
  }

  private testsOf(path: string, name: string): string[] {
    const found = this.inheritance.own(path, name);
    const id = `${path}::${name}`;
    if (!found) return isTestFile(path) ? [id] : [];
    const { kind, decorators, line, lastLine } = found.definition;
    if (decorators.some((decorator) => /(^|\.)fixture$/.test(decorator))) return [];
    if (kind === 'method') {
      // coverage.py names a method after the class that defines it, which pytest may not collect at all.
      const method = name.slice(name.lastIndexOf('::'));
      const ids = this.collectedSubclassesOf(id.slice(0, -method.length))
        .map((heir) => `${heir.path}::${heir.definition.name}${method}`)
        .filter((test) => this.inheritance.locate(test)?.definition === found.definition);
      if (ids.length > 0) return ids;
    }
    if (/^test_|_test\.py$/.test(nameOf(path))) return [id];
    // The project may have its own `python_files`.
    const text = this.sources.read(path)!.text.split('\n');
    return /assert|raises/.test(text.slice(line, lastLine).join()) && nameOf(path) !== 'conftest.py'
      ? [id]
      : [];
  }

  /** The classes that pytest collects and that are, or derive from, this one. */
  private collectedSubclassesOf(base: string): Located[] {
    if (!this.subclasses) {
      this.subclasses = new Map();
      for (const path of this.sources.list().filter(isTestFile)) {
        for (const definition of this.sources.read(path)?.structure.definitions ?? []) {
          if (definition.kind !== 'class') continue;
          const lineage = this.inheritance.lineage({ path, definition });
          const collected =
            /(^|::)Test[^:]*$/.test(definition.name) ||
            lineage.some((ancestor) => ancestor.definition.bases.some((name) => name.endsWith('TestCase')));
          for (const ancestor of collected ? lineage : []) {
            const key = `${ancestor.path}::${ancestor.definition.name}`;
            if (!this.subclasses.get(key)?.push(lineage[0]!)) this.subclasses.set(key, [lineage[0]!]);
          }
        }
      }
    }
    return this.subclasses.get(base) ?? [];
  }
}
