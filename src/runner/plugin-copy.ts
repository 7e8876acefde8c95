import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { assetPath } from '../assets.ts';
import { hashOf } from '../hash.ts';

/** Another version's copy may still be in use, but not after this long. */
const KEPT_MS = 24 * 3600 * 1000;

/** Copies our Python into the workspace's state, where a container can see it, and gives the folder. */
export function copyPlugin(root: string): string {
  const source = assetPath('src/plugin');
  const files = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.py'))
    .sort()
    .map((name) => ({ name, content: readFileSync(join(source, name)) }));
  const home = join(root, '.whotests', 'plugin');
  const folder = join(home, hashOf(Buffer.concat(files.map(({ content }) => content))));
  if (existsSync(folder)) return folder;

  const draft = `${folder}.${process.pid}`;
  for (const { name, content } of files) {
    mkdirSync(dirname(join(draft, name)), { recursive: true });
    writeFileSync(join(draft, name), content);
  }
  for (const other of readdirSync(home).map((name) => join(home, name))) {
    const age = Date.now() - (statSync(other, { throwIfNoEntry: false })?.mtimeMs ?? Infinity);
    if (age > KEPT_MS) rmSync(other, { recursive: true, force: true });
  }
  writeFileSync(join(home, '.gitignore'), '*\n');
  try {
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
