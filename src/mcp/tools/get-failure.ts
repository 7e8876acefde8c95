import { z } from 'zod';
import { DETAILS, failureReply } from '../../replies/failure.ts';
import { getFailure } from '../../repair/get-failure.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const getFailureTool = defineTool({
  name: 'get_failure',
  description:
    'Why a test failed: assertion, values, place, suspect lines. Omit test for all, grouped by cause.',
  input: { test: z.string().optional(), detail: z.enum(DETAILS).optional(), ...PAGING },
  annotations: READ_ONLY,
  run: async (workspace, args) =>
    failureReply(await getFailure(workspace, args), args.detail ?? 'brief', args),
});
