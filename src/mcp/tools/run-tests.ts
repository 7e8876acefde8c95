import { z } from 'zod';
import { WhoTestsError } from '../../errors.ts';
import { runReply } from '../../replies/run.ts';
import { awaitRun, cancelRun, startTests } from '../../runs/run-tests.ts';
import { runSnippets } from '../../runs/snippets/run-snippets.ts';
import { defineTool, RUNS_PROJECT_CODE, SINCE, TESTS } from '../tool.ts';

/** Clients give up on a request after 60 s. */
export const PATIENCE_SECONDS = 50;

const text = z.string().optional();
const flag = z.boolean().optional();

export const runTestsTool = defineTool({
  name: 'run_tests',
  description:
    'Runs pytest (all tests unless narrowed) and records what each test runs. Gives counts, coverage and ' +
    'failures by cause. After an edit, use affected. Or runs test_code against source_code in a temporary folder.',
  input: {
    tests: TESTS,
    keyword: text.describe('-k'),
    marker: text.describe('-m'),
    last_failed: flag,
    affected: flag,
    since: SINCE,
    covering: text.describe('only the tests that run this file, function or line'),
    fail_fast: flag,
    isolated: flag.describe('slower; makes affected exact'),
    timeout: z.number().min(0).optional().describe('seconds per test'),
    workers: z.number().int().min(0).max(256).optional(),
    wait: z.number().min(0).optional().describe('seconds until it answers with a run id and goes on'),
    run_id: text.describe('waits again for that run, or with cancel stops it'),
    cancel: flag,
    source_code: text,
    test_code: text,
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, args, job) {
    const { run_id, cancel, source_code, test_code, wait = PATIENCE_SECONDS, ...rest } = args;
    const { last_failed: lastFailed, fail_fast: failFast, ...request } = rest;
    const seconds = Math.min(wait, 86_400);
    const id = run_id?.trim().toLowerCase();
    if (id)
      return runReply(await (cancel ? cancelRun(workspace, id) : awaitRun(workspace, id, seconds, job)));
    if (cancel)
      throw new WhoTestsError('bad-arguments', 'cancel needs a run_id.', 'Pass the id from the reply.');
    if (source_code !== undefined || test_code !== undefined) {
      const snippets = { ...request, failFast, sourceCode: source_code ?? '', testCode: test_code ?? '' };
      return runReply(await runSnippets(workspace, snippets, seconds, job));
    }
    return runReply(await startTests(workspace, { ...request, lastFailed, failFast }, seconds, job));
  },
});
