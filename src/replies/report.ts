import type { ReportSummary } from '../workspace/report.ts';
import { count, lines, type Reply } from './reply.ts';

export function reportReply(
  report: ReportSummary & { readonly path: string; readonly bytes: number },
): Reply {
  const { path, bytes, percent, files, tests, warnings } = report;
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  const contents = `${percent}% covered, ${count(files, 'file')}, ${count(tests, 'test')}`;
  return { text: lines(`Wrote ${path} (${size}): ${contents}`, ...warnings), data: report };
}
