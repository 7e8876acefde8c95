import { z } from 'zod';
import { listingReply } from '../../replies/listing.ts';
import { listTests } from '../../runs/list-tests.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE } from '../tool.ts';

export const listTestsTool = defineTool({
  name: 'list_tests',
  description:
    "Counts tests by file, or names them when narrowed. keyword and marker are pytest's -k and -m.",
  input: {
    path: z.string().optional(),
    keyword: z.string().optional(),
    marker: z.string().optional(),
    ...PAGING,
  },
  annotations: RUNS_PROJECT_CODE,
  run: async (workspace, args, job) => listingReply(await listTests(workspace, args, job), args, args),
});
