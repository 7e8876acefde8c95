import { grouped } from '../../grouped.ts';
import type { Call, Stop } from '../engine/replay.ts';
import { stackOf } from './moves.ts';

/** A function with several calls, or a loop with several passes. One of them is shown. */
export interface Repeat {
  readonly kind: 'call' | 'pass';
  readonly path: string;
  readonly line: number;
  readonly lastLine: number;
  /** The line of the function that it is, or is in. */
  readonly functionLine: number;
  readonly shown: number;
  readonly count: number;
}

export interface LineValues {
  readonly path: string;
  readonly line: number;
  readonly text: string;
  readonly isFailure: boolean;
}

/** The call or pass that the user chose, by `keyOf`. */
export type Choices = ReadonlyMap<string, number>;

const keyOf = ({ path, line }: { readonly path: string; readonly line: number }): string => `${path}:${line}`;

/**
 * One call of each function, and one pass of each loop. Where the user has not chosen, it is the last in a failing
 * test and the first in any other; a function shows a call that a shown line made, if there is one.
 */
export function shownValues(
  stops: readonly Stop[],
  choices: Choices,
): { lines: LineValues[]; repeats: Repeat[] } {
  const failure = stops.find((stop) => stop.failure !== undefined);
  const byCall = grouped(
    stops.filter((stop) => stop !== failure),
    ({ call }) => [call],
  );
  const functions = [...grouped([...byCall.keys()], (call) => [keyOf(call)]).values()];
  const [lines, repeats, shown] = [[] as LineValues[], [] as Repeat[], new Set<Stop>()];
  const choose = (repeat: Omit<Repeat, 'shown'>, usual: number): number => {
    const index = Math.min(choices.get(keyOf(repeat)) ?? usual, repeat.count - 1);
    if (repeat.count > 1) repeats.push({ ...repeat, shown: index });
    return index;
  };
  const show = (block: readonly Stop[], call: Call): void => {
    for (let at = 0; at < block.length;) {
      const passes = passesFrom(block, at);
      const { line, loopEnd = line } = block[at]!;
      // The header runs once more to end its loop.
      const count = passes.length - Number(passes.length > 1 && passes.at(-1)!.length === 1);
      const loop = {
        kind: 'pass',
        path: call.path,
        line,
        lastLine: loopEnd,
        functionLine: call.line,
        count,
      } as const;
      const [first, ...body] = passes[choose(loop, failure ? count - 1 : 0)]! as [Stop, ...Stop[]];
      const isFailure = failure?.call === call && failure.line === line && first.results.has('(exception)');
      const text = isFailure ? failure.failure! : first.effect;
      if (text) lines.push({ path: call.path, line: first.lastLine, text, isFailure });
      shown.add(first);
      show(body, call);
      at += passes.reduce((sum, pass) => sum + pass.length, 0);
    }
  };

  for (const calls of functions) {
    const [{ path, line }] = calls as [Call];
    const onStack = calls.findIndex((call) => stackOf(failure).some((stop) => stop.call === call));
    const made = calls.flatMap((call, at) => (shown.has(byCall.get(call)![0]!.caller!) ? [at] : []));
    const usual =
      onStack >= 0 && (made.length === 0 || made.includes(onStack))
        ? onStack
        : (made.at(failure ? -1 : 0) ?? (failure ? calls.length - 1 : 0));
    const lastLine = calls
      .flatMap((call) => byCall.get(call)!)
      .reduce((last, stop) => Math.max(last, stop.lastLine), line);
    const call =
      calls[choose({ kind: 'call', path, line, lastLine, functionLine: line, count: calls.length }, usual)]!;
    if (call.arguments) lines.push({ path, line, text: call.arguments, isFailure: false });
    show(byCall.get(call)!, call);
  }
  return { lines, repeats };
}

/** The passes of the loop that starts here, each with its header first. Any other statement is one pass. */
function passesFrom(block: readonly Stop[], start: number): Stop[][] {
  const { line, loopEnd } = block[start]!;
  const passes = [[block[start]!]];
  for (let at = start + 1; loopEnd !== undefined && at < block.length; at++) {
    const stop = block[at]!;
    if (stop.line < line || stop.line > loopEnd) break;
    if (stop.line === line) passes.push([stop]);
    else passes.at(-1)!.push(stop);
  }
  return passes;
}

/** The choices after one step. Other functions go back to the calls that the shown lines make. */
export function stepped(choices: Choices, repeats: readonly Repeat[], repeat: Repeat, by: number): Choices {
  const own = repeats.filter(
    (each) => each.path === repeat.path && each.functionLine === repeat.functionLine,
  );
  const kept = repeats.filter(
    (each) => choices.has(keyOf(each)) && (each.kind === 'pass' || own.includes(each)),
  );
  const index = (repeat.shown + by + repeat.count) % repeat.count;
  return new Map([...kept.map((each) => [keyOf(each), each.shown] as const), [keyOf(repeat), index]]);
}
