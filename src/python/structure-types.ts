/** What a percentage is counted from. Lines count from 1. */
export interface Countable {
  /** The first line of each statement, ascending, as coverage.py counts them: less docstrings and exclusions. */
  readonly statements: readonly number[];
  /** First lines of the statements that exclusion patterns remove. */
  readonly excluded: readonly number[];
  /** First and last line of each logical line that spans several. */
  readonly spans: readonly (readonly [first: number, last: number])[];
  /** The lines from which control can go to more than one place, ascending, as coverage.py counts them. */
  readonly branches: readonly Branch[];
}

/** What one Python file holds, as plain data that survives JSON. */
export interface Structure extends Countable {
  /** In source order, so a parent comes before its children. */
  readonly definitions: readonly Definition[];
  readonly imports: readonly Import[];
  readonly syntaxErrors: readonly SyntaxProblem[];
}

export interface Definition {
  readonly kind: 'class' | 'function' | 'method';
  /** The path within the file: `Cart::total`, `outer::inner`. Overloads and a property's accessors share one. */
  readonly name: string;
  /** The first decorator's line, or `line`. */
  readonly firstLine: number;
  /** The line of `def` or `class`. */
  readonly line: number;
  /** Where the body starts. It is the header's last line in `def f(): return 1`. */
  readonly bodyLine: number;
  readonly lastLine: number;
  readonly isAsync: boolean;
  /** Dotted names without arguments: `property`, `x.setter`, `typing.overload`. */
  readonly decorators: readonly string[];
  /** A class's bases, as dotted names. */
  readonly bases: readonly string[];
  /** A hash of its syntax, decorators and inner definitions included. Comments, layout and docstrings without doctests leave it alone. */
  readonly fingerprint: string;
}

export interface Branch {
  readonly line: number;
  /** Where control can go. A negative number leaves the definition that starts on that line. */
  readonly exits: readonly number[];
  /** An exit that leaves a `with` block is traced as a jump to the `with` line. */
  readonly detour?: readonly [withLine: number, exit: number];
  /** Marked `no branch`: its exits count as taken. */
  readonly excused?: true;
}

/** One name bound by an import: `from ..a import b as c` is module `..a`, name `b`, alias `c`. */
export interface Import {
  readonly module: string;
  readonly name?: string;
  readonly alias?: string;
  readonly line: number;
}

export interface SyntaxProblem {
  readonly line: number;
  /** Counts from 1. */
  readonly column: number;
  readonly message: string;
}

/** How the project's version of Python differs from 3.12 and 3.13. */
export interface Compiler {
  /** Python 3.14 or later, where a class's `name: type` is no statement. */
  readonly lazyAnnotations?: boolean;
  /** Python 3.11 or earlier, where some statements that cannot run are compiled all the same. */
  readonly keepsDeadCode?: boolean;
}

/** Regular expressions from coverage.py's configuration, in Python's syntax. Absent means its defaults. */
export interface Exclusions extends Compiler {
  readonly lines?: readonly string[];
  readonly also?: readonly string[];
  readonly partialBranches?: readonly string[];
  readonly partialAlso?: readonly string[];
}

/** One version of a Python file. It is parsed on first use. */
export interface SourceFile {
  readonly path: string;
  /** Decoded, without a BOM, with `\n` line ends. */
  readonly text: string;
  readonly hash: string;
  readonly structure: Structure;
  /** The part of `structure` that can be had without loading tree-sitter. */
  readonly countable: Countable;
  /** It is a template, and no Python. */
  readonly isTemplate?: true;
}

/** The workspace's Python files, by path relative to it. */
export interface SourceTree {
  list(): readonly string[];
  /** The file as it is now; undefined when there is none. */
  read(path: string): SourceFile | undefined;
  /** The file as it was when a recording noted this hash; undefined when that text was not kept. */
  version(path: string, hash: string): SourceFile | undefined;
  /** Any other file, read as a template: as it is now, or in the version with this hash. */
  template?(path: string, hash?: string): SourceFile | undefined;
}
