import { z } from 'zod';
import { affectedReply } from '../../replies/affected.ts';
import { findAffected } from '../../queries/affected.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE, SINCE } from '../tool.ts';

export const affectedTestsTool = defineTool({
  name: 'affected_tests',
  description: 'Tests that edits since the last run, or since a git ref, can affect, and why. Runs no test.',
  input: { since: SINCE, files: z.array(z.string()).optional(), ...PAGING },
  // It imports the project in the sandbox, which lets through what `sandbox-allow` lists.
  annotations: { ...RUNS_PROJECT_CODE, destructiveHint: false, idempotentHint: true },
  run: async (workspace, { since, files, ...paging }, job) =>
    affectedReply(await findAffected(workspace, { since, files }, job), paging),
});
