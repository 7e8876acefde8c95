import { setTimeout as sleep } from 'node:timers/promises';
import type { Octokit } from '@octokit/rest';
import { WhoTestsError } from '../errors.ts';
import { fetchByProxy } from '../fetch.ts';
import type { Job } from '../job.ts';
import { apiOf, tokenAdvice } from './servers.ts';

const REQUEST_TIMEOUT_MS = 30_000;
const RETRY_DELAYS_MS = [250, 1000];
/** A rate limit that lifts within this time is waited for. MCP clients give up after a minute. */
const LONGEST_WAIT_SECONDS = 15;

/** An error status from GitHub. Callers that expect a status catch it with `unless`. */
class Refusal extends WhoTestsError {
  constructor(
    readonly status: number,
    code: string,
    cause: string,
    fix: string,
  ) {
    super(code, cause, fix);
  }
}

/** Undefined where GitHub refuses with one of these statuses. */
export async function unless<T>(statuses: number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Refusal && statuses.includes(error.status)) return undefined;
    throw error;
  }
}

type Request<T> = (rest: Octokit['rest']) => Promise<{ data: T }>;

interface Failure {
  readonly message: string;
  readonly response?: {
    readonly status: number;
    readonly headers: Record<string, string | undefined>;
    readonly data?: { message?: string; errors?: (string | { message?: string; code?: string })[] };
  };
}

/** One server's REST API. `action` completes the sentence "GitHub refused to …". */
export class GitHubApi {
  private constructor(
    private readonly octokit: Octokit,
    private readonly server: string,
    private readonly token: string,
    readonly job: Job,
  ) {}

  static async connect(server: string, token: string, job: Job): Promise<GitHubApi> {
    const { Octokit } = await import('@octokit/rest');
    const silent = (): void => {};
    const octokit = new Octokit({
      auth: token,
      baseUrl: apiOf(server, process.env),
      userAgent: 'whotests',
      log: { debug: silent, info: silent, warn: silent, error: silent },
      request: { fetch: (url: string, init: RequestInit) => fetchWhole(url, init, job.signal) },
    });
    return new GitHubApi(octokit, server, token, job);
  }

  /** Tokens of GitHub Apps, Actions' among them, belong to no user and cannot fork. */
  get isApp(): boolean {
    return this.token.startsWith('ghs_');
  }

  /** For a request that must not be repeated, because it may have taken effect even if its reply was lost. */
  callOnce<T>(action: string, request: Request<T>): Promise<T> {
    return this.call(action, request, false);
  }

  /** Text that is about to be published or shown, without the token. */
  redact(text: string): string {
    // Anything shorter is no real token, and would be found in ordinary words.
    return this.token.length < 12 ? text : text.replaceAll(this.token, '***');
  }

  /** For a request that may be sent twice. It is repeated after a lost connection or a server's error. */
  async call<T>(action: string, request: Request<T>, repeatable = true): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      let failure: Failure;
      try {
        const { data } = await request(this.octokit.rest);
        if (typeof data === 'object' && data !== null && !(data instanceof ArrayBuffer)) return data;
        failure = { message: 'the reply was not JSON' };
      } catch (error) {
        this.job.signal?.throwIfAborted();
        failure = error as Failure;
      }
      const limited = secondsLimited(failure);
      const transient = repeatable && (failure.response?.status ?? 500) >= 500;
      const worthWaiting = limited === undefined ? transient : limited <= LONGEST_WAIT_SECONDS;
      const delay = RETRY_DELAYS_MS[attempt];
      if (!worthWaiting || delay === undefined) throw this.explain(action, failure);
      await sleep(Math.max(delay, (limited ?? 0) * 1000), undefined, { signal: this.job.signal });
    }
  }

  private explain(action: string, failure: Failure): WhoTestsError {
    const { host } = new URL(this.server);
    const again = 'Try again: a repeat finishes the same work.';
    const said = this.redact(messageOf(failure)).slice(0, 300).replace(/\.$/, '');
    const status = failure.response?.status;
    if (status === undefined) {
      const cause = `The connection to ${host} failed while trying to ${action}: ${said}.`;
      return new WhoTestsError(
        'connection-lost',
        cause,
        `Check the network, and HTTPS_PROXY behind a proxy. ${again}`,
      );
    }
    const limited = secondsLimited(failure);
    if (limited !== undefined) {
      const kind = failure.response?.headers['x-ratelimit-remaining'] === '0' ? 'hourly' : 'secondary';
      const wait = limited > 120 ? `${Math.ceil(limited / 60)} minutes` : `${limited} s`;
      const cause = `${host}'s ${kind} rate limit was reached while trying to ${action}.`;
      return new WhoTestsError('rate-limited', cause, `Wait ${wait}. ${again}`);
    }
    const cause = `${host} refused to ${action}: ${said} (HTTP ${status}).`;
    if (status === 401) {
      const fix = `The token is wrong or has expired. ${tokenAdvice(this.server, process.env)}`;
      return new Refusal(status, 'bad-token', cause, fix);
    }
    // GitHub answers 404 where a token may not even know that something exists.
    if (status === 403 || status === 404) {
      const fix =
        'Use a token with the repo scope, or with write access to contents and pull requests of this repository.';
      return new Refusal(status, 'no-right', cause, fix);
    }
    if (status >= 500) return new Refusal(status, 'github-unavailable', cause, again);
    return new Refusal(status, 'github-refused', cause, 'Correct what it names, and try again.');
  }
}

/**
 * Reads the body before Octokit does, because Octokit takes a body that was cut off for an empty one.
 * `fetch` itself drops the token when a redirect leaves the origin.
 */
async function fetchWhole(
  url: string,
  init: RequestInit,
  cancel: AbortSignal | undefined,
): Promise<Response> {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await fetchByProxy(url, {
    ...init,
    signal: cancel ? AbortSignal.any([cancel, timeout]) : timeout,
  });
  await response.clone().arrayBuffer();
  return response;
}

function messageOf({ message, response }: Failure): string {
  if (!response) return message;
  const errors = Array.isArray(response.data?.errors) ? response.data.errors : [];
  const details = errors.map((error) => (typeof error === 'string' ? error : (error.message ?? error.code)));
  return [response.data?.message ?? 'no reason given', ...details].filter(Boolean).join(': ');
}

/** How long a rate limit lasts, by the rules of GitHub's documentation; undefined for other failures. */
function secondsLimited(failure: Failure): number | undefined {
  const { status, headers } = failure.response ?? {};
  if (!headers || (status !== 403 && status !== 429)) return undefined;
  if (/^\d+$/.test(headers['retry-after'] ?? '')) return Number(headers['retry-after']);
  const reset = Number(headers['x-ratelimit-reset']);
  if (headers['x-ratelimit-remaining'] === '0' && reset > 0) {
    return Math.max(1, Math.ceil(reset - Date.now() / 1000));
  }
  return status === 429 || /rate limit/i.test(messageOf(failure)) ? 60 : undefined;
}
