import type { Job } from '../../job.ts';
import { effectText, failureText, namedValues, outcomeText } from '../../replies/trace-text.ts';
import {
  argumentsOf,
  Executions,
  isAnonymous,
  resultOf,
  startOf,
  type Execution,
} from '../../trace/executions.ts';
import { traceTest, type Story } from '../../trace/trace-test.ts';
import { variablesAt, type Frame, type Value } from '../../trace/trace.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** A trace as plain data, statement by statement, for inline values and for the debugger. */
export interface Replay {
  readonly test: string;
  /** How the test ended, and what the trace lacks. */
  readonly summary: readonly string[];
  /** In the order of their happening. */
  readonly stops: readonly Stop[];
  /** The traced files as they ran. */
  readonly texts: ReadonlyMap<string, string>;
}

export interface Call {
  readonly name: string;
  readonly path: string;
  /** That of its `def`. */
  readonly line: number;
  readonly arguments: string;
  readonly thread: number;
  readonly isTest: boolean;
}

/** A statement that is about to run, or the moment of the failure. */
export interface Stop {
  readonly call: Call;
  /** The statement that called or last resumed it. */
  readonly caller: Stop | undefined;
  readonly line: number;
  readonly lastLine: number;
  /** For `for` and `while`: the last line of the body. */
  readonly loopEnd: number | undefined;
  readonly variables: ReadonlyMap<string, Value>;
  /** What the statement went on to assign, return or raise, and the same as one line. */
  readonly results: ReadonlyMap<string, Value>;
  readonly effect: string;
  readonly failure?: string;
}

const WIDTH = 70;

export async function replay(workspace: Workspace, { test }: { test: string }, job: Job): Promise<Replay> {
  const { trace, notes } = (await traceTest(workspace, { test }, job)) as Story;
  const executions = new Executions(trace);
  const frames = trace.frames.filter((frame) => !isAnonymous(frame));
  const calls = new Map(frames.map((frame) => [frame, callOf(executions, frame)]));
  const byExecution = new Map<Execution | undefined, Stop>();
  const all = frames.flatMap((frame) => executions.of(frame)).sort((a, b) => startOf(a) - startOf(b));
  for (const execution of all) {
    const { frame, statement, before, effects } = execution;
    const result = resultOf(execution);
    const results = [...effects, [`(${result?.kind})`, result?.value] as const];
    byExecution.set(execution, {
      call: calls.get(frame)!,
      caller: byExecution.get(callerOf(executions, execution)),
      line: statement.first,
      lastLine: statement.last,
      loopEnd: /^(for|while)$/.test(statement.keyword) ? statement.blockEnd : undefined,
      variables: before,
      results: new Map(results.flatMap(([name, value]) => (value ? [[name, value]] : []))),
      effect: effectText(execution, WIDTH),
    });
  }

  const stops = [...byExecution.values()];
  const { text, differences } = failureText(trace);
  const { place, compared } = trace.failure ?? {};
  const raised = trace.steps.findLast(
    ({ kind, frame, line }) => kind === 'exception' && frame.path === place?.path && line === place.line,
  );
  const failing = byExecution.get(executions.at(raised));
  if (raised && failing) {
    const failure = [text.slice(text.indexOf(': ') + 2), ...differences].join('; ');
    const sides = compared
      ? ([
          ['(left)', compared.left],
          ['(right)', compared.right],
        ] as const)
      : [];
    const variables = new Map([...failing.variables, ...variablesAt(raised)]);
    const position = all.findLastIndex((each) => startOf(each) <= raised.index) + 1;
    stops.splice(position, 0, {
      ...failing,
      variables,
      results: new Map([...failing.results, ...sides]),
      failure,
    });
  }
  const paths = new Set(frames.map(({ path }) => path));
  return {
    test: trace.test,
    summary: [outcomeText(trace) + text, ...differences, ...notes],
    stops,
    texts: new Map([...paths].map((path) => [path, trace.source(path)?.text ?? ''])),
  };
}

function callOf(executions: Executions, frame: Frame): Call {
  const { path, thread } = frame;
  const { line = frame.line } =
    executions.trace.source(path)?.structure.definitions.find(({ firstLine }) => firstLine === frame.line) ??
    {};
  const given = [...(argumentsOf(frame) ?? [])].filter(([name]) => name !== 'self' && name !== 'cls');
  return {
    name: executions.nameOf(frame),
    path,
    line,
    thread,
    arguments: namedValues(given, WIDTH),
    isTest: frame.isTest === true,
  };
}

/** A comprehension or a lambda between the two is passed over. */
function callerOf(executions: Executions, execution: Execution): Execution | undefined {
  const entered = execution.frame.steps.findLast(
    ({ caller, index }) => caller && index <= startOf(execution),
  );
  const caller = executions.at(entered?.caller);
  return caller && isAnonymous(caller.frame) ? callerOf(executions, caller) : caller;
}
