import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assetPath } from '../assets.ts';

/** Copies our Python into the workspace's state, where a container can see it, and gives the folder. */
export function copyPlugin(root: string): string {
  const source = assetPath('src/plugin');
  const files = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.py'))
    .sort()
    .map((name) => ({ name, content: readFileSync(join(source, name)) }));
  const hash = createHash('sha1');
  for (const { name, content } of files) hash.update(name).update(content);
  const home = join(root, '.whotests', 'plugin');
  const folder = join(home, hash.digest('hex').slice(0, 12));
  if (existsSync(folder)) return folder;

  const draft = `${folder}.${process.pid}`;
  for (const { name, content } of files) {
    mkdirSync(dirname(join(draft, name)), { recursive: true });
    writeFileSync(join(draft, name), content);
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
