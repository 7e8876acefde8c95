import { splitTestId } from '../attribution/test-ids.ts';
import type { Failure, TestResult } from '../runner/types.ts';
import { deepestUserFrame, isFailure } from './run.ts';

/** Failed tests that one fix is likely to cure together. The first stands for all. */
export type Cause = readonly [TestResult, ...TestResult[]];

/** The largest group first; among equals, the one that failed first. */
export function groupByCause(results: readonly TestResult[]): Cause[] {
  const groups = new Map<string, [TestResult, ...TestResult[]]>();
  for (const result of results.filter(isFailure)) {
    const key = result.failure ? keyOf(result.id, result.failure) : result.id;
    const group = groups.get(key);
    if (group) group.push(result);
    else groups.set(key, [result]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

function keyOf(id: string, failure: Failure): string {
  const frame = deepestUserFrame(failure);
  const isCheck = failure.type === 'AssertionError' || failure.type === 'Failed';
  // A call with the wrong arguments fails at a different line in each test, so these are grouped by message.
  if (!isCheck && (!frame || frame.path === splitTestId(id).path)) {
    return `${failure.type}: ${failure.message.split('\n', 1)[0]!.replace(/0x[\da-f]+|\d+/gi, '#')}`;
  }
  return frame ? `${failure.type} at ${frame.path}:${frame.line}` : id;
}
