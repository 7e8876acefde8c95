import { expect, onTestFinished, vi } from 'vitest';
import { startHub, TOKENS } from './hub.ts';

export { TOKENS };

/**
 * The stand-in for one test, which fails if a request or a reply departs from GitHub's description of them.
 * With `home`, the environment points to it, with `user`'s token.
 */
export async function standIn({ user = 'acme', home = true } = {}) {
  const hub = await startHub();
  hub.signIn = (name) => vi.stubEnv('GITHUB_TOKEN', TOKENS[name] ?? name);
  if (home) {
    for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
    hub.signIn(user);
  }
  onTestFinished(() => {
    vi.unstubAllEnvs();
    expect(hub.close()).toEqual([]);
  });
  return hub;
}
