import { readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../errors.ts';
import { readText } from '../../text.ts';

export interface PythonChoice {
  readonly python?: string;
  readonly editorPython?: string;
}

/**
 * The minor version of the Python 3 that a project folder most likely runs on, from its environment's files.
 * Reading coverage runs nothing, so the interpreter is not asked.
 */
export function pythonMinorOf(root: string, folder: string, choice: PythonChoice): number | undefined {
  const { WHOTESTS_PYTHON, VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const local = (place: string) => ['.venv', 'venv', 'env'].map((name) => join(root, place, name));
  const python = choice.python || WHOTESTS_PYTHON;
  const candidates = python
    ? [folder, ''].map((place) => resolve(root, place, python.replace(/^~(?=[\\/])/, homedir)))
    : [...(folder ? local(folder) : []), choice.editorPython, ...local(''), VIRTUAL_ENV, CONDA_PREFIX];
  for (const candidate of candidates) {
    const minor = candidate && minorOf(resolve(root, candidate));
    if (minor) return Number(minor);
  }
  return undefined;
}

/** The minor version for an environment's folder or its interpreter. Conda on Windows keeps python.exe at the top. */
function minorOf(path: string): string | undefined {
  if (!/(?:python|pypy)[\d.]*[tw]?(?:\.exe)?$/i.test(path)) return minorIn(path);
  const named = /python3\.?(\d+)t?(?:[\\/]python)?(?:\.exe)?$/im;
  return (
    [path, dirname(path), dirname(dirname(path))].map(minorIn).find(Boolean) ??
    named.exec(`${path}\n${attempt(() => realpathSync(path)) ?? ''}`)?.[1]
  );
}

function minorIn(environment: string): string | undefined {
  const config = attempt(() => readText(join(environment, 'pyvenv.cfg'))) ?? '';
  const packages = attempt(() => readdirSync(join(environment, 'conda-meta')).join('\n')) ?? '';
  return /^(?:version(?:_info)?\s*=\s*|python-)3\.(\d+)/m.exec(`${config}\n${packages}`)?.[1];
}
