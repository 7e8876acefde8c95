import { join } from 'node:path';
import { launch } from './harness/launch.ts';
import { writeProjects } from './projects.ts';

// Arguments name the parts of the suite to run: `npm run test:editor -- reading`.
process.env.WHOTESTS_EDITOR_PARTS = process.argv.slice(2).join();
const { succeeded, log } = await launch({
  suite: join(import.meta.dirname, 'suite/index.ts'),
  prepare: writeProjects,
  restricted: process.argv.includes('restricted'),
});
const count = (word) => log.split('\n').filter((line) => line.startsWith(`${word} `)).length;
// A window that died or ran out of time reports no failure itself.
const failed = Math.max(count('FAIL'), succeeded && count('ok') > 0 ? 0 : 1);
console.log(`${count('ok')} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
