import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'microsoft-edge'];
const INSTALLED = [
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  'C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe',
];

/** WHOTESTS_CHROMIUM, or a Chromium of this machine; undefined when there is none. */
export const CHROMIUM =
  process.env.WHOTESTS_CHROMIUM ||
  process.env.PATH.split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .concat(INSTALLED)
    .find((file) => existsSync(file));

export const NO_CHROMIUM = 'No Chromium was found: install one, or name it in WHOTESTS_CHROMIUM.';

/** Playwright's options for a browser that reaches no host but this one. */
export function chromiumOptions(...more) {
  if (!CHROMIUM) throw new Error(NO_CHROMIUM);
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-sync',
    '--disable-background-networking',
    '--disable-component-update',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  return { executablePath: CHROMIUM, args: [...args, ...more] };
}
