/**
 * A key of `Recording.inputs` is a path, for a file's content or (ending in a slash) a folder's names.
 * Any other dependency is `subject?kind`, such as `local.ini?exists`. `ProjectFiles.hash` takes every key.
 */
const KINDS = {
  /** pytest's own section of a configuration file. */
  pytest: { use: 'is configured by %', change: "pytest's options in % changed" },
  /** A configuration file that a plugin opened, less what belongs to packaging and linters. */
  settings: { use: 'uses a library that reads %', change: 'the settings in % changed' },
  /** The installed version of a package. The environment's fingerprint tells when it changes. */
  version: { use: 'reads the installed version of %', change: 'the installed version of % changed' },
  /** Whether a path is a file, an executable file, a folder or nothing. */
  exists: { use: 'looks for %', change: '% was created, removed or replaced' },
  /** The names in a folder, other than Python files, for tests whose programs cannot be recorded. */
  names: { use: 'starts a program that may use a file added to or removed from %', change: '% changed' },
  /** The run created this path itself, so looking for it was no input. It is never stored. */
  made: { use: 'creates %', change: '% changed' },
  /** An environment variable. Like `secret`, it is hashed with a key that each machine has for itself. */
  variable: {
    use: 'reads the environment variable %',
    change: 'the environment variable % changed or was recorded on another machine',
  },
  /** The content of a file that holds secrets. */
  secret: { use: 'reads %', change: '% changed or was recorded on another machine' },
  /** The content of a template that Django or Jinja loaded. If code reads the file itself, its path is a key too. */
  template: { use: 'uses %', change: '% changed' },
} as const;
const CONTENT = { use: 'reads %', change: '% changed' };

export type InputKind = keyof typeof KINDS;

export interface Input {
  /** A path, or the name of a package or variable. */
  readonly subject: string;
  readonly kind?: InputKind;
}

export const inputKey = (subject: string, kind: InputKind): string => `${subject}?${kind}`;

export const isDotenv = (path: string): boolean => /(^|\/)\.env$/.test(path);

export function parseInput(key: string): Input {
  const at = key.lastIndexOf('?');
  const kind = key.slice(at + 1);
  return at > 0 && Object.hasOwn(KINDS, kind)
    ? { subject: key.slice(0, at), kind: kind as InputKind }
    : { subject: key };
}

/** The file or folder that a key is about, if any. */
export function pathOfInput(key: string): string | undefined {
  const { subject, kind } = parseInput(key);
  return kind === 'variable' || kind === 'version' ? undefined : subject;
}

/** `use` completes "this test…"; `change` is a clause of its own. */
export function describeInput(key: string): { use: string; change: string } {
  const { subject, kind } = parseInput(key);
  const { use, change } = kind ? KINDS[kind] : CONTENT;
  return { use: use.replace('%', () => subject), change: change.replace('%', () => subject) };
}
