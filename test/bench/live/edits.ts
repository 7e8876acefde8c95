import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Numbers from 0 up to `n`, the same for the same seed. */
export function draws(seed) {
  return (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
}

export function restore({ root }) {
  execFileSync('git', ['checkout', '--quiet', '.'], { cwd: root });
}

/** The functions of the package that some test runs, with a line of their own to put a statement before. */
export async function testedFunctions(workspace, { source }) {
  const attribution = await workspace.attribution();
  return attribution
    .paths()
    .filter((path) => path.startsWith(`${source}/`) && !attribution.isTestFile(path))
    .flatMap((path) => {
      const { definitions, statements } = attribution.sources.read(path).structure;
      return definitions.flatMap(({ kind, name, line, bodyLine, lastLine }, index) => {
        const first = statements.find((each) => each >= bodyLine && each <= lastLine);
        const usable = kind !== 'class' && bodyLine > line && first;
        return usable && attribution.testsCovering(path, first, first).length > 0
          ? [{ path, name, index }]
          : [];
      });
    });
}

/** The file's text with `statement` first in the function's body. */
export async function withStatement(workspace, { path, index }, statement) {
  const { text, structure } = (await workspace.sources()).read(path);
  const first = structure.statements.find((line) => line >= structure.definitions[index].bodyLine);
  const lines = text.split('\n');
  const [indent] = /^\s*/.exec(lines[first - 1]);
  lines.splice(first - 1, 0, ...statement.split('\n').map((line) => indent + line));
  return lines.join('\n');
}

export const read = ({ root }, path) => readFileSync(join(root, path), 'utf8');
export const save = ({ root }, path, text) => writeFileSync(join(root, path), text);
