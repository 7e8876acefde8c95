import type { Exported } from '../export/export-results.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { count, lines, type Reply } from './text/reply.ts';

export function exportReply(exported: Exported): Reply {
  const { path, bytes, holds, doubts, notes } = exported;
  const contents = Object.entries(holds).map(([noun, number]) => count(number, noun));
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${Math.round(bytes / 1e6)} MB`;
  return {
    text: lines(`Wrote ${path}: ${[...contents, size].join(', ')}`, ...notes, doubts && doubtsText(doubts)),
    data: exported,
  };
}
