import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, lstatSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { plainText } from '../text.ts';
import { textOf } from './environment.ts';

export interface Interpreter {
  /** The words that start Python: its path, or a custom command that ends in `python`. */
  readonly command: readonly [string, ...string[]];
  /** How it was found, in words for the user. */
  readonly origin: string;
  /** A custom command may run Python elsewhere: only stdio and the workspace's files are shared. */
  readonly custom: boolean;
  /** The workspace, absolute. */
  readonly root: string;
  /** The pytest root that it was found for, absolute. */
  readonly directory: string;
  /** All of its variables, when it is started for another process. */
  readonly environment?: NodeJS.ProcessEnv;
}

export interface InterpreterSettings {
  readonly python?: string | undefined;
  readonly editorPython?: string | undefined;
  readonly command?: readonly string[] | undefined;
}

const WINDOWS = process.platform === 'win32';
const LOCAL_ENVIRONMENTS = ['.venv', 'venv', 'env', '.env', '.conda', '.pixi/envs/default'];

/**
 * The Python for one pytest root. `root` is the workspace: relative settings start there, and the search for
 * a local environment ends there. It may run Poetry or Pipenv, so the workspace must be trusted.
 */
export async function findInterpreter(
  directory: string,
  settings: InterpreterSettings,
  root = directory,
): Promise<Interpreter> {
  directory = resolve(root, directory);
  const found = (python: string, origin: string): Interpreter => {
    return { command: [python], origin, custom: false, root, directory };
  };
  const { env } = process;
  // The variable is one of the layers that make up the settings, and comes before a command.
  const forced = env.WHOTESTS_PYTHON;
  if (forced && forced === (settings.python ?? forced)) {
    return found(named(forced, [directory, root]), 'WHOTESTS_PYTHON');
  }
  if (settings.command?.length) {
    const command = pythonCommand(settings.command, [directory, root]);
    return { command, origin: 'the command setting', custom: true, root, directory };
  }
  if (settings.python) return found(named(settings.python, [directory, root]), 'the python setting');

  // The editor's choice and an active environment are one for the whole workspace: in a monorepo, a
  // project's own environment comes before them.
  const folders = foldersUpTo(directory, root);
  const candidates: [origin: string, find: () => string | false | undefined | Promise<string | undefined>][] =
    [
      ["the project's virtual environment", () => localEnvironment(folders.slice(0, -1))],
      ["the Python extension's choice", () => settings.editorPython && locate(settings.editorPython, [root])],
      ['the active virtual environment', () => env.VIRTUAL_ENV && pythonIn(env.VIRTUAL_ENV)],
      ['uv', () => env.UV_PROJECT_ENVIRONMENT && locate(env.UV_PROJECT_ENVIRONMENT, folders)],
      ['the active conda environment', () => env.CONDA_DEFAULT_ENV !== 'base' && pythonIn(env.CONDA_PREFIX)],
      ["the project's virtual environment", () => localEnvironment([root])],
      ["uv's workspace", () => localEnvironment(foldersUpTo(root).filter(holds('uv.lock')))],
      ['Poetry', () => ask(folders.find(holds('poetry.lock')), 'poetry', ['env', 'info', '--path'])],
      ['Pipenv', () => ask(folders.find(holds('Pipfile')), 'pipenv', ['--venv'])],
      ["conda's environment.yml", () => condaEnvironment(folders)],
      ['PATH', () => (WINDOWS ? ['python', 'py'] : ['python3', 'python']).map(onPath).find(Boolean)],
    ];
  for (const [origin, find] of candidates) {
    const python = await find();
    if (python) return found(python, origin);
  }
  throw new WhoTestsError(
    'no-python',
    'No Python was found: no virtual environment, and none on PATH.',
    'Create a virtual environment in the project, or set WHOTESTS_PYTHON to an interpreter.',
  );
}

function named(python: string, folders: readonly string[]): string {
  const path = locate(python, folders);
  if (path) return path;
  throw new WhoTestsError(
    'no-python',
    `The configured Python, ${python}, does not exist or cannot be run.`,
    'Correct WHOTESTS_PYTHON or the python setting, or remove it to have one found.',
  );
}

/** `uv run`, `uv run python` and `uv run pytest` all mean `uv run python`. */
function pythonCommand(words: readonly string[], folders: readonly string[]): Interpreter['command'] {
  const command = [...words];
  if (command.at(-1) === 'pytest') command.splice(command.at(-2) === '-m' ? -2 : -1);
  if (!/^(python|pypy|py$)/i.test(basename(command.at(-1) ?? '', '.exe'))) command.push('python');
  const program = locate(command[0]!, folders);
  if (program) return [program, ...command.slice(1)];
  throw new WhoTestsError(
    'no-python',
    `The configured command starts with ${command[0]}, which was not found.`,
    'Install it, or correct the command setting: a list of words, such as ["uv", "run"].',
  );
}

/** An interpreter given as a name on PATH, a path, or an environment's folder. */
function locate(name: string, folders: readonly string[]): string | undefined {
  const expanded = name.replace(/^~(?=[\\/])/, () => homedir());
  const paths = folders.map((folder) => resolve(folder, expanded));
  const direct = /[\\/]/.test(name) ? paths.flatMap(withExtensions).find(isProgram) : onPath(name);
  return direct ?? paths.map(pythonIn).find(Boolean);
}

function pythonIn(environment: string | undefined): string | undefined {
  if (!environment) return undefined;
  const names = WINDOWS ? ['Scripts/python.exe', 'python.exe'] : ['bin/python', 'bin/python3'];
  return names.map((name) => join(environment, name)).find(isProgram);
}

function localEnvironment(folders: readonly string[]): string | undefined {
  const environments = folders.flatMap((folder) => LOCAL_ENVIRONMENTS.map((name) => join(folder, name)));
  return environments.map(pythonIn).find(Boolean);
}

function condaEnvironment(folders: readonly string[]): string | undefined {
  const files = folders.flatMap((folder) => ['yml', 'yaml'].map((end) => join(folder, `environment.${end}`)));
  const name = /^[ \t]*name:\s*["']?([^\s"'#]+)/m.exec(files.map(textOf).map(plainText).join('\n'))?.[1];
  if (!name) return undefined;
  const { CONDA_EXE, MAMBA_ROOT_PREFIX } = process.env;
  const bases = [CONDA_EXE && dirname(dirname(CONDA_EXE)), MAMBA_ROOT_PREFIX, join(homedir(), '.conda')];
  const registered = textOf(join(homedir(), '.conda/environments.txt')).split(/\r?\n/);
  return [
    ...registered.filter((path) => basename(path) === name),
    ...bases.map((base) => base && join(base, 'envs', name)),
  ]
    .map(pythonIn)
    .find(Boolean);
}

/** Asks a package manager where it keeps a project's environment. */
function ask(cwd: string | undefined, tool: string, args: string[]): Promise<string | undefined> | undefined {
  const program = cwd && onPath(tool);
  if (!program) return undefined;
  return new Promise((done) => {
    execFile(program, args, { cwd, timeout: 20_000, windowsHide: true }, (error, stdout) => {
      done(error ? undefined : pythonIn(stdout.trim().split(/\r?\n/).at(-1)));
    });
  });
}

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.flatMap((folder) => withExtensions(join(folder, name))).find(isProgram);
}

/** Not `.cmd` or `.bat`: they need a shell, which would read our arguments as commands. */
function withExtensions(path: string): string[] {
  return WINDOWS && !/\.(exe|com)$/i.test(path) ? [`${path}.exe`, `${path}.com`] : [path];
}

function isProgram(path: string): boolean {
  try {
    // The Microsoft Store's python.exe is a kind of link that can be run, but that `stat` refuses to follow.
    if (WINDOWS) return !lstatSync(path).isDirectory();
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** A folder and those above it, nearest first, ending with `top` or the file system's root. */
function foldersUpTo(folder: string, top?: string): string[] {
  const last = dirname(folder) === folder || (top !== undefined && relative(top, folder) === '');
  return last ? [folder] : [folder, ...foldersUpTo(dirname(folder), top)];
}

function holds(name: string): (folder: string) => boolean {
  return (folder) => existsSync(join(folder, name));
}
