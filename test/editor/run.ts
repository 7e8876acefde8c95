import { join } from 'node:path';
import { startHub, TOKENS } from '../github/stand-in/hub.ts';
import { launch } from './harness/launch.ts';
import { BANK, writeProjects } from './projects.ts';

// Arguments name the parts of the suite to run: `npm run test:editor -- reading`.
process.env.WHOTESTS_EDITOR_PARTS = process.argv.slice(2).join();
const hub = await startHub();
hub.add('acme/bank', { 'bank.py': BANK['bank.py'] });
// code-server keeps GITHUB_TOKEN for itself.
Object.assign(process.env, hub.env, { GH_TOKEN: TOKENS.acme });
const { succeeded, log } = await launch({
  suite: join(import.meta.dirname, 'suite/index.ts'),
  prepare: writeProjects,
  restricted: process.argv.includes('restricted'),
});
const faults = hub.close();
for (const fault of faults) console.log(`FAIL on the stand-in for GitHub: ${fault}`);
const count = (word) => log.split('\n').filter((line) => line.startsWith(`${word} `)).length;
// A window that died or ran out of time reports no failure itself.
const failed = Math.max(count('FAIL') + faults.length, succeeded && count('ok') > 0 ? 0 : 1);
console.log(`${count('ok')} passed, ${failed} failed, ${count('skip')} skipped`);
process.exitCode = failed > 0 ? 1 : 0;
