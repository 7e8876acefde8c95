import type { Comment } from '../github/comments/put-comment.ts';
import type { TestPr } from '../github/pull-request/create-test-pr.ts';
import { clip, lines, type Reply } from './text/reply.ts';

export function testPrReply(pr: TestPr): Reply {
  return { text: lines(outcome(pr), ...pr.notes), data: pr };
}

function outcome(pr: TestPr): string {
  const { state, url, number, path, repository, base, branch, fork, needsFork, title, body } = pr;
  const adds = `adds ${path}${fork ? ` from the fork ${fork}` : ''}`;
  switch (state) {
    case 'opened':
      return `Opened pull request #${number}: ${url}\nIt ${adds}.`;
    case 'open':
      return `Pull request #${number} is open: ${url}\nIt ${adds}.`;
    case 'closed':
    case 'merged':
      return `Pull request #${number} had these very tests and was ${state}, so none was opened: ${url}`;
    case 'present':
      return `${repository} already has these very tests on ${base}, as ${path}, so no pull request was opened.`;
    case 'planned': {
      const how =
        needsFork === undefined ? ' (no token, so rights were not checked)' : needsFork ? ' in a fork' : '';
      return `Dry run: would add ${path} to ${repository}@${base}, from the branch ${branch}${how}.\n${title}\n\n${clip(body, 1200)}\n`;
    }
  }
}

export function commentReply(comment: Comment): Reply {
  return { text: `${comment.updated ? 'Updated the comment' : 'Commented'}: ${comment.url}`, data: comment };
}
