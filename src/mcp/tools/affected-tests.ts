import { z } from 'zod';
import { affectedReply } from '../../replies/affected.ts';
import { findAffected } from '../../queries/affected.ts';
import { defineTool, PAGING, READ_ONLY, SINCE } from '../tool.ts';

export const affectedTestsTool = defineTool({
  name: 'affected_tests',
  description: 'Tests that edits since the last run, or since a git ref, can affect, and why. Runs nothing.',
  input: { since: SINCE, files: z.array(z.string()).optional(), ...PAGING },
  annotations: READ_ONLY,
  run: async (workspace, { since, files, ...paging }) =>
    affectedReply(await findAffected(workspace, { since, files }), paging),
});
