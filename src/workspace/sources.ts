import { templateFile } from '../attribution/application/template-file.ts';
import { hashOf } from '../hash.ts';
import { readCountable } from '../python/statements/countable.ts';
import { isParserLoaded } from '../python/parser.ts';
import { readStructure } from '../python/structure.ts';
import type { Countable, Exclusions, SourceFile, SourceTree, Structure } from '../python/structure-types.ts';
import { markReplaced } from '../python/outline-cache.ts';
import type { Store } from '../store/store.ts';
import { cachedStructure, keptText } from '../store/source-texts.ts';
import { plainText } from '../text.ts';
import type { ProjectFiles, SourceText } from './project-files.ts';

/** A hash of the code that parses Python, set by the build. A cache is valid only for the build that wrote it. */
declare const READER_BUILD: string | undefined;
export const BUILD = typeof READER_BUILD === 'string' ? READER_BUILD : 'source';

const OLD_VERSIONS_IN_MEMORY = 16;

/** The workspace's Python files as saved, with their structure, for which the parser must be loaded. */
export class Sources implements SourceTree {
  readonly #current = new Map<string, SourceFile>();
  readonly #templates = new Map<string, SourceFile>();
  readonly #versions = new Map<string, SourceFile>();

  constructor(
    private readonly files: ProjectFiles,
    private readonly store: Store,
    private readonly exclusionsOf: (path: string) => Exclusions,
  ) {}

  list(): readonly string[] {
    return this.files.pythonFiles();
  }

  read(path: string): SourceFile | undefined {
    const saved = /\.pyw?$/.test(path) ? this.files.text(path) : undefined;
    const known = this.#current.get(path);
    if (known?.hash === saved?.hash) return known;
    if (known) markReplaced(this.#remember(known).text);
    if (saved) this.#current.set(path, this.#file(path, saved, true));
    else this.#current.delete(path);
    return this.#current.get(path);
  }

  version(path: string, hash: string): SourceFile | undefined {
    const known = this.#versions.get(`${hash} ${path}`) ?? this.read(path);
    if (known?.hash === hash) return known;
    const text = keptText(this.store, hash);
    return text === undefined ? undefined : this.#remember(this.#file(path, { text, hash }, true));
  }

  template(path: string, hash?: string): SourceFile | undefined {
    const saved = /\.pyw?$/.test(path) ? undefined : this.files.text(path);
    if (hash !== undefined && hash !== saved?.hash) {
      const text = keptText(this.store, hash);
      return text === undefined ? undefined : templateFile(path, text, hash);
    }
    if (saved && this.#templates.get(path)?.hash !== saved.hash)
      this.#templates.set(path, templateFile(path, saved.text, saved.hash));
    return saved && this.#templates.get(path);
  }

  /** Treats any text as a version of that file, such as an editor's buffer or a text from git. It is not stored. */
  parse(path: string, text: string): SourceFile {
    const plain = plainText(text);
    const saved = this.read(path);
    return saved?.text === plain ? saved : this.#file(path, { text: plain, hash: hashOf(plain) }, false);
  }

  #remember(file: SourceFile): SourceFile {
    this.#versions.set(`${file.hash} ${file.path}`, file);
    if (this.#versions.size > OLD_VERSIONS_IN_MEMORY)
      this.#versions.delete(this.#versions.keys().next().value!);
    return file;
  }

  #file(path: string, { text, hash }: SourceText, cache: boolean): SourceFile {
    const load = <T extends Countable>(read: (text: string, exclusions: Exclusions) => T, kind = ''): T => {
      const exclusions = this.exclusionsOf(path);
      const parse = () => read(text, exclusions);
      const variant = `${BUILD}-${hashOf(JSON.stringify(exclusions)).slice(0, 8)}${kind}`;
      return cache ? cachedStructure(this.store, hash, variant, parse) : parse();
    };
    let whole: Structure | undefined;
    let countable: Countable | undefined;
    return {
      path,
      text,
      hash,
      get structure() {
        return (whole ??= load(readStructure));
      },
      get countable() {
        // Once tree-sitter is loaded, the rest is likely to be wanted too, and one reading gives both.
        return (countable ??= isParserLoaded() ? this.structure : load(readCountable, '-countable'));
      },
    };
  }
}
