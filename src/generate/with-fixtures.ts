import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { RUNS } from './confirm.ts';
import { generate, type GenerationTask, type Suite } from './generate.ts';
import { GeneratorRunner } from './generator-runner.ts';
import { OpenWork } from './open-work.ts';
import type { Stages } from './protocol.ts';

export type ProjectSetup = Pick<
  Stages['application']['request'],
  'args' | 'turns' | 'testFiles' | 'supportFiles' | 'applicationFiles'
>;

/** For pytest to end its session, after the time that the search is given. */
const ENDING_SECONDS = 1.5;
const GRACE_SECONDS = 5;
/** The module's other functions are searched only when this much time is left. */
const LEAST_SECONDS = 5;

/**
 * Writes tests for an application's views and for its functions that use the database, with the project's
 * fixtures. The module's other functions get theirs as any module's do, in the same file.
 */
export async function generateWithFixtures(
  task: GenerationTask,
  setup: ProjectSetup,
  job: Job,
): Promise<Suite & { notes: string[] }> {
  const { source, baseline, focus } = task;
  const started = performance.now();
  const all = new OpenWork(source, baseline, focus);
  job.onProgress?.({ message: "trying tests with the project's fixtures", done: 1, total: 4 });
  const { found, unfenced } = await ask(task, setup, all, job);
  const seconds = task.seconds - (performance.now() - started) / 1000;
  if (found.taken.length === 0)
    return { ...(await generate({ ...task, seconds: Math.max(seconds, task.seconds / 3) }, job)), notes: [] };

  const isTaken = (name: string): boolean => found.taken.some((each) => `${name}::`.startsWith(`${each}::`));
  const rest = new OpenWork(source, baseline, focus, (name) => !isTaken(name));
  const isPlain = ({ name, line, bodyLine }: OpenWork['functions'][number]): boolean =>
    !/(^|::)_/.test(name) &&
    !/\brequest\b/.test(
      source.text
        .split('\n', bodyLine)
        .slice(line - 1, -1)
        .join(),
    ) &&
    !found.taken.some((each) => each.startsWith(`${name.split('::')[0]}::`));
  const isWorthIt = rest.wantedLines.length + rest.mutants.length > 0 && rest.functions.some(isPlain);
  const notes = [...found.notes];
  const others =
    isWorthIt && seconds >= LEAST_SECONDS
      ? await generate(
          { ...task, seconds, isWanted: (name) => !isTaken(name), alongside: found.code },
          job,
        ).catch((error: unknown) => {
          if (!(error instanceof WhoTestsError)) throw error;
          notes.push(`The module's other functions were not tried: ${error.message}`);
        })
      : undefined;
  const own = others ? new OpenWork(source, baseline, focus, isTaken) : all;
  const { lines, mutants, gaps } = own.after(found.tests, found, all.mutants);
  const sum = <Key extends string>(one: Record<Key, number>, other?: Record<Key, number>) =>
    Object.fromEntries(
      (Object.keys(one) as Key[]).map((key) => [key, one[key] + (other?.[key] ?? 0)]),
    ) as Record<Key, number>;
  const tests = found.tests.map(({ name, definition, lines, kills }) => ({
    name,
    definition,
    basis: 'pinned' as const,
    cases: 1,
    newLines: own.newLines(lines),
    kills: kills.length,
  }));
  return {
    testCode: others?.tests.length ? others.testCode : found.code,
    tests: [...tests, ...(others?.tests ?? [])],
    runs: RUNS.length,
    lines: sum(lines, others?.lines),
    mutants: sum(mutants, others?.mutants),
    suspectedBugs: [...found.bugs, ...(others?.suspectedBugs ?? [])].sort((a, b) => a.line - b.line),
    blocked: [
      ...found.blocked,
      ...(others?.blocked ?? []).filter(({ definition }) => definition && !isTaken(definition)),
    ],
    gaps: [...gaps, ...(others?.gaps ?? [])],
    dropped: found.dropped + (others?.dropped ?? 0),
    outOfTime: !found.exhausted || (others ? others.outOfTime : isWorthIt && seconds < LEAST_SECONDS),
    importable: true,
    unfenced,
    ...(others?.model && { model: others.model }),
    notes,
  };
}

async function ask(
  {
    source,
    interpreter,
    seconds,
    edgeCases,
    module,
    path,
    importRoot,
    testPath,
    focus,
    allow,
  }: GenerationTask,
  setup: ProjectSetup,
  { wantedLines, mutants }: OpenWork,
  job: Job,
): Promise<{ found: Stages['application']['result']; unfenced: string }> {
  const subject = { module, path, importRoot, testPath, focus, allow, wantedLines };
  const runner = new GeneratorRunner(
    interpreter,
    { ...subject, importSeconds: seconds, source: source.text },
    job.signal,
  );
  try {
    const found = await runner.run(
      'application',
      { ...setup, mutants, edgeCases, seconds: seconds - ENDING_SECONDS },
      { limitSeconds: seconds + GRACE_SECONDS },
    );
    if (!('crashed' in found)) return { found, unfenced: runner.unfenced };
    throw new WhoTestsError(
      'out-of-time',
      "pytest ended, or the budget ran out, before a test with the project's fixtures was confirmed.",
      'Allow more time, or ask for one view, as in views.py::name.',
    );
  } finally {
    await runner.dispose();
  }
}
