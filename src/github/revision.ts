import { WhoTestsError } from '../errors.ts';
import { askGit } from '../git/read.ts';
import { hashOf } from '../hash.ts';
import type { Job } from '../job.ts';
import { labelOf, repositoryPath, type HostedAddress } from './address.ts';
import { cached, cachedNames } from './cache.ts';
import { Remote } from './remote.ts';

/** One commit of a repository. It is read from git's objects, so no hook, filter or symlink takes part. */
export interface Revision {
  /** For messages: `owner/name`, or a folder. */
  readonly label: string;
  /** Where git finds the objects. */
  readonly directory: string;
  readonly commit: string;
  readonly tree: string;
  /** The name that it was found by. */
  readonly ref: string;
  /** Set when `ref` is a branch of a hosted repository. */
  readonly branch?: string;
  /** The file or folder that the address pointed to; '' for the root. */
  readonly within: string;
}

function checkRef(ref: string): void {
  if (!/^-|[\s\p{Cc}:*?[\\]/u.test(ref)) return;
  throw new WhoTestsError(
    'bad-ref',
    `${JSON.stringify(ref)} cannot be a git ref.`,
    'Pass a branch, a tag or a commit.',
  );
}

function empty(label: string): WhoTestsError {
  return new WhoTestsError(
    'empty-repository',
    `${label} has no commits.`,
    'Push a first commit to it, and try again.',
  );
}

/** A commit of a repository on this machine, narrowed to `directory` if that is below its root. */
export async function localRevision(directory: string, ref = 'HEAD'): Promise<Revision> {
  checkRef(ref);
  const prefix = await askGit(directory, ['rev-parse', '--show-prefix']);
  if (prefix === undefined) {
    throw new WhoTestsError(
      'no-repository',
      `${directory} is not a git repository that git will read.`,
      'Leave out the ref, or check it with `git status`.',
    );
  }
  const commit = await askGit(directory, ['rev-parse', '--verify', '--quiet', `${ref}^{commit}`]);
  const tree =
    commit && (await askGit(directory, ['rev-parse', '--verify', '--quiet', `${commit}:${prefix}`]));
  if (commit && tree) return { label: directory, directory, commit, tree, ref, within: '' };
  if (!(await askGit(directory, ['for-each-ref', '--count=1']))) throw empty(directory);
  throw new WhoTestsError(
    'no-ref',
    `${directory} has no branch, tag or commit "${ref}".`,
    'Pass one that `git log --all` shows.',
  );
}

/** Asks the server what the ref means now, and clones that commit unless it is cached. */
export async function hostedRevision(
  address: HostedAddress,
  ref: string | undefined,
  token: string | undefined,
  job: Job,
): Promise<Revision> {
  if (ref !== undefined) checkRef(ref);
  const label = labelOf(address);
  const remote = new Remote(address, token, job);
  const key = `clone-${hashOf(`${address.server}/${label}`.toLowerCase())}-`;
  const finder = { remote, label, key };
  // The address is resolved even beside a ref, to learn which part of it is a path.
  const addressed = address.tail === undefined ? undefined : await findRef(finder, address.tail, true);
  const found =
    ref === undefined ? (addressed ?? (await findRef(finder, 'HEAD'))) : await findRef(finder, ref);

  const directory = await cached(key + found.commit, (folder) => remote.fetch(found.commit, folder));
  const tree = await askGit(directory, ['rev-parse', '--verify', '--quiet', `${found.commit}^{tree}`]);
  if (tree) return { ...found, label, directory, tree, within: addressed?.within ?? '' };
  throw new WhoTestsError(
    'no-ref',
    `${found.ref} is not a commit in the clone of ${label}.`,
    `Pass another ref, or delete ${directory} if it is damaged.`,
  );
}

type Found = Pick<Revision, 'commit' | 'ref' | 'branch' | 'within'>;

async function findRef(
  { remote, label, key }: { remote: Remote; label: string; key: string },
  text: string,
  pathMayFollow = false,
): Promise<Found> {
  const parts = text.split('/');
  const readings = parts
    .map((_, i) => ({ ref: parts.slice(0, i + 1).join('/'), rest: parts.slice(i + 1).join('/') }))
    .reverse()
    .slice(0, pathMayFollow ? undefined : 1);

  if (parts[0] === 'HEAD' && (pathMayFollow || parts.length === 1)) {
    const { commits, head } = await remote.refs(['HEAD']);
    const commit = commits.get('HEAD');
    const within = repositoryPath(parts.slice(1).join('/'));
    if (commit) return { commit, ref: head ?? 'HEAD', ...(head && { branch: head }), within };
  }
  // Pull requests' refs can be very many, so they are listed only when one is wanted.
  const { commits } = await remote.refs(/^(refs\/)?pull\/\d+\/\w+$/.test(text) ? [text] : []);
  for (const { ref, rest } of readings) {
    const name = [`refs/heads/${ref}`, `refs/tags/${ref}`, `refs/${ref}`, ref].find((full) =>
      commits.has(full),
    );
    const commit = name ? commits.get(name) : expandCommit(ref, commits, key);
    if (!commit) continue;
    const branch = name && /^refs\/heads\/(.+)/.exec(name)?.[1];
    return { commit, ref, ...(branch && { branch }), within: repositoryPath(rest) };
  }
  if (commits.size === 0 && !text.includes('pull/')) throw empty(label);
  const branches = [...commits.keys()].flatMap((name) => /^refs\/heads\/(.+)/.exec(name)?.[1] ?? []);
  const examples = branches.length > 0 ? ` (${branches.slice(0, 5).join(', ')})` : '';
  throw new WhoTestsError(
    'no-ref',
    `${label} has no branch, tag or commit "${text}".`,
    `Pass a branch${examples}, a tag, or a commit's full hash.`,
  );
}

/** A server takes only full hashes, so a short one must begin a ref's commit or one that is cached. */
function expandCommit(ref: string, commits: Map<string, string>, key: string): string | undefined {
  const start = ref.toLowerCase();
  if (/^([\da-f]{40}|[\da-f]{64})$/.test(start)) return start;
  if (!/^[\da-f]{7,}$/.test(start)) return undefined;
  const known = cachedNames().flatMap((name) => new RegExp(`^${key}([\\da-f]+)$`).exec(name)?.[1] ?? []);
  const matches = new Set([...commits.values(), ...known].filter((commit) => commit.startsWith(start)));
  return matches.size === 1 ? [...matches][0] : undefined;
}
