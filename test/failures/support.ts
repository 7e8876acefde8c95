import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

/** Runs the tests, and gives each failure by its test's name. */
export function failuresOf(project, ...args) {
  const { failures } = JSON.parse(project.whotests('run', '--json', ...args).stdout);
  return Object.fromEntries(failures.map(({ id, failure }) => [id.split('::').at(-1), failure]));
}

export const placeOf = ({ frames }) => {
  const { path, line } = frames.findLast(({ user }) => user);
  return `${path}:${line}`;
};

/** All that is in .whotests/. */
export function stored({ root }) {
  const entries = readdirSync(join(root, '.whotests'), { recursive: true, withFileTypes: true });
  const contents = entries.flatMap((entry) =>
    entry.isFile() ? readFileSync(join(entry.parentPath, entry.name)) : [],
  );
  return contents
    .map((bytes) => String(bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes))
    .join('\n');
}
