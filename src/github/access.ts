import { WhoTestsError } from '../errors.ts';
import { parseAddress, type Address, type HostedAddress } from './address.ts';
import { askGit, isBare } from '../git/read.ts';
import { hostedRevision, localRevision, type Revision } from './revision.ts';
import { environmentToken, tokenAdvice } from './servers.ts';
import type { Job } from '../job.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * Gives the user's token for `host`, and for no other. Only when it is `needed` may it ask the user to sign in.
 * The host is always one that is reached over HTTPS.
 */
export type TokenSource = (
  host: string,
  options: { readonly needed: boolean },
) => Promise<string | undefined>;

const signIn = (): { source?: TokenSource } => ({});

/** Lets the editor's sign-in stand in where the environment has no token. */
export function provideToken(workspace: Workspace, source: TokenSource | undefined): void {
  workspace.service(signIn).source = source;
}

export async function findToken(
  workspace: Workspace,
  server: string,
  needed: boolean,
): Promise<string | undefined> {
  const { protocol, host } = new URL(server);
  const own = environmentToken(server, process.env);
  return own ?? (protocol === 'https:' ? workspace.service(signIn).source?.(host, { needed }) : undefined);
}

export async function requireToken(workspace: Workspace, server: string): Promise<string> {
  const token = await findToken(workspace, server, true);
  if (token) return token;
  throw new WhoTestsError('no-token', `There is no token for ${server}.`, tokenAdvice(server, process.env));
}

export function addressOf(workspace: Workspace, repoUrl: string): Address {
  return parseAddress(repoUrl, workspace.root, process.env);
}

/** Opens the commit that is named. For a local working folder and no ref, opens the folder as it is. */
export async function openRepository(
  workspace: Workspace,
  address: Address,
  ref: string | undefined,
  job: Job,
): Promise<Revision | string> {
  const wanted = ref?.trim() || undefined;
  if (address.kind === 'hosted') return openHosted(workspace, address, wanted, job);
  return wanted === undefined && !isBare(address.path) ? address.path : localRevision(address.path, wanted);
}

/** A public repository needs no sign-in, so the user is asked for one only after a refusal. */
export async function openHosted(
  workspace: Workspace,
  address: HostedAddress,
  ref: string | undefined,
  job: Job,
): Promise<Revision> {
  const token = await findToken(workspace, address.server, false);
  try {
    return await hostedRevision(address, ref, token, job);
  } catch (error) {
    const hidden = !token && error instanceof WhoTestsError && error.code === 'no-repository';
    const granted = hidden && (await findToken(workspace, address.server, true));
    if (!granted) throw error;
    return hostedRevision(address, ref, granted, job);
  }
}

/** The repository on GitHub. A folder stands for its `origin`; `prefix` is its place in that repository. */
export async function hostedAddressOf(
  workspace: Workspace,
  repoUrl: string,
): Promise<{ address: HostedAddress; prefix: string }> {
  const address = addressOf(workspace, repoUrl);
  if (address.kind === 'hosted') return { address, prefix: '' };
  const url = await askGit(address.path, ['config', '--get', 'remote.origin.url']);
  // A clone's remote URL may hold a credential, which must not be used here.
  const origin = url
    ? parseAddress(url.replace(/^(https?:\/\/)[^/]*@/, '$1'), address.path, process.env)
    : undefined;
  if (origin?.kind !== 'hosted') {
    throw new WhoTestsError(
      'not-on-github',
      `${address.path} has no origin remote on a GitHub server.`,
      'Pass the repository as owner/name or as its URL.',
    );
  }
  return { address: origin, prefix: (await askGit(address.path, ['rev-parse', '--show-prefix'])) ?? '' };
}
