import { createHmac, randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode, WhoTestsError } from '../errors.ts';
import { userCache } from '../user-cache.ts';

const SHORTEST_KEY = 32;

let ownKey: string | undefined;

/**
 * A hash of something that may be a short secret. Its key is kept outside the workspace, so that nobody who
 * has only `.whotests/` can test a guess. Machines that share recordings can share a key through WHOTESTS_KEY.
 */
export function secretHash(text: string): string {
  const key = process.env.WHOTESTS_KEY || (ownKey ??= loadKey());
  if (key.length < SHORTEST_KEY) {
    throw new WhoTestsError(
      'short-key',
      `WHOTESTS_KEY has fewer than ${SHORTEST_KEY} characters.`,
      'Set it to the output of `openssl rand -hex 32`, or unset it.',
    );
  }
  return createHmac('sha256', key).update(text).digest('hex').slice(0, 20);
}

/** Where no key can be kept, each process has its own, and the tests that read a secret are always selected. */
function loadKey(): string {
  const path = userCache('key');
  const fresh = randomBytes(32).toString('hex');
  unlessRefused(() => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, fresh, { flag: 'wx', mode: 0o600 });
  });
  const kept = unlessRefused(() => readFileSync(path, 'utf8'));
  return kept?.length === fresh.length ? kept : fresh;
}

function unlessRefused<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}
