import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { project } from '../support/project.ts';

const ANSWERED = { status: 0, stderr: '', stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) };

function withCache() {
  const made = project();
  made.env.XDG_CACHE_HOME = join(made.root, 'cache');
  return { made, folder: join(made.root, 'cache/whotests/bytecode') };
}

it('keeps its bytecode once, and makes it again when it is damaged', () => {
  const { made, folder } = withCache();
  expect(made.whotests('--version')).toMatchObject(ANSWERED);
  const file = join(folder, readdirSync(folder)[0]);
  const written = statSync(file).ino;
  expect(made.whotests('--version')).toMatchObject(ANSWERED);
  expect(statSync(file).ino).toBe(written);

  const damaged = readFileSync(file).fill(7, 200, 20_000);
  writeFileSync(file, damaged);
  expect(made.whotests('--version')).toMatchObject(ANSWERED);
  expect(readFileSync(file).equals(damaged)).toBe(false);
});

it('keeps 40 files, and none for a command that does not exist', () => {
  const { made, folder } = withCache();
  made.write(Object.fromEntries([...Array(50).keys()].map((i) => [`cache/whotests/bytecode/old-${i}`, ''])));
  made.whotests('nonsense');
  made.whotests('--version');
  expect(readdirSync(folder)).toHaveLength(40);
  expect(readdirSync(folder).filter((name) => !name.startsWith('old-'))).toEqual([
    expect.stringMatching(/^help-/),
  ]);
});

it('works where no cache can be made', () => {
  const { made } = withCache();
  made.write({ cache: 'a file' });
  expect(made.whotests('--version')).toMatchObject(ANSWERED);
});
