import { z } from 'zod';
import { WhoTestsError } from '../../errors.ts';
import { groupByCause } from '../../history/causes.ts';
import { deepestUserFrame, failuresOf, statusOf, tally, type Run } from '../../history/run.ts';
import type { TestResult } from '../../runner/types.ts';
import { codeBlock, codeSpan, fitting, paragraphs } from '../markdown.ts';

const OUTCOMES = ['failed', 'error', 'passed', 'skipped', 'xfailed', 'xpassed'] as const;
const LONGEST_CAUSE = 4000;
const TESTS_PER_CAUSE = 10;

const frame = z.object({ path: z.string(), line: z.number(), user: z.boolean() });
const failure = z.object({
  type: z.string(),
  message: z.string(),
  statement: z.string().optional(),
  frames: z.array(frame),
});

/** The part of `whotests run --json` that a comment shows. */
const RESULTS = z.object({
  status: z.enum(['passed', 'failed', 'incomplete', 'running', 'needless']),
  counts: z.partialRecord(z.enum(OUTCOMES), z.number().int().min(0)),
  selected: z.number().optional(),
  seconds: z.number().optional(),
  coverage: z.object({ percent: z.number() }).optional(),
  failures: z
    .array(z.object({ id: z.string(), outcome: z.enum(OUTCOMES), failure: failure.optional() }))
    .default([]),
  problems: z.array(z.object({ cause: z.string() })).default([]),
  notes: z.array(z.string()).default([]),
});

export type Results = z.infer<typeof RESULTS>;

export function resultsOfRun(run: Run): Results {
  const { results } = run;
  return RESULTS.parse({
    ...run,
    status: statusOf(run),
    counts: tally(results),
    failures: failuresOf(run),
  });
}

export function resultsOfData(data: unknown): Results | undefined {
  return RESULTS.safeParse(data).data;
}

const VERDICTS: Record<Results['status'], string> = {
  passed: '✅ Tests passed',
  failed: '❌ Tests failed',
  incomplete: '⚠️ Tests did not complete',
  running: '⏳ Tests are still running',
  needless: '✅ No test needed to run',
};

/** The outcome, the counts, and each cause of failure that fits in `limit` characters. */
export function resultsMarkdown(results: Results, limit: number): string {
  const { status, counts, selected = 0, seconds, coverage, problems, notes } = results;
  const ended = Object.values(counts).reduce((sum, n) => sum + n, 0);
  const columns = [
    ...OUTCOMES.flatMap((outcome) =>
      counts[outcome] ? [[outcome === 'error' ? 'errors' : outcome, counts[outcome]]] : [],
    ),
    ...(selected > ended ? [['not run', selected - ended]] : []),
    ...(coverage ? [['coverage', `${Math.floor(coverage.percent * 10 + 1e-9) / 10}%`]] : []),
    ...(seconds !== undefined && ended > 0 ? [['time', `${seconds.toFixed(1)} s`]] : []),
  ];
  const row = (cell: (column: (string | number)[]) => unknown): string =>
    `| ${columns.map(cell).join(' | ')} |`;
  const remarks = [...new Set([...problems.map(({ cause }) => cause), ...notes])];
  const head = paragraphs(
    `### ${VERDICTS[status]}`,
    columns.length > 0 && [row(([name]) => name), row(() => '--:'), row(([, value]) => value)].join('\n'),
    remarks.length > 0 && codeBlock(remarks.join('\n'), Math.floor(limit / 8)),
  );
  return paragraphs(head, causesMarkdown(results, limit - head.length - 2));
}

function causesMarkdown({ failures }: Results, limit: number): string {
  // Grouping reads only the fields that the schema keeps.
  const blocks = groupByCause(failures as unknown as TestResult[]).map((tests) => {
    const [{ id, failure }, ...others] = tests;
    const frame = failure && deepestUserFrame(failure);
    const listed = others.slice(0, TESTS_PER_CAUSE).map((other) => `also ${other.id}`);
    const text = [
      frame && `${frame.path}:${frame.line}: ${failure.statement ?? ''}`,
      failure && `${failure.type}: ${failure.message.slice(0, LONGEST_CAUSE / 2)}`,
      ...listed,
      others.length > listed.length && `and ${others.length - listed.length} more tests`,
    ];
    return paragraphs(
      `**${codeSpan(id.slice(0, 500))}**`,
      failure && codeBlock(text.filter(Boolean).join('\n'), LONGEST_CAUSE),
    );
  });
  return fitting(blocks, limit, '\n\n');
}

/** Shows text as it is. A pass or fail heading is added only if the first line is clearly from `whotests run`. */
export function textMarkdown(text: string, whole: Results | undefined, limit: number): string {
  if (text.trim() === '') {
    throw new WhoTestsError(
      'no-results',
      'test_results is empty.',
      'Pass the reply of run_tests, or its run id.',
    );
  }
  const first = text.trimStart().split('\n', 1)[0]!;
  const counts = /^(Not a pass: )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+) in [^;]+;.* run \w+$/.exec(first);
  const status = !counts
    ? undefined
    : /\d (failed|error)/.test(counts[2]!)
      ? 'failed'
      : counts[1]
        ? 'incomplete'
        : 'passed';
  const head = `### ${status ? VERDICTS[status] : 'Test results'}`;
  // A reply is cut to a few hundred tokens, and the comment's readers cannot ask for the rest.
  const rest = whole && /^\+\d+ more cause/m.test(text) ? causesMarkdown(whole, Math.floor(limit * 0.7)) : '';
  return paragraphs(head, codeBlock(text, limit - head.length - rest.length - 4), rest);
}
