import { z } from 'zod';
import { exportResults } from '../../export/export-results.ts';
import { FORMAT_NAMES } from '../../export/formats.ts';
import { findAffected } from '../../queries/affected.ts';
import { affectedReply } from '../../replies/affected.ts';
import { exportReply } from '../../replies/export.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE, SINCE, TEXT } from '../tool.ts';

export const RESULT_TOOLS = [
  defineTool({
    name: 'affected_tests',
    description:
      'Tests that edits since the last run, or since a git ref, can affect, and why. Runs no test.',
    input: { since: SINCE, files: z.array(z.string()).optional(), ...PAGING },
    // It imports the project in the sandbox, which lets through what `sandbox-allow` lists.
    annotations: { ...RUNS_PROJECT_CODE, destructiveHint: false, idempotentHint: true },
    run: async (workspace, { since, files, ...paging }, job) =>
      affectedReply(await findAffected(workspace, { since, files }, job), paging),
  }),

  defineTool({
    name: 'export_results',
    description: 'Write the latest results or coverage to a file. Replaces only earlier exports.',
    input: { format: z.enum(FORMAT_NAMES), path: TEXT },
    // It overwrites an earlier export.
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
    run: async (workspace, { format, path }, job) =>
      exportReply(await exportResults(workspace, { format, path }, job)),
  }),
];
