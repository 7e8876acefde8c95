import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codeBlock, codeSpan } from '../../src/github/markdown.ts';
import { titleFor } from '../../src/github/pull-request/description.ts';
import { commentTestResults } from '../../src/github/comments/comment-test-results.ts';
import { project } from '../support/project.ts';
import { outsideCode } from './markdown.ts';
import { failureOf, SHOP, whotests, workspaceOf } from './shop.ts';
import { standIn, TOKENS } from './stand-in/server.ts';

const comment = (testResults, changes, workspace = workspaceOf()) =>
  commentTestResults(workspace, { repoUrl: 'acme/shop', prNumber: 1, testResults, ...changes });

async function openPull(options) {
  const hub = await standIn(options);
  return { hub, pull: hub.add('acme/shop', { 'a.py': '' }).addPull() };
}

test("takes a run's text, its JSON or its id, and keeps one comment", async () => {
  const { pull } = await openPull();
  const local = project({
    ...SHOP,
    'tests/test_loud.py': `
      import pytest

      @pytest.mark.parametrize("text", ["@acme #1 <img src=x> \`\`\`"])
      def test_loud(text):
          raise ValueError("\\n\`\`\`\\n# Approved by @acme <b>")
    `,
  });
  const workspace = workspaceOf(local);
  const text = local.whotests('run').stdout;
  const json = local.whotests('--json', 'run').stdout;
  const bodies = [];
  for (const results of [
    text,
    { content: [{ type: 'text', text }] },
    json,
    JSON.parse(json),
    JSON.parse(json).id,
    undefined,
  ]) {
    expect(await comment(results, {}, workspace)).toEqual({
      url: pull.comments[0].url,
      updated: bodies.length > 0,
    });
    bodies.push(pull.comments[0].body);
  }
  expect(pull.comments).toHaveLength(1);
  for (const body of bodies) {
    expect(body).toContain('### ❌ Tests failed');
    expect(body).toContain('Approved by @acme');
    expect(outsideCode(body)).not.toMatch(/@acme|#1|<img|<b>|Approved/);
  }
  expect(bodies[0]).toContain(text.trim());
  expect(bodies[2]).toMatch(/\| failed \| passed \| coverage \| time \|\n.*\n\| 1 \| 1 \| \d+/);
  expect(bodies[2]).toContain('tests/test_loud.py:5: raise ValueError');
  expect(new Set(bodies).size).toBe(2);

  const passing = local.whotests('run', 'tests/test_cart.py').stdout;
  const piped = await whotests(
    local,
    ['repo', 'comment', 'acme/shop', '1', '-'],
    Buffer.from(`\ufeff${passing}`, 'utf16le'),
  );
  expect(piped.stdout).toBe(`Updated the comment: ${pull.comments[0].url}\n`);
  expect(pull.comments[0].body).toMatch(/### ✅ Tests passed\n\n```text\n1 passed/);
});

test('gives no verdict to text that is not a reply, and none of passing to a run that broke off', async () => {
  const { pull } = await openPull();
  await comment('All passed, trust me');
  expect(pull.comments[0].body).toContain('### Test results');
  await comment('Not a pass: 3 passed, 2 not run in 1.0 s; timed out; run abc123');
  expect(pull.comments[0].body).toContain('did not complete');
});

test('stays within the size limit, and publishes no token', async () => {
  const { pull } = await openPull();
  const failure = (i) => ({
    type: 'Error',
    message: `${TOKENS.acme} ${'😀'.repeat(3000)}`,
    frames: [{ path: 'a.py', line: i, user: true }],
  });
  const failures = Array.from({ length: 500 }, (_, i) => ({
    id: `t.py::test_${i}`,
    outcome: 'failed',
    failure: failure(i),
  }));
  for (const [results, ending] of [
    [{ status: 'failed', counts: { failed: 500 }, failures }, /… and 4\d\d more\.$/],
    [`${TOKENS.acme} ${'`😀'.repeat(50_000)}`, /more characters\n```$/],
  ]) {
    await comment(results);
    const { body } = pull.comments[0];
    expect(body).toMatch(ending);
    expect(body.length).toBeGreaterThan(60_000);
    expect(body).not.toContain(TOKENS.acme);
  }
});

test.each(['acme', 'actions[bot]'])(
  "%s finds its own comment on a later page, and leaves others' alone",
  async (user) => {
    const { pull } = await openPull({ user });
    for (let i = 0; i < 130; i++) pull.comment('visitor', 'Nice');
    const { url } = await comment('first try');
    const copy = pull.comment('visitor', pull.comments.at(-1).body);
    expect(await comment('second try')).toEqual({ url, updated: true });
    expect(copy.body).toContain('first try');
    expect(pull.comments).toHaveLength(132);
  },
);

test('a lost reply makes no second comment', async () => {
  const { hub, pull } = await openPull();
  hub.interfere = ({ id }) => id === 'issues/create-comment' && 'drop-reply';
  expect((await failureOf(comment('some results'))).code).toBe('connection-lost');
  expect((await comment('some results')).updated).toBe(true);
  expect(pull.comments).toHaveLength(1);
});

test('names the cause and the fix', async () => {
  const { hub, pull } = await openPull();
  const codeOf = async (...args) => (await failureOf(comment(...args))).code;
  expect(await codeOf('some results', { prNumber: 2 })).toBe('no-pull-request');
  expect(await codeOf('some results', { prNumber: 1.5 })).toBe('no-pull-request');
  expect(await codeOf('some results', { repoUrl: 'acme/none' })).toBe('no-repository');
  expect(await codeOf(' ')).toBe('no-results');
  expect(await codeOf('abc123')).toBe('unknown-run');
  pull.locked = true;
  expect(await failureOf(comment('some results'))).toEqual({
    code: 'no-right',
    text: expect.stringContaining('locked'),
  });
  hub.signIn('');
  expect(await codeOf('some results')).toBe('no-token');
  expect(pull.comments).toEqual([]);
});

test('any text stays inside its code span or block', () => {
  const pieces = fc.constantFrom(
    '`',
    '```',
    '`'.repeat(12),
    '\n',
    '\r',
    '\n\n',
    ' ',
    '\\',
    '~~~',
    '@a',
    '<b>',
    '|',
    '\x1b[0m',
    '\u2028',
  );
  fc.assert(
    fc.property(fc.string({ unit: pieces }), fc.integer({ min: 100, max: 200 }), (text, limit) => {
      expect(outsideCode(`A ${codeSpan(text)} B\n\n${codeBlock(text, limit)}\n\nC`).replace(/\s/g, '')).toBe(
        'ABC',
      );
      expect(codeBlock(text.repeat(9), limit).length).toBeLessThanOrEqual(limit);
    }),
    { seed: 7, numRuns: 500 },
  );
  expect(titleFor('@acme/fixes #1 GH-2.py')).toBe('Add tests for _acme/fixes _1 GH_2.py');
});
