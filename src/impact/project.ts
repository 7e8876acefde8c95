import type { Recording } from '../attribution/recording.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { Import, SourceFile, SourceTree } from '../python/structure-types.ts';
import { flatten } from '../python/align.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { boundBy } from './bindings.ts';
import type { Surroundings } from './effects.ts';
import { sitesIn } from './mentions.ts';
import { ImportGraph } from '../python/modules/import-graph.ts';
import { Suite } from './suite.ts';
import { Traces } from './traces.ts';

/** A class by its file and its name within it. */
export interface ClassName {
  readonly path: string;
  readonly name: string;
}

const lastPart = (name: string): string => name.split(/::|\./).at(-1)!;

/** The project as it was recorded. Each view of it is built on first use. */
export class RecordedProject implements Surroundings {
  readonly traces: Traces;
  readonly suite: Suite;
  private graph?: ImportGraph;
  private readonly classes = new Map<string, Statement[]>();

  /** `paths` are the Python files of today, which imports may name though the recording does not. */
  constructor(
    readonly recording: Recording,
    private readonly sources: SourceTree,
    private readonly paths: readonly string[],
    testFiles?: ReadonlySet<string>,
  ) {
    this.traces = new Traces(recording, sources);
    this.suite = new Suite(recording.tests, testFiles);
  }

  get modules(): ImportGraph {
    return (this.graph ??= new ImportGraph(
      [...this.recording.files.keys(), ...this.paths],
      (path) => this.traces.source(path) ?? this.sources.read(path),
    ));
  }

  classesNamed(name: string): readonly Statement[] {
    let found = this.classes.get(name);
    if (!found) {
      const isIt = (each: Statement): boolean => each.keyword === 'class' && definedName(each) === name;
      const holders = this.traces.files().filter(({ text }) => text.includes(`class ${name}`));
      found = holders.flatMap((file) => sitesIn(file, isIt).map(({ statement }) => statement));
      this.classes.set(name, found);
    }
    return found;
  }

  /** A class, and every class that names it or one of those as a base. */
  heirsOf(start: ClassName): ClassName[] {
    const heirs = new Map([[`${start.path}::${start.name}`, start]]);
    for (const heir of heirs.values()) {
      const name = lastPart(heir.name);
      for (const { path, structure } of this.traces.files().filter(({ text }) => text.includes(name))) {
        const aliases = structure.imports.flatMap((each) => (each.name === name ? (each.alias ?? []) : []));
        for (const definition of structure.definitions) {
          if (!definition.bases.some((base) => lastPart(base) === name || aliases.includes(base))) continue;
          heirs.set(`${path}::${definition.name}`, { path, name: definition.name });
        }
      }
    }
    return [...heirs.values()];
  }

  /** True when the recorded file already imported the module, and that module binds the name. */
  isProven({ path }: SourceFile, { module, name }: Import): boolean {
    const imports = this.traces.source(path)?.structure.imports ?? [];
    const earlier = imports.filter(
      (each) => each.module === module && this.traces.ranOutside(path, [each.line, each.line]),
    );
    if (earlier.some((each) => each.name === name)) return true;
    const [home, other] = this.modules.filesNamed(path, { module });
    const source = home !== undefined && other === undefined ? this.sources.read(home) : undefined;
    // In a cycle, the name may not be bound yet.
    if (!source || earlier.length === 0 || this.modules.dependents(path).has(source.path)) return false;
    return flatten(outlineOf(source).body).some(
      (each) => each.on.indent === 0 && boundBy(each).includes(name ?? ''),
    );
  }
}
