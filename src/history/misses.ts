import type { Store } from '../store/store.ts';
import { decode, encode } from './history.ts';

/** A test that a change broke although selection had left it out. */
export interface Miss {
  readonly id: string;
  /** When it was found, in milliseconds since the epoch. */
  readonly time: number;
  /** The files that had changed since it last passed, each with its hash when the test last ran. */
  readonly files: Readonly<Record<string, string>>;
  /** Its second run was cancelled, so it may be flaky. Its next result decides. */
  readonly unconfirmed?: boolean | undefined;
}

const FILE = 'misses';

export function readMisses(store: Store): Miss[] {
  return decode<{ misses: Miss[] }>(store.read(FILE))?.misses ?? [];
}

export function writeMisses(store: Store, misses: readonly Miss[]): void {
  store.write(FILE, encode({ misses }));
}
