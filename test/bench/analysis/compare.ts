import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { analyzeSource } from '../../../src/analyze/analyze.ts';
import { PYTHON } from '../../support/python.ts';

/** Each file's definitions by `ast` and radon. */
export function reference(paths) {
  const script = join(import.meta.dirname, 'reference.py');
  return JSON.parse(execFileSync(PYTHON, [script], { input: paths.join('\n'), maxBuffer: 1 << 30 }));
}

/** Ours, in the same shape. */
export function ours(text) {
  return analyzeSource(text).definitions.map(({ name, line, complexity, parameters }) => ({
    name,
    line,
    complexity,
    parameters: parameters.map((each) => [each.name.replace(/^\*+/, ''), each.annotation !== undefined]),
  }));
}
