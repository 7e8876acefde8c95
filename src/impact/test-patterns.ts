import { posix } from 'node:path';
import { splitTestId } from '../attribution/test-ids.ts';
import type { Table } from '../python/config-meaning.ts';
import { isConftest } from './recorded/suite.ts';

/** pytest's options for the files under `folder`, which is empty or ends in a slash. */
export interface Options {
  readonly folder: string;
  readonly options: Table;
}

const NOTEBOOK_OPTION = /^--(nbval(-lax)?|nbmake|nb-test-files)$/;
const DOCTEST_FILE = /\.(txt|rst|md)$/;

/** Tells which files pytest would take tests from, though none of theirs has been recorded. */
export class TestPatterns {
  readonly #rules: Rule[];
  /** The folders and extensions of the recorded tests that plugins made from other files than Python. */
  readonly #pluginFiles: ReadonlySet<string>;

  constructor(configurations: readonly Options[], args: readonly string[], tests: readonly string[]) {
    const all = configurations.length > 0 ? configurations : [{ folder: '', options: {} }];
    this.#rules = all.map((each) => ruleOf(each, args));
    const paths = [...new Set(tests.map((id) => splitTestId(id).path))];
    this.#pluginFiles = new Set(
      paths.filter((path) => !path.endsWith('.py') && !DOCTEST_FILE.test(path)).map(kindOf),
    );
  }

  /** Whether `python_files` names a module. Where it names all modules, the text must define a test. */
  isTestModule(path: string, text: string): boolean {
    return (
      !isConftest(path) &&
      this.#rulesFor(path).some(({ modules, definesTest }) =>
        modules.some(
          (pattern) => pattern.test(path) && (!pattern.test(anyNameBeside(path)) || definesTest.test(text)),
        ),
      )
    );
  }

  /** For files that are not Python: doctests in text, notebooks, and whatever a plugin collects. */
  isOtherTestFile(path: string): boolean {
    return this.#isNamedByOption(path) || (this.#pluginFiles.size > 0 && this.#pluginFiles.has(kindOf(path)));
  }

  /** What pytest must be given to find the tests in such a file, if it may hold any. */
  placeOf(path: string, readText: () => string | undefined): string | undefined {
    if (!this.isOtherTestFile(path)) return undefined;
    // Only the plugin knows whether it collects the file, and pytest refuses a file that nothing collects.
    if (!this.#isNamedByOption(path)) return `${posix.dirname(path)}/`;
    // `test-requirements.txt` matches the default pattern for doctests.
    return !DOCTEST_FILE.test(path) || readText()?.includes('>>>') ? path : undefined;
  }

  #isNamedByOption(path: string): boolean {
    return this.#rulesFor(path).some(({ others }) => others.some((pattern) => pattern.test(path)));
  }

  #rulesFor(path: string): Rule[] {
    return this.#rules.filter(({ places }) => places.test(path));
  }
}

interface Rule {
  readonly places: RegExp;
  readonly modules: readonly RegExp[];
  readonly others: readonly RegExp[];
  readonly definesTest: RegExp;
}

function ruleOf({ folder, options }: Options, args: readonly string[]): Rule {
  const words = [...wordsOf(options['addopts']), ...args];
  const option = (name: string, fallback: string[]): string[] => {
    const override = words
      .map((word) => word.replace(/^(-o|--override-ini=)/, ''))
      .findLast((word) => word.startsWith(`${name}=`));
    const given = wordsOf(override?.slice(name.length + 1) ?? options[name]);
    return given.length > 0 ? given : fallback;
  };
  const doctests = words.flatMap((word, i) =>
    words[i - 1] === '--doctest-glob' ? word : (/^--doctest-glob=(.+)/.exec(word)?.[1] ?? []),
  );
  const notebooks = words.some((word) => NOTEBOOK_OPTION.test(word)) ? ['*.ipynb'] : [];
  const places = option('testpaths', ['.']).map((place) =>
    posix.join(folder, place, '/').replace(/^\.\//, ''),
  );
  const names = [...option('python_functions', ['test']), ...option('python_classes', ['Test'])];
  const fileNamed = (pattern: string) => new RegExp(`(^|/)${globSource(pattern)}$`);
  return {
    places: new RegExp(`^(${places.map((place) => globSource(place).replace(/\/$/, '(/|$)')).join('|')})`),
    modules: option('python_files', []).map(fileNamed),
    others: [...(doctests.length > 0 ? doctests : ['test*.txt']), ...notebooks].map(fileNamed),
    definesTest: new RegExp(`\\b(def|class) +(${names.map(globSource).join('|')})|TestCase\\b`),
  };
}

/** A file's folder and extension, and whether it is named as a test: plugins often leave other names alone. */
const kindOf = (path: string): string =>
  `${posix.dirname(path)}/${/^test/.test(posix.basename(path)) ? 'test' : ''}*${posix.extname(path)}`;
const anyNameBeside = (path: string): string => posix.join(posix.dirname(path), '~.py');

/** A TOML list, or a string that is split as a shell would. */
function wordsOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.map(String);
  const words = typeof value === 'string' ? value.match(/(?:"[^"]*"|'[^']*'|\S)+/g) : [];
  return (words ?? []).map((word) => word.replace(/["']/g, ''));
}

/** A set of characters, such as `[a-z]`, is taken as any one character. */
function globSource(pattern: string): string {
  const star = pattern.includes('/') ? '.*' : '[^/]*';
  return pattern.replace(/\*+\/?(?<=\*\*\/)|\*+|\[[^\]]+\]|[^\w/]/g, (piece) => {
    if (piece.startsWith('*')) return star;
    return piece === '?' || piece.length > 1 ? '[^/]' : `\\${piece}`;
  });
}
