import { execFileSync } from 'node:child_process';
import { WHY_NO_POSTGRES } from './postgres.ts';
import { prepareVenv, REPOSITORY } from './python.ts';

export default function setup() {
  prepareVenv();
  execFileSync(process.execPath, ['esbuild.config.mjs'], { cwd: REPOSITORY, stdio: 'inherit' });
  // Users have cached bytecode, and with it the chance of running stale code.
  delete process.env.PYTHONDONTWRITEBYTECODE;
  // Vitest calls this after its summary, where the line is seen.
  return () => {
    if (WHY_NO_POSTGRES) console.warn(`The tests that need PostgreSQL are skipped: ${WHY_NO_POSTGRES}.`);
  };
}
