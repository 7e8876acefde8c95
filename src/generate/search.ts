import { WhoTestsError } from '../errors.ts';
import type { Lab } from './lab.ts';
import type { Stages } from './protocol.ts';

/** Time for the import, and for the report, on top of the search's own. */
const GRACE_SECONDS = 15;
const MOST_CRASHES = 12;

/** Searches until `seconds` are up. When a call ends the process, the next one carries on without it. */
export async function search(
  lab: Lab,
  request: Stages['search']['request'],
): Promise<Stages['search']['result']> {
  const deadline = performance.now() + request.seconds * 1000;
  for (let crashes = 0, late = 0; crashes < MOST_CRASHES && late < 2; crashes++) {
    const left = (deadline - performance.now()) / 1000;
    if (left <= 0) late++;
    // With no time left, it only reports what was found.
    const seconds = late > 1 || crashes === MOST_CRASHES - 1 ? 0 : Math.max(left, 0.5);
    const result = await lab.run(
      'search',
      { ...request, seconds },
      { limitSeconds: seconds + GRACE_SECONDS },
    );
    if (!('crashed' in result)) return result;
    if (result.crashed === 'timeout') break;
  }
  throw new WhoTestsError(
    'import-hangs',
    `${lab.subject.module} ends or freezes Python before any test can be tried.`,
    'Move what it does on import into a function, or under `if __name__ == "__main__":`.',
  );
}
