import { execFileSync } from 'node:child_process';
import { prepareVenv, REPOSITORY } from './python.ts';

export default function setup() {
  prepareVenv();
  execFileSync(process.execPath, ['esbuild.config.mjs'], { cwd: REPOSITORY, stdio: 'inherit' });
  // Users have cached bytecode, and with it the chance of running stale code.
  delete process.env.PYTHONDONTWRITEBYTECODE;
}
