import { posix } from 'node:path';
import type { Value } from '../../trace/trace.ts';
import { show } from '../../trace/values.ts';
import type { Replay, Stop } from '../engine/replay.ts';
import { firstPosition, positionAfter, stackOf, type Move } from './moves.ts';

/** A request of the Debug Adapter Protocol, with those of its arguments that are used. */
export interface Request {
  readonly seq: number;
  readonly command: string;
  readonly arguments?: {
    readonly source?: { readonly path?: string };
    readonly breakpoints?: readonly { readonly line: number }[];
    readonly frameId?: number;
    readonly variablesReference?: number;
    readonly expression?: string;
  };
}

/** Between the workspace's paths and the editor's. */
export interface Paths {
  absolute(path: string): string;
  relative(path: string): string;
}

type Parts = Iterable<readonly [string, Value]>;

const MOVES = new Set(['next', 'stepIn', 'stepOut', 'stepBack', 'continue', 'reverseContinue']);
/** Stepping through time needs one order, so the test's threads are shown as one. */
const THREAD = 1;
const WIDTH = 120;
const NAME_AND_PARTS = /^\w+|\.(\w+)|\[([^\]]+)\]/gy;

/** A debug adapter over a recorded trace. It runs no code, and does not depend on VS Code. */
export class ReplaySession {
  private position: number;
  private sequence = 0;
  private readonly breakpoints = new Map<string, readonly number[]>();
  /** What each `variablesReference` stands for, from 1. They last until the next move. */
  private containers: Parts[] = [];

  constructor(
    private readonly replay: Replay,
    private readonly paths: Paths,
    private readonly send: (message: object) => void,
  ) {
    this.position = firstPosition(replay.stops);
  }

  handle(request: Request): void {
    const { seq, command } = request;
    const response = { type: 'response', request_seq: seq, command };
    const body = this.answer(request);
    if (typeof body === 'string') return this.post({ ...response, success: false, message: body });
    this.post({ ...response, success: true, body });
    if (command === 'initialize') this.tell('initialized');
    else if (command === 'configurationDone') {
      this.tell('output', { output: `${this.replay.summary.join('\n')}\n` });
      this.tellStopped('entry');
    } else if (MOVES.has(command)) this.move(command as Move);
  }

  private get stack(): Stop[] {
    return stackOf(this.replay.stops[this.position]);
  }

  /** A string says why there is no answer. */
  private answer({ command, arguments: given = {} }: Request): object | string {
    const { variables, results, failure } = this.stack[(given.frameId ?? 1) - 1] ?? this.stack[0]!;
    switch (command) {
      case 'initialize':
        return {
          supportsConfigurationDoneRequest: true,
          supportsStepBack: true,
          supportsEvaluateForHovers: true,
        };
      case 'setBreakpoints':
        return this.setBreakpoints(
          given.source?.path ?? '',
          given.breakpoints?.map(({ line }) => line) ?? [],
        );
      case 'threads':
        return { threads: [{ id: THREAD, name: this.replay.test }] };
      case 'stackTrace':
        return {
          stackFrames: this.stack.map(({ call: { name, path }, line }, at) => ({
            ...{ id: at + 1, name, line, column: 1 },
            source: { name: posix.basename(path), path: this.paths.absolute(path) },
          })),
        };
      case 'scopes':
        return {
          scopes: [
            { name: 'Variables', variablesReference: this.containers.push(variables) },
            ...(results.size > 0
              ? [
                  {
                    name: failure ? 'Failure' : 'After this line',
                    variablesReference: this.containers.push(results),
                  },
                ]
              : []),
          ],
        };
      case 'variables': {
        const parts = [...(this.containers[given.variablesReference! - 1] ?? [])];
        return {
          variables: parts.map(([name, value]) => ({
            name,
            value: show(value, WIDTH),
            ...this.about(value),
          })),
        };
      }
      case 'evaluate': {
        const value = lookUp(variables, given.expression?.trim() ?? '');
        return value
          ? { result: show(value, WIDTH), ...this.about(value) }
          : 'A replay holds only the recorded variables and their parts.';
      }
      default:
        return MOVES.has(command) ||
          /^(launch|configurationDone|setExceptionBreakpoints|disconnect)$/.test(command)
          ? {}
          : 'A replay cannot do that.';
    }
  }

  private about({ type, parts }: Value): { type: string; variablesReference: number } {
    return { type, variablesReference: parts.length > 0 ? this.containers.push(parts) : 0 };
  }

  private setBreakpoints(file: string, lines: readonly number[]): object {
    const path = this.paths.relative(file);
    this.breakpoints.set(path, lines);
    return {
      breakpoints: lines.map((line) => {
        const stop = this.replay.stops.find((each) => each.call.path === path && holds(each, line));
        return stop
          ? { verified: true, line: stop.line }
          : { verified: false, message: 'The trace has no step on this line.' };
      }),
    };
  }

  private isBreakpoint(stop: Stop): boolean {
    return this.breakpoints.get(stop.call.path)?.some((line) => holds(stop, line)) ?? false;
  }

  private move(move: Move): void {
    this.position = positionAfter(this.replay.stops, this.position, move, (stop) => this.isBreakpoint(stop));
    this.containers = [];
    this.tellStopped(this.isBreakpoint(this.stack[0]!) ? 'breakpoint' : 'step');
  }

  private tellStopped(reason: string): void {
    const { failure } = this.stack[0]!;
    const end = { 0: 'Start of the trace', [this.replay.stops.length - 1]: 'End of the trace' }[
      this.position
    ];
    const why = failure
      ? { reason: 'exception', description: 'Paused at the failure', text: failure }
      : { reason, description: end };
    this.tell('stopped', { ...why, threadId: THREAD, allThreadsStopped: true });
  }

  private tell(event: string, body?: object): void {
    this.post({ type: 'event', event, body });
  }

  private post(message: object): void {
    this.send({ seq: ++this.sequence, ...message });
  }
}

const holds = ({ line, lastLine }: Stop, wanted: number): boolean => line <= wanted && wanted <= lastLine;

/** `cart.items[0]["name"]` */
function lookUp(variables: Parts, expression: string): Value | undefined {
  const steps = [...expression.matchAll(NAME_AND_PARTS)];
  if (steps.map(([text]) => text).join('') !== expression) return undefined;
  let value: Value | undefined;
  for (const [text, field, key] of steps) {
    const name = field ?? key?.replaceAll('"', "'") ?? text;
    value = [...(value?.parts ?? variables)].find(([each]) => each === name)?.[1];
    if (!value) break;
  }
  return value;
}
