import { WhoTestsError } from '../../errors.ts';
import { unless, type GitHubApi } from '../api.ts';
import { BODY_LIMIT } from '../markdown.ts';
import type { Upstream } from '../pull-request/open-pull-request.ts';

/** Identifies our comment. It is matched at the very start, so that a comment quoting ours does not match. */
const MARKER = '<!-- whotests:results -->\n';
const PAGE_SIZE = 100;

export const COMMENT_LIMIT = BODY_LIMIT - MARKER.length;

export interface Comment {
  readonly url: string;
  readonly updated: boolean;
}

export async function putComment(
  api: GitHubApi,
  { owner, repo }: Upstream,
  number: number,
  markdown: string,
): Promise<Comment> {
  const pull = await unless(
    [404],
    api.call('read the pull request', (rest) => rest.pulls.get({ owner, repo, pull_number: number })),
  );
  if (!pull) {
    throw new WhoTestsError(
      'no-pull-request',
      `${owner}/${repo} has no pull request ${number}.`,
      'Pass the number at the end of the pull request’s URL.',
    );
  }
  const body = MARKER + api.redact(markdown);
  const where = { owner, repo, issue_number: number };
  const earlier = await findOurs(api, where);
  if (earlier !== undefined) {
    const updated = await unless(
      [403, 404],
      api.call('update the comment', (rest) =>
        rest.issues.updateComment({ owner, repo, comment_id: earlier, body }),
      ),
    );
    if (updated) return { url: updated.html_url, updated: true };
  }
  const made = await api.callOnce('comment on the pull request', (rest) =>
    rest.issues.createComment({ ...where, body }),
  );
  return { url: made.html_url, updated: false };
}

/** A maintainer's token may edit anyone's comment, so the marker alone does not make one ours. */
async function findOurs(
  api: GitHubApi,
  where: { owner: string; repo: string; issue_number: number },
): Promise<number | undefined> {
  const user = await unless(
    [403],
    api.call('identify the token', (rest) => rest.users.getAuthenticated()),
  );
  let ours: number | undefined;
  for (let page = 1; ; page++) {
    const comments = await api.call('list the comments', (rest) =>
      rest.issues.listComments({ ...where, per_page: PAGE_SIZE, page }),
    );
    const found = comments.findLast(
      ({ body, user: author }) =>
        body?.startsWith(MARKER.trimEnd()) && (user ? author?.login === user.login : author?.type === 'Bot'),
    );
    ours = found?.id ?? ours;
    if (comments.length < PAGE_SIZE) return ours;
  }
}
