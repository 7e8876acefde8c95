import { WhoTestsError } from '../errors.ts';

/** Servers are named by their origin, so that a scheme or a port that differs is another server. */
export const GITHUB_COM = 'https://github.com';

type Environment = NodeJS.ProcessEnv;

function originOf(variable: string, env: Environment): string | undefined {
  const value = env[variable]?.trim();
  if (!value) return undefined;
  const address = value.includes('://') ? value : `https://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address).origin;
  throw new WhoTestsError(
    'bad-setting',
    `${variable} is not the address of a server.`,
    'Set it to something like https://github.example.com, or unset it.',
  );
}

/** The server that GITHUB_TOKEN and GH_TOKEN belong to. GitHub Actions sets both variables read here. */
function homeServer(env: Environment): string {
  const isEnterpriseApi = /\/api\/v3\/?$/.test(env.GITHUB_API_URL ?? '');
  return (
    originOf('GITHUB_SERVER_URL', env) ??
    (isEnterpriseApi ? originOf('GITHUB_API_URL', env) : undefined) ??
    GITHUB_COM
  );
}

/** Where `owner/name` is. */
export function defaultServer(env: Environment): string {
  return originOf('GH_HOST', env) ?? homeServer(env);
}

/** The web address of a host that was named without one, as in an SSH address. */
export function serverOfHost(hostname: string, env: Environment): string {
  const configured = [defaultServer(env), homeServer(env)];
  return configured.find((origin) => new URL(origin).hostname === hostname) ?? `https://${hostname}`;
}

export function apiOf(server: string, env: Environment): string {
  if (server === homeServer(env) && originOf('GITHUB_API_URL', env)) {
    return env.GITHUB_API_URL!.trim().replace(/\/+$/, '');
  }
  const { host } = new URL(server);
  return server === GITHUB_COM || host.endsWith('.ghe.com') ? `https://api.${host}` : `${server}/api/v3`;
}

/** The environment's token for this server, and never its token for another. */
export function environmentToken(server: string, env: Environment): string | undefined {
  const names = [
    ...(server === homeServer(env) ? ['GH_TOKEN', 'GITHUB_TOKEN'] : []),
    ...(server === originOf('GH_HOST', env) && server !== GITHUB_COM
      ? ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN']
      : []),
  ];
  for (const name of names) {
    const token = env[name]?.trim();
    if (!token) continue;
    if (/^[!-~]+$/.test(token)) return token;
    throw new WhoTestsError(
      'bad-token',
      `${name} holds a space or another character that no token has.`,
      'Set it to the token alone.',
    );
  }
  return undefined;
}

export function tokenAdvice(server: string, env: Environment): string {
  return server === homeServer(env)
    ? 'Set GITHUB_TOKEN or GH_TOKEN, or sign in to GitHub in VS Code.'
    : `Set GITHUB_SERVER_URL=${server} and GITHUB_TOKEN to a token for that server, or sign in to it in VS Code.`;
}
