import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { fileReply } from '../../src/replies/repository.ts';
import { analyzeRepository, getRepoFile } from '../../src/github/repository/analyze-repository.ts';
import { project } from '../support/project.ts';
import { lacksPosix } from '../support/skips.ts';
import { failureOf, SHOP, workspaceOf } from './shop.ts';
import { standIn, TOKENS } from './stand-in/server.ts';

const onPosix = test.skipIf(lacksPosix());
const read = async (repoUrl, filePath, ref) =>
  (await getRepoFile(workspaceOf(), { repoUrl, filePath, ref })).content;
const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

describe('cloning', () => {
  test('finds branches with slashes, tags, commits and pull requests', async () => {
    const hub = await standIn();
    const shop = hub.add('acme/shop', { 'v.py': 'first\n' });
    const first = shop.resolve('main');
    shop.git('tag', '-am', 'One', 'v1');
    shop.commit({ 'v.py': 'between\n' });
    const between = shop.resolve('main');
    shop.commit({ 'v.py': 'main\n' });
    shop.git(
      'update-ref',
      'refs/pull/7/head',
      shop.commit({ 'v.py': 'topic\n', 'pkg/w.py': 'w\n' }, 'fix/a'),
    );

    expect(await read('acme/shop', 'v.py')).toBe('main\n');
    expect(await read('acme/shop', 'v.py', 'v1')).toBe('first\n');
    expect(await read('acme/shop', 'v.py', first.slice(0, 8))).toBe('first\n');
    expect(await read('acme/shop', 'v.py', between)).toBe('between\n');
    expect(await read('acme/shop', 'v.py', between.slice(0, 7))).toBe('between\n');
    expect(await read(`${shop.url}/tree/fix/a/pkg`, 'v.py')).toBe('topic\n');
    expect(await read(`${shop.url}/tree/fix/a`, 'v.py', 'main')).toBe('main\n');
    expect(await read(`${shop.url}/blob/fix/a/pkg/w.py`, '')).toBe('w\n');
    expect(await read(`${shop.url}/pull/7`, 'v.py')).toBe('topic\n');
    expect(await read(shop.directory, 'v.py', 'main~2')).toBe('first\n');
    expect(await read(shop.directory, 'v.py')).toBe('main\n');
  });

  test('downloads one commit once, and again when the branch has moved', async () => {
    const hub = await standIn();
    const shop = hub.add('acme/shop', { 'v.py': 'old\n' });
    shop.commit({ 'v.py': 'one\n' });
    expect(await Promise.all([read('acme/shop', 'v.py'), read('acme/shop', 'v.py')])).toEqual([
      'one\n',
      'one\n',
    ]);
    const downloads = hub.count('git/pack');
    await read(`${shop.url}.git`, 'v.py', 'main');
    expect(hub.count('git/pack')).toBe(downloads);
    const [clone, ...others] = readdirSync(join(hub.cache, 'whotests/repositories'));
    expect(others).toEqual([]);
    expect(readFileSync(join(hub.cache, 'whotests/repositories', clone, 'shallow'), 'utf8').trim()).toBe(
      shop.resolve('main'),
    );

    shop.commit({ 'v.py': 'two\n' });
    expect(await read('acme/shop', 'v.py')).toBe('two\n');
  });

  onPosix('reads a private repository, and leaves the token in no file or argument list', async () => {
    const hub = await standIn();
    hub.add('acme/shop', SHOP, { private: true });
    const spy = project();
    writeFileSync(process.env.GIT_CONFIG_GLOBAL, `[credential]\nhelper = store --file ${spy.root}/stored\n`);
    vi.stubEnv('GIT_TRACE', join(spy.root, 'commands'));
    expect((await analyzeRepository(workspaceOf(), { repoUrl: 'acme/shop' })).files).toHaveLength(2);
    expect(spy.read('commands')).toContain('ls-remote');
    for (const file of [...filesUnder(hub.cache), ...filesUnder(spy.root)]) {
      expect(readFileSync(file, 'latin1'), file).not.toContain(TOKENS.acme);
    }
  });

  test('gives the token to no other server, whether it is named or redirected to', async () => {
    const [hub, other] = [await standIn(), await standIn({ home: false })];
    other.add('acme/shop', SHOP, { private: true });
    expect(await failureOf(read(`${other.url}/acme/shop`, 'README.md'))).toMatchObject({
      code: 'no-repository',
    });
    hub.interfere = ({ url, user }) => (user ? [302, '', { location: other.url + url }] : undefined);
    hub.add('acme/shop', SHOP, { private: true });
    await failureOf(read('acme/shop', 'README.md'));
    expect(other.requests.length).toBeGreaterThan(1);
    expect(other.requests.filter(({ authorization }) => authorization)).toEqual([]);
  });

  onPosix('uses SSH for an SSH address that HTTP cannot read', async () => {
    const hub = await standIn({ user: '' });
    const shop = hub.add('acme/shop', SHOP, { private: true });
    const ssh = project({ 'ssh.sh': `exec git upload-pack '${shop.directory}'\n` });
    vi.stubEnv('GIT_SSH_COMMAND', `sh ${ssh.root}/ssh.sh`);
    vi.stubEnv('GIT_SSH_VARIANT', 'ssh');
    expect(await read('git@127.0.0.1:acme/shop.git', 'README.md')).toBe('# Shop\n');
  });

  test('names the cause and the fix', async () => {
    const hub = await standIn({ user: '' });
    hub.add('acme/shop', SHOP);
    hub.add('acme/secret', SHOP, { private: true });
    hub.add('acme/new');
    const failure = (repoUrl, ref) => failureOf(analyzeRepository(workspaceOf(), { repoUrl, ref }));
    const matching = (code, text) => ({ code, text: expect.stringMatching(text) });

    expect(await failure('acme/secret')).toEqual(matching('no-repository', /or is private.*GITHUB_TOKEN/));
    expect(await failure('acme/new')).toEqual(matching('empty-repository', /no commits/));
    expect(await failure('acme/shop', 'master')).toEqual(matching('no-ref', /"master".*\(main\)/));
    expect(await failure('acme/shop', 'a'.repeat(40))).toEqual(matching('no-ref', /no such commit/));
    expect(await failure('acme/shop', '--upload-pack=x')).toEqual(matching('bad-ref', /cannot be a git ref/));
    hub.signIn('visitor');
    expect(await failure('acme/secret')).toEqual(matching('no-repository', /token has access/));
    hub.signIn('ghp_expiredExpired00000');
    expect(await failure('acme/secret')).toEqual(matching('bad-token', /expired/));
    hub.interfere = ({ id }) => (id === 'git/pack' ? 'cut' : undefined);
    expect(await failure('acme/shop')).toEqual(matching('connection-lost', /network/));
    hub.interfere = () => undefined;
    expect(await read('acme/shop', 'README.md')).toBe('# Shop\n');
  });

  test('stops at the size limit, for the download and for what it unpacks to', async () => {
    const hub = await standIn();
    hub.add('acme/heavy', { 'a.py': '', 'data.bin': randomBytes(1 << 20) });
    hub.add('acme/bloated', { 'a.py': Buffer.alloc(1 << 20, '\n') });
    vi.stubEnv('WHOTESTS_MAX_REPOSITORY_MB', '0.5');
    for (const repoUrl of ['acme/heavy', 'acme/bloated']) {
      expect(await failureOf(analyzeRepository(workspaceOf(), { repoUrl }))).toEqual({
        code: 'repository-too-large',
        text: expect.stringMatching(/0\.5 MB.*WHOTESTS_MAX_REPOSITORY_MB/),
      });
    }
    expect(readdirSync(join(hub.cache, 'whotests/repositories'))).toHaveLength(1);
  });

  onPosix('runs nothing of a folder, and writes nothing into it', async () => {
    await standIn();
    const ran = join(project().root, 'ran');
    const local = project({
      ...SHOP,
      'conftest.py': `open(${JSON.stringify(ran)}, "w")\n`,
      '.gitattributes': '* filter=x\n',
    });
    local.git('init', '--quiet');
    local.git('add', '.');
    local.git('commit', '-qm', 'First');
    for (const key of ['core.fsmonitor', 'filter.x.smudge', 'filter.x.clean', 'core.pager'])
      local.git('config', key, `touch ${ran}; cat`);
    const contents = () => filesUnder(local.root).map((file) => [file, readFileSync(file, 'latin1')]);
    const before = contents();
    for (const ref of [undefined, 'HEAD']) {
      expect((await analyzeRepository(workspaceOf(), { repoUrl: local.root, ref })).files[0].path).toBe(
        'src/shop/tax.py',
      );
      expect(await read(local.root, 'README.md', ref)).toBe('# Shop\n');
    }
    expect(existsSync(ran)).toBe(false);
    expect(contents()).toEqual(before);
  });
});

describe('get_repo_file', () => {
  test('gives a range, a function, or a method with its decorators', async () => {
    (await standIn()).add('acme/shop', SHOP);
    const total = '    @property\n    def total(self):\n        return sum(self.prices)\n';
    for (const part of [':8-10', '#L8-L10', '::Cart::total', '::Cart.total', '::total']) {
      expect(await read('acme/shop', `src\\shop\\cart.py${part}`)).toBe(total);
    }
    expect(await read('acme/shop', 'src/shop/cart.py:20-99')).toBe('    return price\n');
    expect((await failureOf(read('acme/shop', 'src/shop/cart.py:21'))).text).toMatch(/from 1 to 20/);
    expect((await failureOf(read('acme/shop', 'src/shop/cart.py::sum'))).text).toMatch(
      /defines no sum.*Cart::total/,
    );
    expect((await failureOf(read('acme/shop', 'shop/cart.py'))).text).toMatch(
      /Did you mean src\/shop\/cart\.py/,
    );
    expect((await failureOf(read('acme/shop', 'src/shop'))).text).toMatch(/is a folder.*cart\.py, tax\.py/);
  });

  test('decodes as Python does, and refuses what is not text', async () => {
    (await standIn()).add('acme/shop', {
      'café ü.py': Buffer.from('\ufeffx = "é"\r\n'),
      'old.py': Buffer.from('# coding: latin-1\nx = "é"\n', 'latin1'),
      'logo.png': Buffer.from([137, 80, 0, 0]),
    });
    expect(await read('acme/shop', 'café ü.py')).toBe('x = "é"\n');
    expect(await read('acme/shop', 'old.py:2')).toBe('x = "é"\n');
    expect((await failureOf(read('acme/shop', 'logo.png'))).code).toBe('binary-file');
  });

  test('pages through a file of over 1 MB, long lines included', async () => {
    const text = `${Array.from({ length: 30_000 }, (_, i) => `value_${i} = "${'word '.repeat(5)}"\n`).join('')}${'😀'.repeat(9000)}\n`;
    (await standIn()).add('acme/shop', { 'big.py': Buffer.from(text) });
    const file = await getRepoFile(workspaceOf(), { repoUrl: 'acme/shop', filePath: 'big.py' });
    expect(fileReply(file, { limit: 2, cursor: '1' }).text).toMatch(
      /^value_1 .*\nvalue_2 .*\n\n\[Cut after line 3 of 30001: cursor=3/,
    );
    const pages = [fileReply(file, {}).data];
    while (pages.at(-1).nextCursor) pages.push(fileReply(file, { cursor: pages.at(-1).nextCursor }).data);
    expect(text.length).toBeGreaterThan(2 ** 20);
    expect(pages.length).toBeGreaterThan(10);
    expect(pages.map(({ content }) => content).join('') === text).toBe(true);
  });

  onPosix('follows symlinks only inside the repository', async () => {
    const outside = project({ 'private.py': 'def hidden():\n    return 1\n' });
    const target = join(outside.root, 'private.py');
    const links = {
      'in.py': { symlink: 'a.py' },
      'out.py': { symlink: target },
      'up.py': { symlink: '../private.py' },
      dir: { symlink: outside.root },
    };
    (await standIn()).add('acme/shop', { 'a.py': 'def f():\n    pass\n', ...links });
    const local = project({ 'a.py': 'def f():\n    pass\n', '.gitignore': '.env\n', '.env': 'KEY=1\n' });
    local.git('init', '--quiet');
    for (const [name, { symlink }] of Object.entries(links)) symlinkSync(symlink, join(local.root, name));

    for (const repoUrl of ['acme/shop', local.root]) {
      expect(await read(repoUrl, 'in.py')).toBe('def f():\n    pass\n');
      for (const path of ['out.py', 'dir/private.py', '../private.py', target]) {
        expect((await failureOf(read(repoUrl, path))).code).toBe('outside-repository');
      }
      expect(JSON.stringify(await analyzeRepository(workspaceOf(), { repoUrl }))).not.toContain('hidden');
    }
    expect((await failureOf(read('acme/shop', 'up.py'))).code).toBe('outside-repository');
    expect((await failureOf(read(local.root, '.env'))).text).toMatch(/git ignores it/);
  });
});
