import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** What Python's ast and coverage.py say about each file. A file that they refuse has `error`. */
export function askPython(python, paths, configFile?) {
  const script = join(import.meta.dirname, 'oracle.py');
  const options = { input: paths.join('\n'), encoding: 'utf8', maxBuffer: 1 << 30 };
  const output = execFileSync(python, ['-X', 'utf8', script, ...(configFile ? [configFile] : [])], options);
  return output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** A Structure in the oracle's terms. */
export function comparable({ definitions, imports, statements, branches }) {
  return {
    definitions: definitions.map((d) => [d.kind, d.name, d.line, d.lastLine, d.isAsync, d.decorators.length]),
    imports: imports.map(({ module, name = '', alias = '' }) => `${module} ${name} ${alias}`).sort(),
    statements,
    branches: branches.map(({ line, exits }) => [line, exits]),
    excused: branches.filter(({ excused }) => excused).map(({ line }) => line),
  };
}
