import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { improving } from './improving.ts';
import { reading } from './reading.ts';
import { restricted } from './restricted.ts';
import { running } from './running.ts';
import { setup } from './setup.ts';
import { sharing } from './sharing.ts';
import { command, connectToWindow, page, say, stage } from './stage.ts';
import { starting } from './starting.ts';
import { templates } from './templates.ts';
import { tracing } from './tracing.ts';

/** One window serves all tests, in this order. A part can run without the others. */
const PARTS = { reading, running, improving, sharing, templates, tracing, setup };
/** Failures wait out their patience, and after a few the rest would only say the same. */
const MOST_FAILURES = 8;

export async function run() {
  await connectToWindow();
  const wanted = process.env.WHOTESTS_EDITOR_PARTS?.split(',').filter(Boolean) ?? [];
  const chosen = (wanted.length > 0 ? wanted : Object.keys(PARTS)).map((name) => PARTS[name]);
  const parts = stage.restricted ? [restricted] : [starting, ...chosen];
  let failures = 0;
  for (const [name, test] of parts.flatMap(Object.entries)) {
    if (failures >= MOST_FAILURES) {
      say(`FAIL ${name}: not tried, after ${failures} failures`);
      continue;
    }
    const start = Date.now();
    try {
      // A test that this editor cannot run returns the reason.
      const reason = await test();
      say(reason ? `skip ${name}: ${reason}` : `ok ${name} (${((Date.now() - start) / 1000).toFixed(1)} s)`);
    } catch (error) {
      const picture = join(stage.repository, `.cache/editor/failure-${++failures}.png`);
      say(`FAIL ${name}\n${`${error?.stack ?? error}\n${picture}`.replace(/^/gm, '    ')}`);
      mkdirSync(join(picture, '..'), { recursive: true });
      await page.screenshot({ path: picture });
      await command('workbench.action.closeQuickOpen');
      await command('workbench.action.files.revert');
    }
    await command('notifications.clearAll');
  }
  if (failures > 0) throw new Error(`${failures} tests failed`);
}
