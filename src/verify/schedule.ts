import type { DeferredSuiteRun, MutantVerifier } from './mutant-verifier.ts';
import type { Result } from '../verdicts/verdict-store.ts';
import { isQuick, type Mutant } from '../mutants/mutants.ts';
import type { FunctionToVerify } from '../verdicts/subject.ts';

export type Task = readonly [FunctionToVerify, Mutant];

/**
 * Tries mutants, `width` at a time, the most useful first, so that a budget cuts off what matters least:
 * those of quick depth, which decide whether a function is tested at all, and of each kind the cheap ones.
 * Without a budget the costly ones go first, so that no lane is left to finish alone.
 */
export async function tryAll(
  tasks: readonly Task[],
  verifier: MutantVerifier,
  { width, isTimed }: { width: number; isTimed: boolean },
  onResult: (result: Result, subject: FunctionToVerify) => void,
): Promise<void> {
  // For quick depth and then for the rest: swapped in, imported anew, and needing the whole suite.
  const queues = Array.from({ length: 6 }, (): (() => Promise<void>)[] => []);
  for (const [subject, mutant] of tasks.toReversed()) {
    const tier = isQuick(mutant) ? 0 : 3;
    const deferred = (rest: DeferredSuiteRun) => async () => onResult(await rest(), subject);
    queues[tier + Number(subject.coverageOf(mutant).atImport)]!.push(async () => {
      const outcome = await verifier.examine(subject, mutant);
      if (typeof outcome === 'function') queues[tier + 2]!.push(deferred(outcome));
      else onResult(outcome, subject);
    });
  }
  const order = (isTimed ? [0, 1, 2, 3, 4, 5] : [2, 1, 0, 5, 4, 3]).map((index) => queues[index]!);
  const work = async (): Promise<void> => {
    for (let next; (next = order.find((queue) => queue.length > 0)?.pop());) await next();
  };
  await Promise.all(Array.from({ length: width }, work));
}
