import type { Traced } from '../trace/trace-test.ts';
import type { Paging } from './text/page.ts';
import type { Reply } from './text/reply.ts';
import { comparisonReply } from './trace-comparison.ts';
import { storyReply } from './trace-story.ts';
import { valuesReply } from './trace-values.ts';

export function traceReply(traced: Traced, paging: Paging): Reply {
  if (traced.kind === 'comparison') return comparisonReply(traced, paging);
  return traced.kind === 'story' ? storyReply(traced, paging) : valuesReply(traced, paging);
}
