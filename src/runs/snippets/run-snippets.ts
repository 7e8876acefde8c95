import { runsOf } from '../../attribution/lines.ts';
import { displayPercent } from '../../attribution/percentage.ts';
import type { RecordedFile } from '../../attribution/recording.ts';
import { statusOf, tally, type Run, type RunCoverage, type RunProblem } from '../../history/run.ts';
import { statementStarts } from '../../python/statements/branches.ts';
import { loadParser } from '../../python/parser.ts';
import { readStructure } from '../../python/structure.ts';
import { runPytest } from '../../runner/run.ts';
import type { RunEvent } from '../../runner/types.ts';
import { noteEvidence } from '../../workspace/evidence.ts';
import { history } from '../../workspace/results.ts';
import { runWithin, type TestJob } from '../run-tests.ts';
import { withSnippets, type SnippetProject, type Snippets } from './snippet-project.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface SnippetRequest extends Snippets {
  readonly keyword?: string | undefined;
  readonly failFast?: boolean | undefined;
  /** Seconds for all the tests together. 0 is no limit. */
  readonly timeout?: number | undefined;
}

const DEFAULT_SECONDS = 30;
/** Extra time, so that a hanging test reaches its own timeout first and is reported with its stack. */
const GRACE_SECONDS = 3;

/** Runs tests against a module, both given as text. The workspace's own results and coverage stay as they are. */
export function runSnippets(
  workspace: Workspace,
  request: SnippetRequest,
  seconds: number,
  job: TestJob,
): Promise<Run> {
  return runWithin(workspace, { seconds, queued: false }, job, async (active, own) => {
    const run = await withSnippets(workspace, request, (project) =>
      runIn(project, request, active.start, own),
    );
    const counts = Object.entries(tally(run.results)).flatMap(([outcome, n]) =>
      n > 0 ? `${n} ${outcome}` : [],
    );
    const facts = [counts.join(', ') || 'No test ran'];
    if (run.coverage) facts.push(`${run.coverage.display}% of the module's statements ran`);
    const passed = statusOf(run) === 'passed' && tally(run.results).passed > 0;
    const { testCode, sourceCode: source } = request;
    noteEvidence(workspace, { testCode, source, kind: 'ran', facts, passed });
    workspace.service(history).append(run);
    workspace.service(history).compact();
    return run;
  });
}

async function runIn(
  project: SnippetProject,
  request: SnippetRequest,
  start: Run,
  job: TestJob,
): Promise<Run> {
  const { root, interpreter, sourcePath, source } = project;
  const { keyword, failFast, timeout = DEFAULT_SECONDS } = request;
  const stop = new AbortController();
  const cancel = (): void => stop.abort();
  const timer = timeout > 0 ? setTimeout(cancel, Math.min(timeout + GRACE_SECONDS, 1e6) * 1000) : undefined;
  if (job.signal?.aborted) cancel();
  job.signal?.addEventListener('abort', cancel);
  let current: string | undefined;
  const onEvent = (event: RunEvent): void => {
    // Python's start-up is not the tests' time.
    if (event.kind === 'collected') timer?.refresh();
    if (event.kind === 'started') current = event.id;
    job.onEvent?.(event);
  };
  const [outcome] = await Promise.all([
    runPytest(
      { root, directory: '.', interpreter, args: [], keyword, failFast, timeout, record: 'lines' },
      { ...job, signal: stop.signal, onEvent },
    ).finally(() => clearTimeout(timer)),
    loadParser(),
  ]);
  const { results, collected, recording } = outcome;
  const problems: RunProblem[] = [...outcome.problems];
  const late = outcome.ending === 'cancelled' && !job.signal?.aborted;
  if (late) {
    const cause = `The tests did not end within ${timeout} s; ${current ?? 'an import'} was running.`;
    problems.push({ code: 'timeout', cause, fix: 'Look for an endless loop, or give a higher timeout.' });
  }
  const file = recording.files.get(sourcePath);
  const coverage = outcome.ending === 'finished' && results.length > 0 ? coverageOf(source, file) : undefined;
  if (coverage?.percent === 0 && !problems.some(({ warning }) => !warning)) {
    const cause = `The tests never imported source_code, which was saved as ${sourcePath}.`;
    problems.push({
      code: 'source-not-used',
      cause,
      fix: 'Import it by a name that Python does not have already.',
    });
  }
  return {
    ...start,
    seconds: (Date.now() - start.time) / 1000,
    ending: late ? 'timeout' : outcome.ending,
    selected: Math.max(collected.length, results.length),
    results,
    problems,
    coverage,
    snippet: true,
  };
}

function coverageOf(source: string, file: RecordedFile | undefined): RunCoverage {
  const structure = readStructure(source);
  const startOf = statementStarts(structure);
  const traces = file ? [file.outside, ...file.footprints] : [];
  const ran = new Set(traces.flatMap(({ lines }) => [...lines].map((line) => startOf(line))));
  const { statements } = structure;
  const missed = statements.filter((line) => !ran.has(line));
  const percent =
    statements.length === 0 ? 100 : (100 * (statements.length - missed.length)) / statements.length;
  return { percent, display: displayPercent(percent, 0), missing: runsOf(missed, statements) };
}
