import type { Stop } from '../engine/replay.ts';

export type Move = 'next' | 'stepIn' | 'stepOut' | 'stepBack' | 'continue' | 'reverseContinue';

export function stackOf(stop: Stop | undefined): Stop[] {
  const stack: Stop[] = [];
  for (; stop; stop = stop.caller) stack.push(stop);
  return stack;
}

/** Where a replay opens: at the failure, or else at the test's first line. */
export function firstPosition(stops: readonly Stop[]): number {
  const failure = stops.findIndex((stop) => stop.failure !== undefined);
  return failure >= 0
    ? failure
    : Math.max(
        0,
        stops.findIndex(({ call }) => call.isTest),
      );
}

/** Where a move ends. No move passes a breakpoint, the failure, or an end of the trace. */
export function positionAfter(
  stops: readonly Stop[],
  from: number,
  move: Move,
  isBreakpoint: (stop: Stop) => boolean,
): number {
  const direction = move === 'stepBack' || move === 'reverseContinue' ? -1 : 1;
  const isGoal = goalOf(stops, from, move);
  let at = from;
  for (let stop; (stop = stops[at + direction]);) {
    at += direction;
    if (isGoal(stop) || stop.failure !== undefined || isBreakpoint(stop)) break;
  }
  return at;
}

function goalOf(stops: readonly Stop[], from: number, move: Move): (stop: Stop) => boolean {
  const { call } = stops[from]!;
  if (move === 'continue' || move === 'reverseContinue') return () => false;
  if (move === 'stepIn' || move === 'stepBack') {
    const rest = move === 'stepIn' ? stops.slice(from + 1) : stops.slice(0, from);
    const isAlone = !rest.some((stop) => stop.call.thread === call.thread);
    return (stop) => isAlone || stop.call.thread === call.thread;
  }
  // Other tasks and threads may run before a call goes on.
  const goingOn = new Set(stops.slice(from + 1).map((stop) => stop.call));
  const stack = stackOf(stops[from]).slice(move === 'next' ? 0 : 1);
  const goal = stack.find((stop) => goingOn.has(stop.call))?.call;
  const outermost = stackOf(stops[from]).at(-1)!.call;
  return (stop) => (goal ? stop.call === goal : stackOf(stop).at(-1)!.call !== outermost);
}
