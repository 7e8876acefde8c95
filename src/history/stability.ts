import { findPolluters } from './polluter.ts';

/** Whether each test passed, and the order in which they ran. Skipped tests appear only in the order. */
export interface Round {
  /** What the order was shuffled with. */
  readonly seed?: number | undefined;
  readonly order: readonly string[];
  readonly passed: ReadonlyMap<string, boolean>;
}

export type Finding = { readonly id: string; readonly seed?: number | undefined } & (
  | { readonly kind: 'flaky'; readonly passed: number; readonly failed: number }
  /** `polluted`: it fails after `others`. `needs`: it passes only after them. No others: importing more tests does it. */
  | { readonly kind: 'polluted' | 'needs'; readonly others: readonly string[] }
  /** Its outcome varied, and there was no time to find out why. */
  | { readonly kind: 'unexplained'; readonly passed: number; readonly failed: number }
);

/** Runs tests in this order in a new process, and says whether the last passed. */
export type Trial = (tests: readonly string[]) => Promise<boolean | undefined>;

const TRIES_ALONE = 3;
/** With `TRIES_ALONE`, a test that fails at random is blamed on another less than once in a thousand. */
const CONFIRMATIONS = 4;

/** How often a test passed and failed over the rounds. */
export function outcomesOf(id: string, rounds: readonly Round[]): { passed: number; failed: number } {
  const count = (wanted: boolean) => rounds.filter(({ passed }) => passed.get(id) === wanted).length;
  return { passed: count(true), failed: count(false) };
}

/**
 * Why a test failed in some round. Undefined when it simply fails. `suspects` were found for other tests,
 * and are tried first: one polluter often has many victims.
 */
export async function explainFailure(
  id: string,
  rounds: readonly Round[],
  suspects: readonly (readonly string[])[],
  trial: Trial,
): Promise<Finding | undefined> {
  const seen = outcomesOf(id, rounds);
  const passes = async (before: readonly string[]): Promise<boolean | undefined> => {
    const passed = await trial([...before, id]);
    if (passed !== undefined) seen[passed ? 'passed' : 'failed']++;
    return passed;
  };
  const alone = await passes([]);
  const differing = rounds
    .filter(({ passed }) => passed.get(id) === !alone)
    .map(({ seed, order }) => ({ seed, before: order.slice(0, order.indexOf(id)) }))
    .sort((a, b) => a.before.length - b.before.length)[0];
  if (!differing) return undefined;
  const { seed, before } = differing;
  if (alone === undefined) return seen.passed > 0 ? { id, seed, kind: 'unexplained', ...seen } : undefined;
  const flaky = (): Finding => ({ id, seed, kind: 'flaky', ...seen });
  for (let tries = 1; tries < TRIES_ALONE; tries++) if ((await passes([])) !== alone) return flaky();

  const breaksTest = async (tests: readonly string[]): Promise<boolean> => (await passes(tests)) === !alone;
  const kind = alone ? 'polluted' : 'needs';
  let others: readonly string[] | undefined;
  for (const known of suspects) {
    if (!others && known.every((test) => before.includes(test)) && (await breaksTest(known))) others = known;
  }
  if (!others && !(await breaksTest(before))) {
    return outcomesOf(id, rounds).passed * outcomesOf(id, rounds).failed > 0
      ? flaky()
      : { id, kind, others: [] };
  }
  others ??= await findPolluters(before, breaksTest);
  for (let tries = 0; tries < CONFIRMATIONS; tries++) {
    if (!(await breaksTest(others)) || (await passes([])) !== alone) return flaky();
  }
  return { id, seed, kind, others };
}
