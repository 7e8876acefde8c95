import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt, WhoTestsError } from '../errors.ts';
import { defaultServer, GITHUB_COM, serverOfHost } from './servers.ts';

export type Address = LocalAddress | HostedAddress;

export interface LocalAddress {
  readonly kind: 'local';
  readonly path: string;
}

export interface HostedAddress {
  readonly kind: 'hosted';
  /** An origin, such as `https://github.com`. */
  readonly server: string;
  readonly owner: string;
  readonly name: string;
  /** The address as it was spelled, when that was SSH. */
  readonly ssh?: string;
  /** A ref, perhaps followed by a path. Only the repository's refs can tell where one ends. */
  readonly tail?: string;
}

const SPELLINGS =
  'Pass owner/name, an https or SSH address such as https://github.com/owner/name, or a folder.';
const SEGMENT = /^(?!\.+$)[\w.-]+$/;
const HOSTNAME = /^[a-z\d][a-z\d._-]*$/i;
const SCP_LIKE = /^(?:(\w[\w.-]*)@)?([a-z\d][\w.-]+):(?!\d+\/[^/]+\/.)\/?(.+)$/i;

// The address is not quoted back, because it may hold a credential.
const refuse = (cause: string, fix = SPELLINGS): WhoTestsError =>
  new WhoTestsError('bad-repo-url', cause, fix);

/** Reads any usual spelling of a repository. A folder that exists, relative to `base`, wins over `owner/name`. */
export function parseAddress(spelling: string, base: string, env: NodeJS.ProcessEnv): Address {
  const text = spelling.trim();
  if (text === '') throw refuse('No repository was given.');
  if (text.startsWith('-'))
    throw refuse('A repository address cannot start with "-": git would take it for an option.');
  if (/\p{Cc}/u.test(text)) throw refuse('The repository address holds a control character.');
  const helper = /^([\w+.-]+)::/.exec(text);
  if (helper) throw refuse(`The git transport "${helper[1]}::" is not allowed.`);

  if (/^[a-z][a-z\d+.-]+:\/\//i.test(text)) return fromUrl(text, env);
  const path = resolve(base, text.replace(/^~(?=$|[/\\])/, homedir));
  if (existsSync(path) || isAbsolute(text) || /^(\.\.?|~|[a-z]:)($|[/\\])/i.test(text)) return folder(path);

  const scp = SCP_LIKE.exec(text);
  if (scp && !scp[3]!.includes('@')) return { ...hosted(sshServer(scp[2]!, env), scp[3]!), ssh: text };
  // An owner's name has no dot and no colon, so a first part with one is a host.
  if (/^([^/]*[.:][^/]*|localhost)\//.test(text)) return fromUrl(`https://${text}`, env, true);
  return hosted(defaultServer(env), text);
}

function folder(path: string): LocalAddress {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return { kind: 'local', path };
  throw new WhoTestsError('no-repository', `There is no folder ${path}.`, SPELLINGS);
}

function fromUrl(text: string, env: NodeJS.ProcessEnv, schemeless = false): Address {
  if (!URL.canParse(text)) throw refuse('The repository address is not a valid URL.');
  const url = new URL(text.replace(/^git\+/i, ''));
  const scheme = url.protocol.slice(0, -1);
  if (scheme === 'file' && url.host === '') return folder(fileURLToPath(url));
  if (!['https', 'http', 'ssh', 'git'].includes(scheme)) {
    throw refuse(`The git transport "${scheme}://" is not allowed.`);
  }
  if (url.password !== '' || (url.username !== '' && scheme !== 'ssh')) {
    throw refuse(
      'The repository address holds a user name or a credential.',
      'Leave it out, and set GITHUB_TOKEN if the repository is private.',
    );
  }
  if (!HOSTNAME.test(url.hostname) || url.username.startsWith('-') || url.username.includes('%')) {
    throw refuse('The repository address has no valid host.');
  }
  if (scheme === 'ssh') return { ...hosted(sshServer(url.hostname, env), url.pathname), ssh: url.href };
  if (/^(www\.)?github\.com$/i.test(url.host)) return hosted(GITHUB_COM, url.pathname);
  const known = serverOfHost(url.hostname.toLowerCase(), env);
  const isKnown = scheme === 'git' || (schemeless && new URL(known).host === url.host);
  return hosted(isKnown ? known : url.origin, url.pathname);
}

function sshServer(hostname: string, env: NodeJS.ProcessEnv): string {
  return serverOfHost(hostname.toLowerCase().replace(/^ssh\.(?=github\.com$)/, ''), env);
}

function hosted(server: string, path: string): HostedAddress {
  const [owner = '', repository = '', page, ...rest] = path.split('/').filter(Boolean);
  const name = repository.replace(/\.git$/i, '');
  if (!SEGMENT.test(owner) || !SEGMENT.test(name)) {
    throw refuse('The address is no folder, and does not name an owner and a repository.');
  }
  const segments = rest.map((segment) => attempt(() => decodeURIComponent(segment)) ?? segment);
  const tail = tailOf(page, segments);
  return { kind: 'hosted', server, owner, name, ...(tail && { tail }) };
}

function tailOf(page: string | undefined, rest: string[]): string | undefined {
  if (page === 'pull' && /^\d+$/.test(rest[0] ?? '')) return `refs/pull/${rest[0]}/head`;
  if (page === 'releases' && rest[0] === 'tag') return rest.slice(1).join('/');
  return ['tree', 'blob', 'blame', 'raw', 'commit', 'commits'].includes(page ?? '')
    ? rest.join('/')
    : undefined;
}

/** `owner/name`, or the folder. */
export function labelOf(address: Address): string {
  return address.kind === 'local' ? address.path : `${address.owner}/${address.name}`;
}

/** A path inside a repository, with forward slashes and without `.` or `..`. The root is ''. */
export function repositoryPath(spelling: string): string {
  const outside = new WhoTestsError(
    'outside-repository',
    `${JSON.stringify(spelling)} is not a path inside the repository.`,
    'Pass a path relative to its root, such as pkg/mod.py.',
  );
  if (/^([/\\]|[a-z]:[/\\])|\p{Cc}/iu.test(spelling)) throw outside;
  const parts: string[] = [];
  for (const part of spelling.split(/[/\\]/)) {
    if (part.toLowerCase() === '.git' || (part === '..' && parts.pop() === undefined)) throw outside;
    if (!['', '.', '..'].includes(part)) parts.push(part);
  }
  return parts.join('/');
}
