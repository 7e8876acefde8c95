import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { OWN_REPOSITORY } from '../git/read.ts';
import { git } from '../git/git.ts';
import type { Job } from '../job.ts';
import { labelOf, type HostedAddress } from './address.ts';
import { sizeLimit, tooLarge } from './cache.ts';
import { tokenAdvice } from './servers.ts';

// Git asks a helper only for the server that it is configured for, even after a redirect, which is not
// so for an extra header. `printf` is built into the shell, so the token is in no argument list.
const TOKEN_HELPER = `!f() { test "$1" = get && printf 'username=x-access-token\\npassword=%s\\n' "$WHOTESTS_GIT_TOKEN"; :; }; f`;

/** A hosted repository, as git reaches it: over HTTP, or over SSH when it was spelled so and HTTP fails. */
export class Remote {
  #overSsh = false;

  constructor(
    private readonly address: HostedAddress,
    private readonly token: string | undefined,
    private readonly job: Job,
  ) {}

  /** Commits by the ref's full name, tags peeled; and the branch that HEAD names, if it was asked for. */
  async refs(patterns: readonly string[]): Promise<{ commits: Map<string, string>; head?: string }> {
    const options = patterns.length === 0 ? ['--heads', '--tags'] : ['--symref'];
    const list = (): Promise<string> =>
      this.run(tmpdir(), ['ls-remote', ...options], patterns, this.job.signal);
    const listing = await list().catch((error: unknown) => {
      if (!this.address.ssh || this.#overSsh || this.job.signal?.aborted) throw error;
      this.#overSsh = true;
      return list();
    });
    const commits = new Map<string, string>();
    for (const [, commit, name] of listing.matchAll(/^([\da-f]{40,64})\t(.+?)(?:\^\{\})?$/gm)) {
      commits.set(name!, commit!);
    }
    const head = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1];
    return { commits, ...(head && { head }) };
  }

  /** Makes `folder` a bare repository that holds this one commit. */
  async fetch(commit: string, folder: string): Promise<void> {
    const label = labelOf(this.address);
    const format = `--object-format=${commit.length === 64 ? 'sha256' : 'sha1'}`;
    await git(folder, ['init', '--quiet', '--bare', '--template=', format], { env: OWN_REPOSITORY });
    const packs = join(folder, 'objects', 'pack');
    mkdirSync(packs, { recursive: true });

    const stop = new AbortController();
    const measure = (): void => {
      const sizes = readdirSync(packs).map(
        (name) => statSync(join(packs, name), { throwIfNoEntry: false })?.size,
      );
      const done = sizes.reduce<number>((sum, size) => sum + (size ?? 0), 0);
      this.job.onProgress?.({ message: `Cloning ${label}: ${(done / 2 ** 20).toFixed(1)} MB`, done });
      if (done > sizeLimit()) stop.abort();
    };
    const watch = setInterval(measure, 200);
    try {
      const signal = AbortSignal.any([stop.signal, ...(this.job.signal ? [this.job.signal] : [])]);
      const command = ['--git-dir=.', 'fetch', '--quiet', '--depth=1', '--keep', '--no-tags', '--no-auto-gc'];
      await this.run(folder, command, [commit], signal);
      measure();
    } catch (error) {
      if (!stop.signal.aborted) throw error;
    } finally {
      clearInterval(watch);
    }
    if (stop.signal.aborted) throw tooLarge(label);
  }

  private async run(
    cwd: string,
    command: readonly string[],
    refs: readonly string[],
    signal: AbortSignal | undefined,
  ): Promise<string> {
    const { server, owner, name, ssh } = this.address;
    const token = this.#overSsh ? undefined : this.token;
    const settings = [
      'protocol.version=2',
      'http.lowSpeedLimit=100',
      'http.lowSpeedTime=30',
      // The empty value drops the user's own helpers, which would store the token.
      ...(token ? ['credential.helper=', `credential.${server}.helper=${TOKEN_HELPER}`] : []),
    ];
    const env = {
      ...OWN_REPOSITORY,
      GIT_ALLOW_PROTOCOL: process.env.GIT_ALLOW_PROTOCOL ?? 'https:http:ssh:file',
      GIT_ASKPASS: '',
      GCM_INTERACTIVE: 'never',
      WHOTESTS_GIT_TOKEN: token,
      ...(this.#overSsh && (await sshWithoutPrompts())),
    };
    const url = this.#overSsh ? ssh! : `${server}/${owner}/${name}.git`;
    const args = [...settings.flatMap((setting) => ['-c', setting]), ...command, '--', url, ...refs];
    try {
      return (await git(cwd, args, { env, signal })).toString();
    } catch (error) {
      throw error instanceof WhoTestsError && error.code === 'git-failed'
        ? this.explain(error.message)
        : error;
    }
  }

  private explain(stderr: string): WhoTestsError {
    const { server } = this.address;
    const where = `${server}/${labelOf(this.address)}`;
    const advice = tokenAdvice(server, process.env);
    const last = stderr.split('\n').find((line) => /^(fatal|error|ssh):/.test(line)) ?? stderr;
    const said = (this.token ? last.replaceAll(this.token, '***') : last).replace(/^\w+: /, '').slice(0, 200);
    if (/not our ref|couldn't find remote ref|unadvertised object/i.test(stderr)) {
      return new WhoTestsError(
        'no-ref',
        `${where} has no such commit.`,
        'Pass a branch, a tag or a commit that was pushed.',
      );
    }
    if (/Permission denied \(|Host key verification failed/.test(stderr)) {
      return new WhoTestsError(
        'no-right',
        `SSH to ${new URL(server).hostname} was refused.`,
        `Check your SSH key and known_hosts. Or use HTTPS: ${advice}`,
      );
    }
    if (this.token && /Authentication failed/.test(stderr)) {
      return new WhoTestsError(
        'bad-token',
        `${server} did not accept the token.`,
        `It is wrong or has expired. ${advice}`,
      );
    }
    if (/returned error: 429/.test(stderr)) {
      return new WhoTestsError(
        'rate-limited',
        `${server} limits how often it is cloned from.`,
        'Wait a minute and try again.',
      );
    }
    if (
      /not found|could not read Username|Authentication failed|returned error: 40[134]|not appear to be a git|not valid/i.test(
        stderr,
      )
    ) {
      const fix = this.token
        ? 'Check the spelling, and that the token has access to it.'
        : `Check the spelling. For a private one: ${advice}`;
      return new WhoTestsError('no-repository', `${where} does not exist, or is private.`, fix);
    }
    if (/No space left/.test(stderr))
      return new WhoTestsError('disk-full', said, 'Free some disk space and try again.');
    return new WhoTestsError(
      'connection-lost',
      `The connection to ${server} failed: ${said}`,
      'Check the address and the network, and try again.',
    );
  }
}

/** Stops ssh from prompting, since there may be no terminal. A user's own SSH command is left as it is. */
async function sshWithoutPrompts(): Promise<NodeJS.ProcessEnv> {
  if (process.env.GIT_SSH_COMMAND || process.env.GIT_SSH) return {};
  const own = await git(tmpdir(), ['config', '--default=', 'core.sshCommand'], { env: OWN_REPOSITORY });
  return own.toString().trim() ? {} : { GIT_SSH_COMMAND: 'ssh -o BatchMode=yes -o ConnectTimeout=20' };
}
