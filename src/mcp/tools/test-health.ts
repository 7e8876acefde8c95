import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { HEALTH_KINDS } from '../../history/health-kinds.ts';
import type { Job, Progress } from '../../job.ts';
import { healthReply } from '../../replies/health.ts';
import { testHealth } from '../../health/test-health.ts';
import { checkStability } from '../../health/check-stability.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE, TESTS } from '../tool.ts';
import { PATIENCE_SECONDS } from './run-tests.ts';

interface Check {
  readonly done: Promise<unknown>;
  readonly cancel: AbortController;
  progress?: Progress;
  caller: Job;
}

/** The check that has outlasted a call. The next call waits for it. */
const pending = (): { check?: Check | undefined } => ({});

export const testHealthTool = defineTool({
  name: 'test_health',
  description:
    'Slow, flaky, order-dependent and idle tests, from past runs. repeat reruns tests shuffled, and finds polluters.',
  input: {
    kind: z.enum(HEALTH_KINDS).optional(),
    repeat: z.number().int().min(1).max(1000).optional(),
    seed: z.number().int().optional(),
    tests: TESTS,
    ...PAGING,
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, { repeat, seed, tests, ...args }, job) {
    const state = workspace.service(pending);
    if (!state.check && (repeat ?? seed ?? tests) !== undefined) {
      const cancel = new AbortController();
      const onProgress = (progress: Progress): void => {
        check.progress = progress;
        check.caller.onProgress?.(progress);
      };
      const done = checkStability(
        workspace,
        { repeat: repeat ?? 1, seed, tests },
        { signal: cancel.signal, onProgress },
      );
      const check: Check = { done, cancel, caller: job };
      state.check = check;
    }
    if (state.check) {
      const { check } = state;
      const ended = await waitFor(check, job).catch((error: unknown) => {
        state.check = undefined;
        throw error;
      });
      if (!ended) {
        const { message = 'Waiting for another run', done = 0, total = 1 } = check.progress ?? {};
        const text = `Still checking. ${message} (${done} of ${total}). Call test_health again for the result.`;
        return { text, data: { running: true } };
      }
      state.check = undefined;
    }
    return healthReply(await testHealth(workspace, args, job), args.kind, args);
  },
});

async function waitFor(check: Check, job: Job): Promise<boolean> {
  const patience = new AbortController();
  job.signal?.addEventListener('abort', () => check.cancel.abort(), patience);
  check.caller = job;
  try {
    return await Promise.race([check.done.then(() => true), sleep(PATIENCE_SECONDS * 1000, false, patience)]);
  } finally {
    check.caller = {};
    patience.abort();
  }
}
