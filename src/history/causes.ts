import { splitTestId } from '../attribution/test-ids.ts';
import type { Failure, TestResult } from '../runner/types.ts';
import { isFailure } from './run.ts';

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
  const { outside, related = [], http } = failure;
  if (outside) return outside.cause;
  // The tests of a view that crashes each fail at a check of their own.
  const crash = related.findLast(({ role }) => role === 'server');
  if (crash) return raisedKey(id, crash);
  const members = related.filter(({ role }) => role === 'member');
  if (members.length > 0) return [...new Set(members.map((each) => raisedKey(id, each)))].sort().join('\n');
  const key = raisedKey(id, failure);
  const last = http?.at(-1);
  if (!last || !isCheck(failure)) return key;
  if (last.status < 400) return `${key} ${last.status}`;
  // So do the tests of a route that refuses them all alike.
  const place = related.findLast(({ role }) => role === 'refusal')?.frames.findLast(({ user }) => user);
  const answer = withoutIds(`${last.url.split('?', 1)[0]} ${last.body?.slice(0, 80)}`);
  return `${last.method} ${last.status} ${answer} ${place?.path}:${place?.line}`;
}

const withoutIds = (text: string): string => text.replace(/0x[\da-f]+|[\da-f-]{32,}|\d+/gi, '#');

type Raised = Pick<Failure, 'type' | 'message' | 'frames'>;

const isCheck = ({ type }: Raised): boolean => /Assertion|^Failed$/.test(type);

function raisedKey(id: string, raised: Raised): string {
  const frame = raised.frames.findLast(({ user }) => user);
  const words = `${raised.type}: ${withoutIds(raised.message.split('\n', 1)[0]!)}`;
  // A call with the wrong arguments fails at a different line in each test, so these are grouped by message.
  if (!isCheck(raised) && (!frame || frame.path === splitTestId(id).path)) return words;
  if (!frame) return id;
  const place = `${raised.type} at ${frame.path}:${frame.line}`;
  // Unrelated tests may reach a library's assertion through one helper of the project.
  const isThroughHelper =
    isCheck(raised) &&
    frame !== raised.frames.find(({ user }) => user) &&
    /(?<![a-z])assert\w+\(|\bassert_\w+\(/.test(frame.source);
  return isThroughHelper ? `${place} ${raised.message.slice(0, 200).replace(/0x[\da-f]+/gi, '#')}` : place;
}
