import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { operation } from './openapi.ts';
import { HANDLERS } from './operations.ts';
import { hostedRepository } from './repository.ts';

const OPERATIONS = Object.keys(HANDLERS).map(operation);

/** Accounts on the stand-in, with their tokens. */
export const TOKENS = {
  acme: 'ghp_ownerOwnerOwner0000',
  visitor: 'ghp_visitorVisitor00000',
  'actions[bot]': 'ghs_installation0000000',
};

/**
 * A GitHub Enterprise server on loopback: git's own HTTP backend, and the REST operations that we use.
 * `close` gives each way in which a request or a reply departed from GitHub's description of them.
 */
export async function startHub() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'whotests-hub-')));
  const faults = [];
  const server = createServer((request, response) =>
    serve(request, response).catch((error) => {
      faults.push(error.stack);
      response.destroy();
    }),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;

  const hub = {
    url,
    cache: join(root, 'cache'),
    repositories: [],
    /** `{id, user, url, authorization}` for each; git's are `git/refs` and `git/pack`. */
    requests: [],
    /** How many polls a new fork takes to fill. */
    forkDelay: 0,
    /** Takes a request; may return `'drop'`, `'drop-reply'`, `'cut'`, or `[status, body, headers]`. */
    interfere: () => undefined,
    add(fullName, files, options) {
      const repository = hostedRepository(root, url, fullName, options);
      if (files) repository.commit(files);
      hub.repositories.push(repository);
      return repository;
    },
    fork(parent, owner) {
      const isTaken = hub.repositories.some((other) => other.owner === owner && other.name === parent.name);
      const fork = hub.add(`${owner}/${parent.name}${isTaken ? '-1' : ''}`, undefined, {
        parent,
        pendingFor: hub.forkDelay,
      });
      fork.copy(parent);
      return fork;
    },
    /** Points a process to this server alone. No token, credential helper or proxy of the user's takes part. */
    env: {
      GH_TOKEN: '',
      GITHUB_TOKEN: '',
      GH_HOST: '',
      GITHUB_API_URL: '',
      GH_ENTERPRISE_TOKEN: '',
      GITHUB_ENTERPRISE_TOKEN: '',
      GIT_CONFIG_GLOBAL: join(root, 'gitconfig'),
      GIT_CONFIG_NOSYSTEM: '1',
      no_proxy: '127.0.0.1',
      XDG_CACHE_HOME: join(root, 'cache'),
      GITHUB_SERVER_URL: url,
    },
    close() {
      server.closeAllConnections();
      server.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 3 });
      return faults;
    },
    count: (id) => hub.requests.filter((request) => request.id === id).length,
  };

  async function serve(request, response) {
    const address = new URL(request.url, url);
    const input = await buffer(request);
    const { authorization } = request.headers;
    const [scheme, secret] = authorization?.split(' ') ?? [];
    const token = scheme === 'Basic' ? atob(secret).split(':')[1] : secret;
    const caller = Object.keys(TOKENS).find((name) => TOKENS[name] === token);
    const apiPath = /^\/api\/v3(\/.*)/.exec(address.pathname)?.[1];
    const called = apiPath && OPERATIONS.find((one) => one.match(request.method, apiPath));
    if (apiPath && !called)
      throw new Error(`${request.method} ${apiPath} is not an operation of the stand-in`);
    const id = called
      ? called.id
      : request.method === 'POST' && input.includes('want ')
        ? 'git/pack'
        : 'git/refs';
    const seen = { id, user: caller, url: request.url, authorization };
    hub.requests.push(seen);

    const trouble = hub.interfere(seen);
    if (trouble === 'drop') return response.destroy();
    const respond = called ? serveApi : serveGit;
    const [status, body, headers] = respond({
      request,
      address,
      input,
      caller,
      called,
      apiPath,
      forced: Array.isArray(trouble) && trouble,
    });
    if (trouble === 'drop-reply') return response.destroy();
    response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(body) });
    if (trouble === 'cut') response.write(body.slice(0, body.length >> 1), () => response.destroy());
    else response.end(body);
  }

  function find(owner, name, caller) {
    const wanted = `${owner}/${name}`.toLowerCase();
    const found = hub.repositories.find((one) =>
      [`${one.owner}/${one.name}`, one.formerName].includes(wanted),
    );
    return found?.mayRead(caller) ? found : undefined;
  }

  function serveApi({ request, address, input, caller, called, apiPath, forced }) {
    const path = called.match(request.method, apiPath);
    const query = Object.fromEntries(address.searchParams);
    const body = input.length > 0 ? JSON.parse(input) : undefined;
    faults.push(...called.requestFaults({ ...path, ...query }, body));
    const repository = path.owner && find(path.owner, path.repo, caller);
    const answer = () => {
      if (!caller) return [401, { message: 'Bad credentials' }];
      if (path.owner && !repository) return [404, { message: 'Not Found' }];
      if (repository && repository.formerName === `${path.owner}/${path.repo}`) {
        const location = address.href.replace(
          repository.formerName,
          `${repository.owner}/${repository.name}`,
        );
        return [301, { message: 'Moved Permanently' }, { location }];
      }
      return HANDLERS[called.id](hub, { user: caller, repository, path, query, body, url: address });
    };
    const [status, value, headers] = forced || answer();
    const reply = called.reply(status, value);
    faults.push(...reply.faults);
    return [
      status,
      JSON.stringify(reply.body),
      { 'content-type': 'application/json; charset=utf-8', ...headers },
    ];
  }

  function serveGit({ request, address, input, caller, forced }) {
    if (forced) return forced;
    const [, owner, name, rest] = /^\/([^/]+)\/([^/]+?)(?:\.git)?(\/.*)$/.exec(address.pathname);
    const repository = find(owner, name, caller);
    // Private and missing repositories look alike.
    if (!repository && !caller) return [401, 'Unauthorized', { 'www-authenticate': 'Basic realm="GitHub"' }];
    if (!repository) return [404, 'Repository not found.', { 'content-type': 'text/plain' }];
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: repository.directory,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: rest,
      QUERY_STRING: address.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      GIT_PROTOCOL: request.headers['git-protocol'],
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input, maxBuffer: 1 << 28 });
    const end = stdout.indexOf('\r\n\r\n');
    const fields = stdout.toString('latin1', 0, end).split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(fields.map((field) => field.split(': ')));
    return [parseInt(Status), stdout.subarray(end + 4), headers];
  }

  writeFileSync(hub.env.GIT_CONFIG_GLOBAL, '');
  return hub;
}
