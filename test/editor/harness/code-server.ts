import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { chromiumOptions } from '../../support/chromium.ts';

const SERVER_FLAGS = [
  '--bind-addr=127.0.0.1:0',
  '--auth=none',
  '--disable-telemetry',
  '--disable-update-check',
  '--disable-proxy',
  '--disable-getting-started-override',
];

/** Runs the suite in the code-server installed under WHOTESTS_CODE_SERVER, shown in Chromium. */
export async function runInCodeServer(stage, target, deadline) {
  const prefix = process.env.WHOTESTS_CODE_SERVER;
  // Its own Node: under an older one from PATH, extensions do not activate.
  const node = join(prefix, 'bin/node');
  const entry = join(prefix, 'share/code-server/out/node/entry.js');
  if (!existsSync(entry)) throw new Error(`WHOTESTS_CODE_SERVER names no code-server: ${entry} is missing.`);
  const args = [
    entry,
    `--config=${join(stage.home, 'config.yaml')}`,
    `--user-data-dir=${stage.data}`,
    `--extensions-dir=${stage.extensions}`,
  ];
  const env = { ...process.env, HOME: stage.home, EXTENSIONS_GALLERY: '{}' };
  execFileSync(node, [...args, '--install-extension', stage.vsix], { env, stdio: 'pipe' });

  const flags = stage.restricted ? SERVER_FLAGS : [...SERVER_FLAGS, '--disable-workspace-trust'];
  const server = spawn(node, [...args, ...flags], {
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const stop = () => {
    try {
      process.kill(-server.pid, 'SIGKILL');
    } catch {
      // It has ended already.
    }
  };
  process.once('exit', stop);
  try {
    return await browse(stage, await addressOf(server), target, deadline);
  } finally {
    stop();
  }
}

async function addressOf(server) {
  for await (const line of createInterface(server.stdout)) {
    const address = /listening on http:\/\/([\d.:]+)/.exec(line)?.[1];
    if (!address) continue;
    setImmediate(() => server.stdout.resume());
    return address;
  }
  throw new Error('code-server ended before it listened.');
}

async function browse(stage, address, target, deadline) {
  const browser = await chromium.launchPersistentContext(join(stage.home, 'browser'), {
    ...chromiumOptions(`--remote-debugging-port=${stage.devtoolsPort}`, '--window-size=1280,900'),
    viewport: null,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  try {
    const [page] = browser.pages();
    const ending = new EventTarget();
    let code;
    await page.exposeFunction('codeAutomationExit', (exitCode) => {
      code = exitCode;
      ending.dispatchEvent(new Event('end'));
    });
    for (const event of ['crash', 'close']) page.on(event, () => ending.dispatchEvent(new Event('end')));
    const remote = `vscode-remote://${address}`;
    const query = new URLSearchParams({
      [target.endsWith('.code-workspace') ? 'workspace' : 'folder']: target,
      payload: JSON.stringify([
        ['extensionDevelopmentPath', `${remote}${stage.drivers}`],
        ['extensionTestsPath', `${remote}${stage.driver}/suite.cjs`],
      ]),
    });
    await Promise.all([
      once(ending, 'end', { signal: deadline }),
      page.goto(`http://${address}/?${query}`, { timeout: 0, waitUntil: 'commit' }),
    ]);
    return code === 0;
  } finally {
    await browser.close();
  }
}
