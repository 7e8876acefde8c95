import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dedent } from '../../support/dedent.ts';

const IDENTITY = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];

/** A repository on the stand-in: a real bare repository, and what GitHub keeps beside one. */
export function hostedRepository(root, server, fullName, options) {
  const [owner, name] = fullName.split('/');
  const directory = join(root, owner, `${name}.git`);
  const index = join(directory, 'scratch-index');
  const env = { ...process.env, GIT_INDEX_FILE: index };
  const run = (args, input) =>
    execFileSync('git', [...IDENTITY, ...args], {
      cwd: directory,
      env,
      input,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 1 << 28,
    });
  mkdirSync(directory, { recursive: true });
  run(['init', '--quiet', '--bare', '--template=', '--initial-branch=main']);
  let comments = 0;

  const self = {
    owner,
    name,
    directory,
    url: `${server}/${fullName}`,
    pulls: [],
    writers: [],
    ...options,
    git: (...args) => run(args),
    mayPush: (user) => user === owner || self.writers.includes(user),
    mayRead: (user) => !self.private || self.mayPush(user),
    resolve: (name) =>
      spawnSync('git', ['rev-parse', '--verify', '--quiet', name], {
        cwd: directory,
        encoding: 'utf8',
      }).stdout.trim(),
    branches: () =>
      run(['for-each-ref', '--format=%(refname:short)', 'refs/heads']).split('\n').filter(Boolean),

    writeTree(base, entries) {
      rmSync(index, { force: true });
      if (base) run(['read-tree', base]);
      const blobs = entries.map(({ content }) => run(['hash-object', '-w', '--stdin'], content).trim());
      run(
        ['update-index', '-z', '--index-info'],
        entries.map(({ mode, path }, i) => `${mode} ${blobs[i]}\t${path}\0`).join(''),
      );
      return run(['write-tree']).trim();
    },

    /** Commits files on a branch, which starts from main. A value `{symlink}` is a symlink. */
    commit(files, branch = 'main') {
      const parent = self.resolve(`refs/heads/${branch}`) || self.resolve('refs/heads/main');
      const entries = Object.entries(files).map(([path, content]) => ({
        path,
        mode: content.symlink ? '120000' : '100644',
        content: content.symlink ?? (typeof content === 'string' ? dedent(content) : content),
      }));
      const commit = run([
        'commit-tree',
        self.writeTree(parent, entries),
        ...(parent ? ['-p', parent] : []),
        '-m',
        'Change',
      ]).trim();
      run(['update-ref', `refs/heads/${branch}`, commit]);
      return commit;
    },

    /** Forks share their parent's objects, as they do on GitHub. */
    copy(parent) {
      writeFileSync(join(directory, 'objects/info/alternates'), join(parent.directory, 'objects'));
      run(['update-ref', 'refs/heads/main', parent.resolve('refs/heads/main')]);
    },

    addPull(fields = {}) {
      const number = self.pulls.length + 1;
      const url = `${self.url}/pull/${number}`;
      const pull = {
        number,
        url,
        state: 'open',
        title: 'A change',
        body: '',
        head: `${owner}:topic`,
        comments: [],
        ...fields,
      };
      pull.comment = (user, body) => {
        const id = ++comments;
        pull.comments.push({ id, url: `${url}#issuecomment-${id}`, user, body });
        return pull.comments.at(-1);
      };
      self.pulls.push(pull);
      return pull;
    },
  };
  return self;
}
