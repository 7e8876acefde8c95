import { ImportResolver } from '../../python/modules/resolver.ts';
import type { Definition, SourceTree } from '../../python/structure-types.ts';

export interface Located {
  readonly path: string;
  readonly definition: Definition;
}

/** Follows base classes through a workspace's imports. It caches its answers, so make a new one after an edit. */
export class Inheritance {
  private readonly lineages = new Map<Definition, Located[]>();
  private readonly names = new Map<string, Map<string, Definition>>();
  private resolver?: ImportResolver;

  constructor(private readonly sources: SourceTree) {}

  /** Where the test or test class with this node id is written: for an inherited method, in a base class. */
  locate(id: string): Located | undefined {
    const [path = '', first, ...rest] = id.replace(/(::[^[]*)\[.*$/s, '$1').split('::');
    return first === undefined ? undefined : this.members(this.global(path, first, new Set()), rest);
  }

  /** A class and its bases in the workspace, in the order in which Python looks for a method. */
  lineage(start: Located): Located[] {
    const known = this.lineages.get(start.definition);
    if (known) return known;
    // Prevents endless recursion for a class whose base has its own name.
    this.lineages.set(start.definition, []);
    const bases = start.definition.bases.flatMap((base) => this.base(start, base) ?? []);
    const all = [start, ...bases.flatMap((base) => this.lineage(base))];
    // A shared base comes after all that derive from it.
    const lineage = all.filter(
      ({ definition }, i) => !all.slice(i + 1).some((later) => later.definition === definition),
    );
    this.lineages.set(start.definition, lineage);
    return lineage;
  }

  /** A definition in the file itself. Of two with one name, Python keeps the later. */
  own(path: string, name: string): Located | undefined {
    if (!this.names.has(path)) {
      const definitions = this.sources.read(path)?.structure.definitions ?? [];
      this.names.set(path, new Map(definitions.map((definition) => [definition.name, definition])));
    }
    const definition = this.names.get(path)!.get(name);
    return definition && { path, definition };
  }

  private members(owner: Located | undefined, names: readonly string[]): Located | undefined {
    return names.reduce(
      (found, name) =>
        found &&
        this.lineage(found)
          .map(({ path, definition }) => this.own(path, `${definition.name}::${name}`))
          .find(Boolean),
      owner,
    );
  }

  private base({ path, definition }: Located, dotted: string): Located | undefined {
    const [first = '', ...rest] = dotted.split('.');
    const sibling = this.own(path, definition.name.replace(/[^:]+$/, first)) ?? this.own(path, first);
    if (sibling && sibling.definition !== definition) return this.members(sibling, rest);
    return this.imported(path, dotted, new Set());
  }

  private global(path: string, name: string, seen: Set<string>): Located | undefined {
    if (seen.has(`${path}::${name}`)) return undefined;
    return this.own(path, name) ?? this.imported(path, name, seen.add(`${path}::${name}`));
  }

  private imported(path: string, dotted: string, seen: Set<string>): Located | undefined {
    for (const { module, name, alias } of this.sources.read(path)?.structure.imports.toReversed() ?? []) {
      const bound = alias ?? name ?? module;
      if (name !== '*' && !`${dotted}.`.startsWith(`${bound}.`)) continue;
      const rest = name === '*' ? `.${dotted}` : `.${name ?? ''}${dotted.slice(bound.length)}`;
      const dots = /^\.*/.exec(module)![0];
      const parts = `${module}${rest}`.split('.').filter(Boolean);
      for (let split = parts.length - 1; split >= 0; split--) {
        this.resolver ??= new ImportResolver(this.sources.list());
        const file = this.resolver.resolveNearest(dots + parts.slice(0, split).join('.'), path);
        const found = file && this.members(this.global(file, parts[split]!, seen), parts.slice(split + 1));
        if (found) return found;
      }
    }
    return undefined;
  }
}
