import { createHash } from 'node:crypto';

/** A short name for content. It tells versions apart; nothing's safety rests on it. */
export function hashOf(content: string | Uint8Array): string {
  return createHash('sha1').update(content).digest('hex').slice(0, 20);
}
