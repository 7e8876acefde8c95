import { describe, expect, test, vi } from 'vitest';
import { Layout } from '../../src/python/modules/layout.ts';
import { retarget } from '../../src/github/pull-request/retarget-imports.ts';
import { testPrReply } from '../../src/replies/pull-request.ts';
import { noteEvidence } from '../../src/workspace/evidence.ts';
import { findToken, provideToken } from '../../src/github/access.ts';
import { createTestPr } from '../../src/github/pull-request/create-test-pr.ts';
import { dedent, project } from '../support/project.ts';
import { failureOf, SHOP, TAX_TESTS, workspaceOf } from './shop.ts';
import { standIn, TOKENS } from './stand-in/server.ts';

const REQUEST = { repoUrl: 'acme/shop', testCode: TAX_TESTS, targetFile: 'src/shop/tax.py' };
const create = (changes, workspace = workspaceOf()) => createTestPr(workspace, { ...REQUEST, ...changes });
const changesOf = (repository, number) =>
  repository.git('diff', '--name-status', `main...refs/pull/${number}/head`);
const writes = (hub) => hub.requests.filter(({ id }) => id.includes('create'));

test.each(['acme', 'actions[bot]'])(
  '%s opens a pull request of one commit and one new file',
  async (user) => {
    const hub = await standIn({ user });
    const shop = hub.add('acme/shop', SHOP, { writers: ['actions[bot]'], private: true });
    const pr = await create({ testCode: `\ufeff${TAX_TESTS.replaceAll('\n', '\r\n')}` });
    expect(testPrReply(pr).text).toContain(
      `Opened pull request #1: ${shop.url}/pull/1\nIt adds tests/test_tax.py.`,
    );
    expect(changesOf(shop, 1)).toBe('A\ttests/test_tax.py\n');
    expect(shop.git('log', '--format=%s', `main..${pr.branch}`)).toBe('Add tests for src/shop/tax.py\n');
    expect(shop.git('show', `${pr.branch}:tests/test_tax.py`)).toBe(TAX_TESTS);
    expect(shop.pulls[0].body).toContain('no record of these tests being run');
  },
);

test('a module in a namespace package is imported as the repository imports it', async () => {
  const acme = (await standIn()).add('acme/shop', {
    'acme/json/__init__.py': 'def load(): pass\n',
    'tests/test_old.py': 'from acme.json import load\n',
  });
  const testCode = 'from module import load\n\n\ndef test_load():\n    assert load() is None\n';
  const { branch, path } = await create({ targetFile: 'acme/json/__init__.py', testCode });
  expect(acme.git('show', `${branch}:${path}`)).toBe(testCode.replace('module', 'acme.json'));
});

test('without the right to push, it forks and waits for the fork', async () => {
  const hub = await standIn({ user: 'visitor' });
  const shop = hub.add('acme/shop', SHOP);
  hub.add('visitor/shop', { 'unrelated.txt': '' });
  hub.forkDelay = 2;
  expect(await create()).toMatchObject({ state: 'opened', fork: 'visitor/shop-1' });
  expect(shop.branches()).toEqual(['main']);
  expect(changesOf(shop, 1)).toBe('A\ttests/test_tax.py\n');

  // The fork is now behind, which must neither show in the next pull request nor need the workflow scope.
  shop.commit({ '.github/workflows/tests.yml': 'on: push\n' });
  expect(await create({ testCode: `${TAX_TESTS}# More\n` })).toMatchObject({
    number: 2,
    fork: 'visitor/shop-1',
  });
  expect(changesOf(shop, 2)).toBe('A\ttests/test_tax.py\n');
});

test('never overwrites a file or a branch', async () => {
  const hub = await standIn();
  const shop = hub.add('acme/shop', { ...SHOP, 'tests/test_tax.py': 'def test_theirs(): pass\n' });
  const { branch } = await create({ dryRun: true });
  const theirs = shop.commit({ 'other.py': '' }, branch);
  expect((await failureOf(create())).code).toBe('branch-taken');
  expect(shop.resolve(branch)).toBe(theirs);
  shop.git('branch', '-D', branch);
  await create();
  expect(changesOf(shop, 1)).toBe('A\ttests/test_tax_more.py\n');
});

test('a dry run writes nothing, and needs no token', async () => {
  const hub = await standIn({ user: 'visitor' });
  hub.add('acme/shop', SHOP);
  expect(testPrReply(await create({ dryRun: true })).text).toMatch(
    /^Dry run: would add tests\/test_tax.py to acme\/shop@main.* in a fork/,
  );
  hub.signIn('');
  expect(testPrReply(await create({ dryRun: true })).text).toContain('rights were not checked');
  expect(writes(hub)).toEqual([]);
});

test('goes to the branch in the address, to a renamed repository, and to the origin of a folder', async () => {
  const hub = await standIn();
  const shop = hub.add('acme/shop', SHOP, { formerName: 'acme/store' });
  shop.commit({ 'NEWS.md': '' }, 'release/1');
  expect(await create({ repoUrl: `${hub.url}/acme/store/tree/release/1` })).toMatchObject({
    repository: 'acme/shop',
    base: 'release/1',
  });
  // The same tests for another base are another pull request.
  const local = project({ 'src/a.py': '' });
  local.git('init', '--quiet');
  local.git('remote', 'add', 'origin', `${shop.url}.git`);
  expect(await create({ repoUrl: 'src', targetFile: 'shop/tax.py' }, workspaceOf(local))).toMatchObject({
    number: 2,
    base: 'main',
  });
  expect(changesOf(shop, 2)).toBe('A\ttests/test_tax.py\n');
});

describe('a retry finishes the same pull request', () => {
  const steps = [
    'repos/create-fork',
    'git/create-tree',
    'git/create-commit',
    'git/create-ref',
    'pulls/create',
  ];

  test.each(steps)('when the connection is lost from the reply to %s on', async (step) => {
    const hub = await standIn({ user: 'visitor' });
    const shop = hub.add('acme/shop', SHOP);
    let down = false;
    hub.interfere = ({ id }) => {
      if (down) return [403, { message: 'Suspended' }];
      down = id === step;
      return down && 'drop-reply';
    };
    await failureOf(create());
    hub.interfere = () => undefined;
    shop.commit({ 'NEWS.md': 'Meanwhile\n' });
    expect(await create()).toMatchObject({ number: 1, fork: 'visitor/shop' });
    expect(shop.pulls).toHaveLength(1);
    expect(hub.repositories.map((one) => one.branches().length)).toEqual([1, 2]);
    expect(changesOf(shop, 1)).toBe('A\ttests/test_tax.py\n');
  });

  test('by itself, when each step fails once', async () => {
    const hub = await standIn({ user: 'visitor' });
    const shop = hub.add('acme/shop', SHOP);
    const troubles = new Map([
      ['repos/get', 'cut'],
      ['pulls/list', [502, { message: 'Bad Gateway' }]],
      ...steps.map((step) => [step, 'drop-reply']),
    ]);
    hub.interfere = ({ id }) => [troubles.get(id), troubles.delete(id)][0];
    expect(await create()).toMatchObject({ number: 1 });
    expect([troubles.size, shop.pulls.length]).toEqual([0, 1]);
  });

  test('and opens no second one after the first was closed or merged', async () => {
    const shop = (await standIn()).add('acme/shop', SHOP);
    const { branch } = await create();
    shop.pulls[0].state = 'closed';
    expect(await create()).toMatchObject({ state: 'closed', number: 1 });
    shop.git('update-ref', 'refs/heads/main', branch);
    expect(await create()).toMatchObject({ state: 'present', path: 'tests/test_tax.py' });
    expect(shop.pulls).toHaveLength(1);
  });
});

test('the body gives the evidence, and says when it was for other code', async () => {
  const shop = (await standIn()).add('acme/shop', SHOP);
  const workspace = workspaceOf();
  const source = dedent(SHOP['src/shop/tax.py']);
  noteEvidence(workspace, {
    testCode: TAX_TESTS,
    source,
    kind: 'generated',
    facts: ['Kills 4 of 5 mutants'],
    passed: true,
  });
  noteEvidence(workspace, {
    testCode: TAX_TESTS,
    source: 'other',
    kind: 'ran',
    facts: ['1 failed, cc @acme'],
    passed: false,
  });
  noteEvidence(workspace, { testCode: 'other', source, kind: 'ran', facts: ['99 passed'], passed: true });
  const { notes } = await create({}, workspace);
  const { body } = shop.pulls[0];
  expect(body).toContain('as it is on the base branch:\n\n- `Kills 4 of 5 mutants`');
  expect(body).toMatch(/did not pass\*\*, against \*\*other code.*\n\n- `1 failed, cc @acme`/);
  expect(body).not.toContain('99 passed');
  expect(notes.join(' ')).toMatch(/did not pass.*other code/);
});

test('names the cause and the fix, and writes nothing', async () => {
  const hub = await standIn({ user: 'visitor' });
  hub.add('acme/shop', SHOP).git('tag', 'v1');
  hub.add('acme/secret', SHOP, { private: true });
  hub.add('acme/old', SHOP, { archived: true });
  hub.add('acme/new');
  for (const [changes, code, text] of [
    [{ repoUrl: 'acme/secret' }, 'no-repository', /private/],
    [{ repoUrl: 'acme/old' }, 'no-right', /archived/],
    [{ repoUrl: 'acme/new' }, 'empty-repository', /no commits/],
    [{ repoUrl: `${hub.url}/acme/shop/tree/v1` }, 'not-a-branch', /v1 is not a branch/],
    [{ repoUrl: '.' }, 'not-on-github', /origin/],
    [{ targetFile: 'tax.py' }, 'no-file', /Did you mean src\/shop\/tax.py/],
    [{ targetFile: '../tax.py' }, 'outside-repository', /inside/],
    [{ targetFile: 'README.md' }, 'bad-target', /not a Python file/],
    [{ testCode: 'def test_a(:\n' }, 'bad-test-code', /not valid Python.*line 1/],
    [{ testCode: 'x = 1\n' }, 'bad-test-code', /no function/],
    [{ testCode: `${TAX_TESTS}KEY = "${TOKENS.visitor}"\n` }, 'bad-test-code', /holds your GitHub token/],
  ]) {
    expect(await failureOf(create(changes))).toEqual({ code, text: expect.stringMatching(text) });
  }
  hub.signIn('');
  expect(await failureOf(create())).toEqual({
    code: 'no-token',
    text: expect.stringContaining('GITHUB_TOKEN'),
  });
  hub.signIn('ghp_expiredExpired00000');
  expect(await failureOf(create())).toEqual({ code: 'bad-token', text: expect.not.stringContaining('ghp_') });
  expect(writes(hub)).toEqual([]);

  hub.signIn('actions[bot]');
  expect(await failureOf(create())).toEqual({
    code: 'no-right',
    text: expect.stringMatching(/write to acme\/shop.*write access/),
  });
  hub.signIn('visitor');
  hub.repositories[0].forkable = false;
  expect(await failureOf(create())).toEqual({
    code: 'no-right',
    text: expect.stringContaining('forking is disabled'),
  });
  hub.interfere = () => 'drop';
  expect((await failureOf(create())).code).toBe('connection-lost');
});

test('waits out a short rate limit, and reports a long one without asking again', async () => {
  const hub = await standIn();
  hub.add('acme/shop', SHOP);
  const reset = String(Math.floor(Date.now() / 1000) + 1800);
  for (const [status, message, headers, text] of [
    [
      403,
      'API rate limit exceeded',
      { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset },
      /hourly.*Wait (29|30) minutes/,
    ],
    [403, 'You have exceeded a secondary rate limit', {}, /secondary.*Wait 60 s/],
    [429, 'Too many requests', { 'retry-after': '90' }, /secondary.*Wait 90 s/],
  ]) {
    hub.requests.length = 0;
    hub.interfere = () => [status, { message }, headers];
    expect(await failureOf(create())).toEqual({ code: 'rate-limited', text: expect.stringMatching(text) });
    expect(hub.requests).toHaveLength(1);
  }
  hub.interfere = ({ id }) =>
    id === 'pulls/create' && hub.count(id) === 1 && [403, { message: 'Slow down' }, { 'retry-after': '1' }];
  expect((await create()).state).toBe('opened');
});

test("the API's token does not follow a redirect to another server, and is in no error", async () => {
  const [hub, other] = [await standIn(), await standIn({ home: false })];
  hub.interfere = ({ url }) => [301, { message: 'Moved' }, { location: other.url + url }];
  await failureOf(create());
  expect(other.requests).toMatchObject([{ id: 'repos/get', authorization: undefined }]);
  expect((await failureOf(create({ repoUrl: `${other.url}/acme/shop` }))).code).toBe('no-token');
  hub.interfere = () => [403, { message: `No: ${TOKENS.acme}` }];
  expect((await failureOf(create())).text).toContain('No: ***');
});

test("the editor's sign-in is asked where the environment has no token, and only for HTTPS", async () => {
  const hub = await standIn();
  const workspace = workspaceOf();
  const source = vi.fn(async (host) => `token of ${host}`);
  provideToken(workspace, source);
  expect(await findToken(workspace, hub.url, true)).toBe(TOKENS.acme);
  expect(await findToken(workspace, 'http://git.example.com', true)).toBeUndefined();
  expect(await findToken(workspace, 'https://git.example.com', false)).toBe('token of git.example.com');
  expect(source.mock.calls).toEqual([['git.example.com', { needed: false }]]);
});

test.each([
  ['from module import rate', 'from shop.tax import rate'],
  [
    'import module  # ours\nmock.patch("module.RATE")',
    'import shop.tax as module  # ours\nmock.patch("shop.tax.RATE")',
  ],
  ['import tax as t\nfrom tax import (a,\n b)', 'import shop.tax as t\nfrom shop.tax import (a,\n b)'],
  ['import tax\nfrom shop import cart', 'import tax\nfrom shop import cart'],
  ['from modules import rate', 'from modules import rate'],
])('the imports %j become %j', (code, changed) => {
  expect(retarget(code, 'src/shop/tax.py', 'shop.tax', new Layout(Object.keys(SHOP))).code).toBe(changed);
});
