import { workflowCommands } from '../github/ci/workflow-commands.ts';
import type { CiSummary } from '../github/ci/summary.ts';
import type { ReportSummary } from '../report/write-report.ts';
import { count, lines, type Reply } from './text/reply.ts';

export function reportReply(
  report: ReportSummary & { readonly path: string; readonly bytes: number },
): Reply {
  const { path, bytes, percent, files, tests, warnings } = report;
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  const contents = `${percent}% covered, ${count(files, 'file')}, ${count(tests, 'test')}`;
  return { text: lines(`Wrote ${path} (${size}): ${contents}`, ...warnings), data: report };
}

/**
 * GitHub Actions treats printed lines as commands, so the project's text appears only escaped inside our
 * commands.
 */
export function actionsReply(summary: CiSummary): Reply {
  const commands = workflowCommands(summary.annotations);
  const outcome = `Wrote the job's summary, and ${commands.length} of ${count(summary.annotations.length, 'annotation')}.`;
  return { text: lines(...commands, outcome), data: summary };
}
