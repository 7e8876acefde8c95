import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { dedent } from './dedent.ts';
import { PYTHON, REPOSITORY } from './python.ts';

export { dedent };

export const CLI = join(REPOSITORY, 'dist/cli.js');

/** A project in a temporary folder that goes when the test ends. Texts are dedented; buffers stay as they are. */
export function project(files = {}, python = PYTHON) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'whotests-')));
  // Awaited, so that Vitest's worker hears its replies between tests that never yield: it gives up after a minute.
  onTestFinished(() => rm(root, { recursive: true, force: true, maxRetries: 3 }));
  const env = { ...process.env, WHOTESTS_PYTHON: python, COVERAGE_CORE: 'ctrace' };
  const run = (program, args) => spawnSync(program, args, { cwd: root, env, encoding: 'utf8' });
  const self = {
    root,
    env,
    read: (path) => readFileSync(join(root, path), 'utf8'),
    write(more) {
      for (const [path, content] of Object.entries(more)) {
        mkdirSync(dirname(join(root, path)), { recursive: true });
        writeFileSync(join(root, path), typeof content === 'string' ? dedent(content) : content);
      }
    },
    replace(path, before, after) {
      if (!self.read(path).includes(before)) throw new Error(`${path} does not hold ${before}`);
      writeFileSync(
        join(root, path),
        self.read(path).replace(before, () => after),
      );
    },
    remove: (path) => rmSync(join(root, path), { recursive: true }),
    python: (...args) => run(python, args),
    /** The built command. */
    whotests: (...args) => run(process.execPath, [CLI, ...args]),
    git: (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], {
        cwd: root,
        encoding: 'utf8',
        stdio: 'pipe',
      }),
  };
  self.write(files);
  return self;
}
