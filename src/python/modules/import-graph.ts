import { getOrMake } from '../../grouped.ts';
import type { Import, SourceFile } from '../structure-types.ts';
import { perVersion } from '../per-version.ts';
import { importedName, ImportResolver } from './resolver.ts';

const LOADER = String.raw`\b(?:import_module|__import__|importorskip|run_module)\(\s*`;
/** An import whose target is computed. */
const COMPUTED_IMPORT = new RegExp(
  String.raw`^[^#\n]*(?:${LOADER}(?!\s|['"]\w[\w.]*['"]\s*[,)])|\b(?:exec_module|run_path|walk_packages)\()`,
  'm',
);
/** `patch("a.b.c")`, `import_module("a")` and `pytest_plugins = ["a"]` import by a string. */
const NAMED_IN_STRING = new RegExp(String.raw`['"](\w+(?:\.\w+)+)[:'"]|${LOADER}['"](\w+)['"]`, 'g');
const PLUGIN_LIST = /^pytest_plugins\b[^=]*=\s*(\[[^\]]*|\([^)]*|.*)/m;

const indirectImports = perVersion(({ text }) => ({
  isComputed: /import_|_module|run_path|walk_packages|importorskip/.test(text) && COMPUTED_IMPORT.test(text),
  names: [
    ...new Set([...text.matchAll(NAMED_IN_STRING)].map((match) => match[1] ?? match[2]!)),
    ...(PLUGIN_LIST.exec(text)?.[1]?.match(/[\w.]+/g) ?? []),
  ],
}));

/** Which of the workspace's files import which. Where a name fits several files, it counts for each. */
export class ImportGraph {
  private readonly resolver: ImportResolver;
  private importers?: Map<string, Set<string>>;
  /** Files that may import anything. */
  private readonly computed: string[] = [];
  private readonly closures = new Map<string, ReadonlySet<string>>();

  constructor(
    paths: Iterable<string>,
    private readonly read: (path: string) => SourceFile | undefined,
  ) {
    this.resolver = new ImportResolver(paths);
  }

  /** The files that an import's own name stands for: none for a name inside a module, or a foreign module. */
  filesNamed(from: string, { module, name }: Pick<Import, 'module' | 'name'>): readonly string[] {
    const whole = importedName(module, name);
    const files = this.resolver.resolve(whole, from);
    // A file that is run as a script finds its neighbours by their bare names, even inside a package.
    return files.length > 0 || whole.startsWith('.') ? files : this.resolver.resolve(`.${whole}`, from);
  }

  /** A file, and all that import it, directly or not. */
  dependents(path: string): ReadonlySet<string> {
    return getOrMake(this.closures, path, () => {
      const importers = (this.importers ??= this.link());
      const all = new Set([path, ...this.computed]);
      for (const file of all) for (const importer of importers.get(file) ?? []) all.add(importer);
      return all;
    });
  }

  isImported(path: string): boolean {
    return (this.importers ??= this.link()).has(path);
  }

  private link(): Map<string, Set<string>> {
    const importers = new Map<string, Set<string>>();
    for (const path of this.resolver.paths) {
      const file = this.read(path);
      const { isComputed, names } = file ? indirectImports(file) : { isComputed: false, names: [] };
      if (isComputed) this.computed.push(path);
      const imports = [...(file?.structure.imports ?? []), ...names.map((module) => ({ module, name: '' }))];
      const wanted = new Set<string>();
      for (const { module, name } of imports) {
        const whole = importedName(module, name);
        for (const { index } of `${whole}.`.matchAll(/(?<=\w)\./g)) wanted.add(whole.slice(0, index));
        wanted.add(module);
      }
      // A module's packages are imported before it.
      const packages = path.split('/').map((_, level) => '.'.repeat(level + 1));
      for (const module of [...wanted, ...packages]) {
        for (const target of this.filesNamed(path, { module })) {
          if (target !== path) importers.set(target, (importers.get(target) ?? new Set()).add(path));
        }
      }
    }
    return importers;
  }
}
