import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/**
 * The minor version of the Python 3 that a project folder most likely runs on, from its environment's files.
 * Reading coverage runs nothing, so the interpreter is not asked.
 */
export function pythonMinorOf(root: string, folder: string): number | undefined {
  const { WHOTESTS_PYTHON: python, VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const local = [folder, ''].flatMap((place) => ['.venv', 'venv'].map((name) => join(root, place, name)));
  const chosen = python ? [dirname(dirname(resolve(root, python))), resolve(root, python)] : [];
  for (const environment of [...chosen, ...local, VIRTUAL_ENV, CONDA_PREFIX]) {
    const minor = environment && minorIn(environment);
    if (minor) return Number(minor);
  }
  return undefined;
}

function minorIn(environment: string): string | undefined {
  const orNothing = (read: () => string): string => {
    try {
      return read();
    } catch {
      return '';
    }
  };
  const config = orNothing(() => readFileSync(join(environment, 'pyvenv.cfg'), 'utf8'));
  const packages = orNothing(() => readdirSync(join(environment, 'conda-meta')).join('\n'));
  return /^(?:version(?:_info)?\s*=\s*|python-)3\.(\d+)/m.exec(`${config}\n${packages}`)?.[1];
}
