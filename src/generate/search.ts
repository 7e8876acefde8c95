import { WhoTestsError } from '../errors.ts';
import type { GeneratorRunner } from './generator-runner.ts';
import type { Stages } from './protocol.ts';

/** Time for the report, on top of the search's own. */
const GRACE_SECONDS = 2;
/** Starting Python and importing the module take this long at most, on a busy machine. */
const LEAST_SECONDS = 7;
const MOST_CRASHES = 12;

/** Searches until `seconds` are up. When a call ends or freezes the process, the next one carries on without it. */
export async function search(
  runner: GeneratorRunner,
  request: Stages['search']['request'],
): Promise<Stages['search']['result']> {
  const deadline = performance.now() + request.seconds * 1000;
  for (let crashes = 0, isLast = false; !isLast; crashes++) {
    const left = (deadline - performance.now()) / 1000;
    // With no time, it only reports what was found.
    isLast = crashes === MOST_CRASHES || (crashes > 0 && left <= 0);
    const seconds = isLast ? 0 : left;
    const result = await runner.run(
      'search',
      { ...request, seconds },
      { limitSeconds: Math.max(seconds + GRACE_SECONDS, LEAST_SECONDS) },
    );
    if (!('crashed' in result)) return result;
    if (!result.imported) break;
  }
  throw new WhoTestsError(
    'import-hangs',
    `${runner.subject.module} ends or freezes Python before any test can be tried.`,
    'Move what it does on import into a function, or under `if __name__ == "__main__":`.',
  );
}
