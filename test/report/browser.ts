import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'microsoft-edge'];

/** WHOTESTS_CHROMIUM, or a Chromium on PATH; undefined when there is none. */
export const CHROMIUM =
  process.env.WHOTESTS_CHROMIUM ||
  process.env.PATH.split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((file) => existsSync(file));

/** A browser that can reach no host. */
export function launch() {
  const quiet = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
  ];
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [...quiet, '--host-resolver-rules=MAP * ~NOTFOUND'],
  });
}
