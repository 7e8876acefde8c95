import { type Run, type RunProblem, statusOf } from '../../history/run.ts';
import { runReply } from '../../replies/run.ts';
import { lines } from '../../replies/text/reply.ts';
import { type WatchEvent, watchTests } from '../../runs/watch/watch-tests.ts';
import { runTests, type TestEvent, type TestRequest } from '../../runs/run-tests.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { inEditorWords } from '../advice.ts';
import type { StreamingJob } from '../protocol.ts';
import { standingTests } from './standing-tests.ts';

/** A run's outcome, without the results that were already sent as events. */
export interface RunEnd {
  readonly kind: 'end';
  readonly status: ReturnType<typeof statusOf>;
  /** No test was affected. Others may still be failing. */
  readonly nothingToRun: boolean;
  readonly text: string;
  /** What kept tests from running. */
  readonly problems: readonly RunProblem[];
}

type Event = Exclude<WatchEvent, { kind: 'end' }>;

function endOf(workspace: Workspace, run: Run): RunEnd {
  workspace.service(standingTests).noteRun(run);
  // The Test Explorer shows each failure and problem by itself.
  const [headline] = runReply(run, { terminal: true }).text.split('\n', 1);
  return {
    kind: 'end',
    status: statusOf(run),
    nothingToRun: run.ending === 'needless',
    text: lines(
      headline!.replace(`; run ${run.id}`, ''),
      ...run.notes.map((note) => inEditorWords(note).text),
    ),
    problems: run.problems.filter(({ warning }) => !warning),
  };
}

export async function run(
  workspace: Workspace,
  request: TestRequest,
  job: StreamingJob<Exclude<TestEvent, { kind: 'end' }>>,
): Promise<RunEnd> {
  const ended = await runTests(workspace, request, {
    ...job,
    onEvent: (event) => event.kind !== 'end' && job.onEvent?.(event),
  });
  if (ended.ending === 'needless' && !request.tests) workspace.service(standingTests).noteUnaffected();
  return endOf(workspace, ended);
}

export async function watch(
  workspace: Workspace,
  request: { readonly tests?: readonly string[]; readonly confirm?: boolean },
  job: StreamingJob<Event | RunEnd>,
): Promise<void> {
  await watchTests(workspace, request, {
    ...job,
    onEvent(event) {
      if (event.kind === 'idle' && event.unaffected && !request.tests)
        workspace.service(standingTests).noteUnaffected();
      job.onEvent?.(event.kind === 'end' ? endOf(workspace, event.run) : event);
    },
  });
}
