import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parseAddress, repositoryPath } from '../../src/github/address.ts';
import { apiOf, environmentToken } from '../../src/github/servers.ts';
import { project } from '../support/project.ts';

const parse = (text, env = {}) => parseAddress(text, import.meta.dirname, env);

describe('addresses', () => {
  test.each([
    'acme/shop',
    ' acme/shop.git\n',
    'github.com/acme/shop',
    'https://github.com/acme/shop',
    'https://github.com/acme/shop.git/',
    'HTTP://WWW.GitHub.com/acme/shop?tab=readme#top',
    'https://github.com/acme/shop/issues/3',
    'git+https://github.com/acme/shop.git',
    'git://github.com/acme/shop.git',
    'git@github.com:acme/shop.git',
    'org-123@github.com:acme/shop',
    'ssh://git@github.com/acme/shop.git',
    'git+ssh://git@ssh.github.com:443/acme/shop.git',
  ])('%j is acme/shop on github.com', (text) => {
    expect(parse(text)).toMatchObject({ server: 'https://github.com', owner: 'acme', name: 'shop' });
    expect(parse(text).tail).toBeUndefined();
  });

  test.each([
    ['tree/release/2.x/src', 'release/2.x/src'],
    ['blob/main/caf%C3%A9.py#L3', 'main/café.py'],
    ['commit/0123abc', '0123abc'],
    ['releases/tag/v1.0', 'v1.0'],
    ['pull/12/files', 'refs/pull/12/head'],
  ])('the page %s names %s', (page, tail) => {
    expect(parse(`https://github.com/acme/shop/${page}`).tail).toBe(tail);
  });

  test.each([
    ['https://git.example.com/acme/shop', {}, 'https://git.example.com'],
    ['git.example.com:8443/acme/shop', {}, 'https://git.example.com:8443'],
    ['git@git.example.com:acme/shop.git', {}, 'https://git.example.com'],
    [
      'git@git.example.com:acme/shop.git',
      { GH_HOST: 'git.example.com:8443' },
      'https://git.example.com:8443',
    ],
    ['acme/shop', { GITHUB_SERVER_URL: 'https://git.example.com/' }, 'https://git.example.com'],
    ['acme/shop', { GITHUB_API_URL: 'https://git.example.com/api/v3' }, 'https://git.example.com'],
  ])('%s with %j is on %s', (text, env, server) => {
    expect(parse(text, env)).toMatchObject({ server, owner: 'acme', name: 'shop' });
  });

  test('a folder that exists wins over owner/name', () => {
    const { root } = project({ 'acme/shop/a.py': '' });
    const path = join(root, 'acme', 'shop');
    for (const text of ['acme/shop', './acme/shop/', path, pathToFileURL(path).href]) {
      expect(parseAddress(text, root, {}).kind).toBe('local');
    }
    expect(() => parseAddress('./acme/none', root, {})).toThrow(/no folder/);
  });

  test.each([
    ['', /No repository/],
    ['--upload-pack=x', /option/],
    ['ext::sh -c true', /"ext::" is not allowed/],
    ['fd::3', /"fd::" is not allowed/],
    ['ftp://example.com/acme/shop', /"ftp:\/\/" is not allowed/],
    ['ssh://-oProxyCommand=x/acme/shop', /valid/],
    ['ssh://-oX@example.com/acme/shop', /valid host/],
    ['acme/sh\nop', /control character/],
    ['shop', /owner and a repository/],
    ['https://github.com/acme', /owner and a repository/],
    ['acme/sh op', /owner and a repository/],
  ])('%j is refused', (text, cause) => {
    expect(() => parse(text)).toThrow(
      expect.objectContaining({ code: 'bad-repo-url', message: expect.stringMatching(cause) }),
    );
  });

  test.each([
    'https://me:s3cret@github.com/acme/shop',
    'https://s3cret@github.com/acme/shop',
    'me:s3cret@github.com/acme/shop',
  ])('%s is refused without being repeated', (text) => {
    expect(() => parse(text)).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining('s3cret') }),
    );
  });
});

test('paths stay inside the repository', () => {
  expect(['./a/b.py', 'a\\b.py', 'a//c/../b.py'].map(repositoryPath)).toEqual(['a/b.py', 'a/b.py', 'a/b.py']);
  for (const path of ['../a.py', 'a/../../b.py', '/a.py', 'C:\\a.py', '.git/config', 'a\n.py']) {
    expect(() => repositoryPath(path)).toThrow(/not a path inside/);
  }
});

test('each token belongs to one server', () => {
  const env = { GITHUB_TOKEN: 'public', GH_HOST: 'git.example.com', GH_ENTERPRISE_TOKEN: 'corporate' };
  expect(environmentToken('https://github.com', env)).toBe('public');
  expect(environmentToken('https://git.example.com', env)).toBe('corporate');
  for (const other of [
    'https://github.com.example.com',
    'https://github.com:8443',
    'http://git.example.com',
  ]) {
    expect(environmentToken(other, env)).toBeUndefined();
  }
  const actions = { GITHUB_TOKEN: 'corporate', GITHUB_SERVER_URL: 'https://git.example.com' };
  expect(environmentToken('https://git.example.com', actions)).toBe('corporate');
  expect(environmentToken('https://github.com', actions)).toBeUndefined();
});

test('each kind of server has its API in its own place', () => {
  expect(
    ['https://github.com', 'https://acme.ghe.com', 'https://git.example.com'].map((server) =>
      apiOf(server, {}),
    ),
  ).toEqual(['https://api.github.com', 'https://api.acme.ghe.com', 'https://git.example.com/api/v3']);
});
