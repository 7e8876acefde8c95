// What the stand-in does for each operation. Behaviour that the schema does not give is from GitHub's docs.
// A handler takes the state and the request, and returns a status, a body and perhaps headers.

const notFound = [404, { message: 'Not Found' }];
const forbidden = (message) => [403, { message }];
const invalid = (message) => [422, { message: 'Validation Failed', errors: [{ code: 'custom', message }] }];
const isApp = (user) => user.endsWith('[bot]');
const account = (login) => ({ login, type: isApp(login) ? 'Bot' : 'User' });

function repositoryBody(repository, user) {
  const { owner, name, archived = false } = repository;
  // An installation's token is told that it has no rights, whatever it has.
  const push = repository.mayPush(user) && !isApp(user);
  const permissions = { admin: false, pull: !isApp(user), push };
  return {
    name,
    full_name: `${owner}/${name}`,
    owner: account(owner),
    default_branch: 'main',
    archived,
    permissions,
  };
}

function pullBody({ number, url, state, title, body, head, merged }) {
  return {
    number,
    html_url: url,
    state,
    title,
    body,
    head: { label: head },
    merged_at: merged ? '2026-01-01T00:00:00Z' : null,
  };
}

const commentBody = ({ id, url, body, user }) => ({ id, html_url: url, body, user: account(user) });

function page(items, { query, url }) {
  const [size, number] = [Math.min(Number(query.per_page ?? 30), 100), Number(query.page ?? 1)];
  const next = new URL(url);
  next.searchParams.set('page', String(number + 1));
  const headers = number * size < items.length ? { link: `<${next}>; rel="next"` } : {};
  return [200, items.slice((number - 1) * size, number * size), headers];
}

/** Without the right to push, GitHub denies that the git database exists. */
const pushing = (handler) => (hub, request) =>
  request.repository.mayPush(request.user) ? handler(hub, request) : notFound;

export const HANDLERS = {
  'users/get-authenticated': (_, { user }) =>
    isApp(user)
      ? forbidden('Resource not accessible by integration')
      : [200, { ...account(user), user_view_type: 'public' }],

  'repos/get': (_, { repository, user }) => [200, repositoryBody(repository, user)],

  'repos/create-fork'(hub, { repository, user }) {
    if (repository.forkable === false) return forbidden('The repository exists, but forking is disabled.');
    const existing = hub.repositories.find((other) => other.parent === repository && other.owner === user);
    return [202, repositoryBody(existing ?? hub.fork(repository, user), user)];
  },

  'repos/compare-commits-with-basehead'(hub, { repository, path }) {
    const [base, head] = path.basehead.split('...').map((side) => side.split(':'));
    const fork = hub.repositories.find((other) => other.parent === repository && other.owner === head[0]);
    repository.git('fetch', '--quiet', fork.directory, head[1]);
    const sha = repository.git('merge-base', base[1], 'FETCH_HEAD').trim();
    return [
      200,
      { merge_base_commit: { sha, commit: { tree: { sha: repository.resolve(`${sha}^{tree}`) } } } },
    ];
  },

  'repos/get-content'(_, { repository, path, query }) {
    const sha = repository.resolve(`${query.ref}:${path.path}`);
    if (!sha) return notFound;
    const content = Buffer.from(repository.git('cat-file', 'blob', sha)).toString('base64');
    return [200, { type: 'file', encoding: 'base64', path: path.path, sha, content }];
  },

  'git/get-ref'(_, { repository, path }) {
    if (repository.pendingFor-- > 0) return [409, { message: 'Git Repository is empty.' }];
    const sha = repository.resolve(`refs/${path.ref}`);
    return sha ? [200, { ref: `refs/${path.ref}`, object: { type: 'commit', sha } }] : notFound;
  },

  'git/create-tree': pushing((_, { repository, body }) => {
    if (repository.pendingFor > 0) return [409, { message: 'Git Repository is empty.' }];
    if (!repository.resolve(`${body.base_tree}^{tree}`)) return invalid('base_tree is not a valid tree oid');
    return [201, { sha: repository.writeTree(body.base_tree, body.tree) }];
  }),

  'git/create-commit': pushing((_, { repository, body }) => {
    const parents = body.parents.flatMap((parent) => ['-p', parent]);
    return [201, { sha: repository.git('commit-tree', body.tree, ...parents, '-m', body.message).trim() }];
  }),

  'git/create-ref': pushing((_, { repository, body }) => {
    if (repository.resolve(body.ref)) return [422, { message: 'Reference already exists' }];
    // No token here has the `workflow` scope, which new commits to workflows need.
    if (repository.git('rev-list', body.sha, '--not', '--branches', '--', '.github/workflows'))
      return notFound;
    repository.git('update-ref', body.ref, body.sha);
    return [201, { ref: body.ref, object: { type: 'commit', sha: body.sha } }];
  }),

  'pulls/list'(_, request) {
    const { head, state = 'open' } = request.query;
    // A head without its owner is no filter at all.
    const found = request.repository.pulls.filter(
      (pull) => (!head?.includes(':') || pull.head === head) && (state === 'all' || pull.state === state),
    );
    return page(found.toReversed().map(pullBody), request);
  },

  'pulls/create'(hub, { repository, body }) {
    const [owner, branch] = body.head.split(':');
    const from = hub.repositories.find(
      (other) => other.owner === owner && [other, other.parent].includes(repository),
    );
    if (!from?.resolve(`refs/heads/${branch}`)) return invalid('head is invalid');
    if (!repository.resolve(`refs/heads/${body.base}`)) return invalid('base is invalid');
    if (body.body.length > 65536) return invalid('body is too long (maximum is 65536 characters)');
    if (repository.pulls.some((pull) => pull.head === body.head && pull.state === 'open')) {
      return invalid(`A pull request already exists for ${body.head}.`);
    }
    const pull = repository.addPull({ ...body, from, branch });
    repository.git('fetch', '--quiet', from.directory, `${branch}:refs/pull/${pull.number}/head`);
    return [201, pullBody(pull)];
  },

  'pulls/get'(_, { repository, path }) {
    const pull = repository.pulls[path.pull_number - 1];
    return pull ? [200, pullBody(pull)] : notFound;
  },

  'issues/list-comments': (_, request) =>
    page(request.repository.pulls[request.path.issue_number - 1].comments.map(commentBody), request),

  'issues/create-comment'(_, { repository, path, body, user }) {
    const pull = repository.pulls[path.issue_number - 1];
    if (pull.locked) return forbidden('Unable to create comment because issue is locked.');
    if (body.body.length > 65536) return invalid('Body is too long (maximum is 65536 characters)');
    return [201, commentBody(pull.comment(user, body.body))];
  },

  'issues/update-comment'(_, { repository, path, body, user }) {
    const comment = repository.pulls
      .flatMap((pull) => pull.comments)
      .find(({ id }) => id === Number(path.comment_id));
    if (!comment) return notFound;
    if (comment.user !== user && !repository.mayPush(user))
      return forbidden('Must have admin rights to Repository.');
    if (body.body.length > 65536) return invalid('Body is too long (maximum is 65536 characters)');
    return [200, commentBody(Object.assign(comment, { body: body.body }))];
  },
};
