import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WhoTestsError } from '../../errors.ts';
import { labelOf, type HostedAddress } from '../address.ts';
import { unless, type GitHubApi } from '../api.ts';

const FORK_PATIENCE_MS = 40_000;

/** One new file, proposed on top of a commit. */
export interface Proposal {
  readonly base: { readonly branch: string; readonly commit: string; readonly tree: string };
  readonly path: string;
  readonly content: string;
  readonly title: string;
  readonly body: string;
}

export interface PullRequest {
  readonly url: string;
  readonly number: number;
  /** `opened` by this call, or the state of the one that an earlier call opened. */
  readonly state: 'opened' | 'open' | 'closed' | 'merged';
  /** `owner/name`, when the branch is in a fork. */
  readonly fork?: string;
}

interface Repository {
  readonly owner: string;
  readonly repo: string;
}

export interface Upstream extends Repository {
  readonly mayPush: boolean;
}

/** The same file for the same base always gets the same branch, which is how a retry finds what the last try did. */
export function branchFor({ base, path, content }: Proposal): string {
  const hash = createHash('sha256').update(`${base.branch}\0${path}\0${content}`).digest('hex').slice(0, 10);
  return `whotests/${posix.parse(path).name.replace(/\W+/g, '-').slice(0, 60)}-${hash}`;
}

export function blobOf(content: string): string {
  return createHash('sha1')
    .update(`blob ${Buffer.byteLength(content)}\0${content}`)
    .digest('hex');
}

/** The repository under its present name, which a rename or a transfer may have changed. */
export async function findUpstream(api: GitHubApi, address: HostedAddress): Promise<Upstream> {
  const label = labelOf(address);
  const found = await unless(
    [404],
    api.call(`read ${label}`, (rest) => rest.repos.get({ owner: address.owner, repo: address.name })),
  );
  if (!found) {
    throw new WhoTestsError(
      'no-repository',
      `${address.server}/${label} does not exist, or is private and hidden from this token.`,
      'Check the spelling, and that the token has access to it.',
    );
  }
  if (found.archived) {
    throw new WhoTestsError(
      'no-right',
      `${label} is archived, so it is read-only.`,
      'Ask its owner to unarchive it.',
    );
  }
  return {
    owner: found.owner.login,
    repo: found.name,
    mayPush: api.isApp || found.permissions?.push !== false,
  };
}

/** Each step first looks for its own result, so a repeat goes on where a failure left off. */
export async function openPullRequest(
  api: GitHubApi,
  upstream: Upstream,
  proposal: Proposal,
): Promise<PullRequest> {
  const { owner, repo } = upstream;
  const branch = branchFor(proposal);
  const forked = upstream.mayPush ? undefined : await readyFork(api, { owner, repo });
  const home = forked?.fork ?? { owner, repo };
  const fork = upstream.mayPush ? {} : { fork: `${home.owner}/${home.repo}` };
  const head = `${home.owner}:${branch}`;

  const findEarlier = async (): Promise<PullRequest | undefined> => {
    const all = await api.call('list pull requests', (rest) =>
      rest.pulls.list({ owner, repo, head, state: 'all' }),
    );
    const found = all.find(({ state }) => state === 'open') ?? all[0];
    if (!found) return undefined;
    const state = found.merged_at ? 'merged' : found.state === 'open' ? 'open' : 'closed';
    return { url: found.html_url, number: found.number, state, ...fork };
  };
  const earlier = await findEarlier();
  if (earlier) return earlier;

  const { title, body, base } = proposal;
  const start = forked ? await sharedCommit(api, { owner, repo }, base, forked.head) : base;
  await pushBranch(api, home, branch, { ...proposal, base: start });
  try {
    const opened = await api.call('open the pull request', (rest) =>
      rest.pulls.create({ owner, repo, head, base: base.branch, title, body: api.redact(body) }),
    );
    return { url: opened.html_url, number: opened.number, state: 'opened', ...fork };
  } catch (error) {
    // GitHub refuses a second pull request for a branch. If an earlier reply was lost, find the one that it opened.
    const opened = await findEarlier().catch(() => undefined);
    if (opened) return opened;
    throw error;
  }
}

/** GitHub answers with the user's existing fork if there is one, and fills a new one in the background. */
async function readyFork(api: GitHubApi, upstream: Repository): Promise<{ fork: Repository; head: string }> {
  const made = await api.call(
    `fork ${upstream.owner}/${upstream.repo}, which this token cannot push to`,
    (rest) => rest.repos.createFork({ ...upstream, default_branch_only: true }),
  );
  const fork = { owner: made.owner.login, repo: made.name };
  for (
    let waited = 0, delay = 250;
    waited < FORK_PATIENCE_MS;
    waited += delay, delay = Math.min(delay * 2, 4000)
  ) {
    if (await hasBranch(api, fork, made.default_branch))
      return { fork, head: `${fork.owner}:${made.default_branch}` };
    api.job.onProgress?.({ message: `Waiting for the fork ${made.full_name}`, done: waited });
    await sleep(delay, undefined, { signal: api.job.signal });
  }
  throw new WhoTestsError(
    'fork-not-ready',
    `GitHub is still making the fork ${made.full_name}.`,
    'That can take five minutes. Try again: a repeat finishes the same pull request.',
  );
}

/**
 * The newest commit of the base that the fork has too. A branch from a later one would bring the fork the upstream's
 * changes to `.github/workflows`, which GitHub refuses to a token without the `workflow` scope.
 */
async function sharedCommit(
  api: GitHubApi,
  upstream: Repository,
  base: Proposal['base'],
  head: string,
): Promise<Proposal['base']> {
  const basehead = `${upstream.owner}:${base.branch}...${head}`;
  const request = api.call('compare the fork', (rest) =>
    rest.repos.compareCommitsWithBasehead({ ...upstream, basehead, per_page: 1 }),
  );
  // Unrelated histories have no such commit.
  const shared = (await unless([404], request))?.merge_base_commit;
  return shared ? { ...base, commit: shared.sha, tree: shared.commit.tree.sha } : base;
}

async function hasBranch(api: GitHubApi, where: Repository, branch: string): Promise<boolean> {
  const request = api.call('read a branch', (rest) => rest.git.getRef({ ...where, ref: `heads/${branch}` }));
  return (await unless([404, 409], request)) !== undefined;
}

/** Only ever creates a ref, so nothing on the server can be overwritten. */
async function pushBranch(
  api: GitHubApi,
  home: Repository,
  branch: string,
  proposal: Proposal,
): Promise<void> {
  const { base, path, content, title } = proposal;
  if (!(await hasBranch(api, home, branch))) {
    const tree = await api.call(`write to ${home.owner}/${home.repo}`, (rest) =>
      rest.git.createTree({
        ...home,
        base_tree: base.tree,
        tree: [{ path, mode: '100644', type: 'blob', content }],
      }),
    );
    const commit = await api.call('make the commit', (rest) =>
      rest.git.createCommit({ ...home, message: title, tree: tree.sha, parents: [base.commit] }),
    );
    try {
      await api.call(`create the branch ${branch}`, (rest) =>
        rest.git.createRef({ ...home, ref: `refs/heads/${branch}`, sha: commit.sha }),
      );
      return;
    } catch (error) {
      if (!(await hasBranch(api, home, branch).catch(() => false))) throw error;
    }
  }
  const file = await unless(
    [404],
    api.call('read the branch', (rest) => rest.repos.getContent({ ...home, path, ref: branch })),
  );
  if (file && 'sha' in file && file.sha === blobOf(content)) return;
  throw new WhoTestsError(
    'branch-taken',
    `The branch ${branch} of ${home.owner}/${home.repo} exists, and does not hold these tests.`,
    'Open a pull request from it yourself, or delete it and try again.',
  );
}
