import type { RequestInit as Options } from 'undici';

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])$/;

/** `fetch` through the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY name, which Node's own ignores. */
export async function fetchByProxy(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { Agent, EnvHttpProxyAgent, fetch } = await import('undici');
  const address = new URL(url instanceof Request ? url.url : url);
  // A proxy cannot reach a server on this machine, such as a local model.
  const dispatcher = LOOPBACK.test(address.hostname) ? new Agent() : new EnvHttpProxyAgent();
  try {
    return await fetch(address, { ...(init as Options), dispatcher });
  } catch (error) {
    // The outer messages say only that it failed.
    let cause = error as Error;
    while (cause.cause instanceof Error) cause = cause.cause;
    throw new Error(cause.message || String(cause), { cause: error });
  } finally {
    // It closes once the body has been read.
    void dispatcher.close();
  }
}
