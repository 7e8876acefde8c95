import { z } from 'zod';
import { exportReply } from '../../replies/export.ts';
import { FORMAT_NAMES } from '../../export/formats.ts';
import { exportResults } from '../../export/export-results.ts';
import { defineTool } from '../tool.ts';

export const exportResultsTool = defineTool({
  name: 'export_results',
  description: 'Write the latest results or coverage to a file. Replaces only earlier exports.',
  input: { format: z.enum(FORMAT_NAMES), path: z.string().optional() },
  // It overwrites an earlier export.
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  run: async (workspace, { format, path }, job) =>
    exportReply(await exportResults(workspace, { format, path }, job)),
});
