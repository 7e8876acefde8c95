import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { git } from '../../src/git/git.ts';
import { project } from '../support/project.ts';

// A dot on PATH makes other systems look where Windows always does.
it("does not take a repository's own file for git", async () => {
  const made = project({ git: '#!/bin/sh\necho planted\n' });
  chmodSync(join(made.root, 'git'), 0o755);
  made.git('init');
  const env = { PATH: `.${delimiter}${process.env.PATH}` };
  expect(String(await git(made.root, ['ls-files', '--others'], { env }))).toBe('git\n');
});

it('does not call git missing when the folder is', async () => {
  await expect(git(join(project().root, 'gone'), ['status'])).rejects.toMatchObject({ code: 'git-failed' });
});
