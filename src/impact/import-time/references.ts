import { isString } from '../../python/lines.ts';
import type { Statement } from '../../python/outline.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { isImport, localsOf, wordsIn } from '../syntax/bindings.ts';
import { lastNameOf, type ImportDifference } from './import-snapshot.ts';
import { evaluated, isInFunction, sitesWith, type Site } from '../syntax/mentions.ts';
import type { RecordedProject } from '../recorded/project.ts';
import { append } from '../recorded/traces.ts';

/** One place where a statement names something. */
export interface Reference extends Site {
  /** The name is in a string, which may be looked up later. */
  readonly isQuoted: boolean;
  /** The tokens of the statement, and the name's place among them. */
  readonly tokens: readonly string[];
  readonly at: number;
}

/** In `References.qualified`: a string that is just the name, and so may be looked up in any module. */
const ANY_MODULE = '';
const isFormatted = (token: string): boolean => /^r?[ft]/i.test(token);
export const contentOf = (token: string): string => token.replace(/^\w*['"]+|['"]+$/g, '');

/** Finds the statements of the recorded version that name a module's variable or an object's attribute. */
export class References {
  private readonly qualified = new Map<string, Map<string, Reference[]>>();
  private readonly modulesByWord = new Map<string, string[]>();
  /** For a module, the files that import it and the name that each gives it. */
  private readonly importers = new Map<string, { file: SourceFile; word: string }[]>();
  private readonly locals = new Map<Statement, ReadonlySet<string>>();

  constructor(
    private readonly project: RecordedProject,
    private readonly state: ImportDifference['before'],
  ) {
    const words = new Map<string, Set<string>>();
    const note = (word: string, path: string): unknown =>
      words.set(word, (words.get(word) ?? new Set()).add(path));
    const byName = new Map(Object.entries(state.modules).map(([path, name]) => [name, path]));
    for (const [name, path] of byName) note(name.split('.').at(-1)!, path);
    for (const [name, path] of Object.entries(state.aliases)) note(lastNameOf(name), path);
    for (const file of project.traces.files()) {
      for (const entry of file.structure.imports) {
        const word = entry.alias ?? entry.name ?? entry.module;
        const known = byName.get(entry.name ? `${entry.module}.${entry.name}` : entry.module);
        for (const path of known ? [known] : project.modules.filesNamed(file.path, entry)) {
          note(word, path);
          append(this.importers, path, { file, word });
        }
      }
    }
    for (const [word, paths] of words) this.modulesByWord.set(word, [...paths]);
  }

  /** Uses of a module's variable: in the module itself, as `module.name`, and by an import in a function. */
  toVariable(path: string, name: string): Reference[] {
    const file = this.project.traces.source(path);
    const own = file ? this.bare(file, name).filter((each) => !this.isLocal(each, name)) : [];
    return [...own, ...(this.qualifiedUses(name).get(path) ?? [])];
  }

  /** The uses, through a module, of all other names than the given ones. */
  toNamesBesides(path: string, known: ReadonlySet<string>): Reference[] {
    const names = new Set<string>();
    for (const word of this.wordsFor(path)) {
      const asked = new RegExp(
        String.raw`${word.replaceAll('.', '\\.')}\s*(?:\.|,\s*['"])\s*([\p{L}\p{N}_]+)`,
        'gu',
      );
      for (const { text } of this.project.traces.filesWith(word.split('.').at(-1)!))
        for (const [, name] of text.matchAll(asked)) names.add(name!);
    }
    for (const { structure } of this.project.traces.files())
      for (const { name } of structure.imports) if (name) names.add(name);
    return [...names].flatMap((name) => (known.has(name) ? [] : (this.qualifiedUses(name).get(path) ?? [])));
  }

  /** What the project calls a module. */
  wordsFor(path: string): string[] {
    return [...this.modulesByWord].flatMap(([word, paths]) => (paths.includes(path) ? word : []));
  }

  /** Strings that are just this name. */
  toQuoted(name: string): readonly Reference[] {
    return this.qualifiedUses(name).get(ANY_MODULE) ?? [];
  }

  /** Uses of an attribute of any object. */
  toAttribute(name: string): Reference[] {
    return this.toWord(name).filter(({ tokens, at }) => tokens[at] !== name || tokens[at - 1] === '.');
  }

  /** Uses of the name that a function's own import statement gives to a module. */
  toImportedLocally(path: string): Reference[] {
    return (this.importers.get(path) ?? []).flatMap(({ file, word }) =>
      `${file.path}::${word}` in this.state.aliases ? [] : this.bare(file, word),
    );
  }

  toWord(word: string): Reference[] {
    return this.project.traces.filesWith(word).flatMap((file) => this.within(file, word));
  }

  within(file: SourceFile, word: string): Reference[] {
    // A function evaluates the annotations of the functions that it defines.
    const withAnnotations = !file.structure.imports.some(
      ({ module, name }) => module === '__future__' && name === 'annotations',
    );
    return sitesWith(file, word).flatMap((site) => {
      const tokens = evaluated(site.statement, withAnnotations);
      return tokens.flatMap((token, at) => {
        if (token === word) return { ...site, tokens, at, isQuoted: false };
        const isInString = isString(token) && token.includes(word) && wordsIn(token).includes(word);
        return isInString ? { ...site, tokens, at, isQuoted: !isFormatted(token) } : [];
      });
    });
  }

  private bare(file: SourceFile, name: string): Reference[] {
    return this.within(file, name).filter(({ tokens, at, isQuoted, statement }) => {
      const isTarget = tokens[at] === name && tokens[at + 1] === '=';
      return !isQuoted && tokens[at - 1] !== '.' && !isTarget && !isImport(statement);
    });
  }

  private isLocal({ scope }: Site, name: string): boolean {
    return scope.some((definition) => {
      if (definition.keyword !== 'def') return false;
      if (!this.locals.has(definition)) this.locals.set(definition, localsOf(definition));
      return this.locals.get(definition)!.has(name);
    });
  }

  /** The uses of a name through a module, by that module's file. */
  private qualifiedUses(name: string): ReadonlyMap<string, readonly Reference[]> {
    let uses = this.qualified.get(name);
    if (!uses) {
      this.qualified.set(name, (uses = new Map<string, Reference[]>()));
      for (const use of this.toWord(name))
        for (const path of new Set(this.modulesOf(use, name))) append(uses, path, use);
    }
    return uses;
  }

  private modulesOf(use: Reference, name: string): readonly string[] {
    const { file, statement, tokens, at } = use;
    const called = (word = ''): readonly string[] => this.modulesByWord.get(word) ?? [];
    if (isImport(statement)) {
      // An import at the top level binds a name, whose value is compared.
      if (!isInFunction(use)) return [];
      const { module = '' } = file.structure.imports.find(({ line }) => line === statement.on.first) ?? {};
      const files = this.project.modules.filesNamed(file.path, { module });
      return files.length > 0 ? files : tokens.flatMap(called);
    }
    if (tokens[at] !== name) {
      if (contentOf(tokens[at]!) !== name) return wordsIn(tokens[at]!).flatMap(called);
      // As in `setattr(module, "name", 1)`, or in the module's own list of names.
      const own = use.scope.at(-1)?.keyword === 'class' ? [] : [file.path];
      return [ANY_MODULE, ...own, ...tokens.flatMap(called)];
    }
    if (tokens[at - 1] !== '.') return [];
    const receiver = tokens[at - 2]!;
    const exact = tokens[at - 3] === '.' ? undefined : this.state.aliases[`${file.path}::${receiver}`];
    return exact && !this.isLocal(use, receiver) ? [exact] : called(receiver);
  }
}
