import { join } from 'node:path';
import { startHub, TOKENS } from '../github/stand-in/hub.ts';
import { writeProject } from './daily/project.ts';
import { launch } from './harness/launch.ts';
import { BANK, writeProjects } from './projects.ts';

// Installs the VSIX in a new profile, and runs suite/ in real VS Code. A failure leaves a screenshot in
// .cache/editor/. Arguments name the parts to run: `npm run test:editor -- reading`, `running`, `improving`,
// `sharing`, `templates`, `tracing`, `setup`; or one with its own window: `restricted` (untrusted; code-server only) or
// `daily` (random steps, as WHOTESTS_EDITOR_SEED and WHOTESTS_EDITOR_STEPS say). `npm run screenshots` remakes
// the pictures in media/, and with `-- --all` shows every view in three themes.
// - By default desktop VS Code is downloaded, at WHOTESTS_VSCODE_VERSION. Without a display, use xvfb-run.
//   Before 1.104 the language model's test is skipped.
// - WHOTESTS_CODE_SERVER names the prefix of conda-forge's code-server, which is then used instead, in the
//   Chromium on PATH or in WHOTESTS_CHROMIUM. .ci/run shows how to install it.
// - WHOTESTS_EDITOR_PATIENCE is the seconds that a check waits for its condition; 60 by default.
process.env.WHOTESTS_EDITOR_PARTS = process.argv.slice(2).join();
const hub = await startHub();
hub.add('acme/bank', { 'bank.py': BANK['bank.py'] });
// code-server keeps GITHUB_TOKEN for itself.
Object.assign(process.env, hub.env, { GH_TOKEN: TOKENS.acme });
const isDaily = process.argv.includes('daily');
const { succeeded, log } = await launch({
  suite: join(import.meta.dirname, isDaily ? 'daily/walk.ts' : 'suite/index.ts'),
  prepare: isDaily ? writeProject : writeProjects,
  seconds: 900,
  restricted: process.argv.includes('restricted'),
});
const faults = hub.close();
for (const fault of faults) console.log(`FAIL on the stand-in for GitHub: ${fault}`);
const count = (word) => log.split('\n').filter((line) => line.startsWith(`${word} `)).length;
// A window that died or ran out of time reports no failure itself.
const failed = Math.max(count('FAIL') + faults.length, succeeded && count('ok') > 0 ? 0 : 1);
console.log(`${count('ok')} passed, ${failed} failed, ${count('skip')} skipped`);
process.exitCode = failed > 0 ? 1 : 0;
