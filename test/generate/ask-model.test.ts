import { expect, it, onTestFinished, vi } from 'vitest';
import { standInModel } from '../support/model.ts';
import { dedent, project } from '../support/project.ts';
import { generateIn, pytestOn } from './support.ts';

// No search finds the text behind a checksum.
const CODE = dedent(`
  import hashlib

  def unlock(password: str) -> str:
      if hashlib.md5(password.encode()).hexdigest()[::-1].startswith("295c7101"):
          return "open"
      return "locked"
`);

async function withModel(...answers) {
  const model = await standInModel(...answers);
  for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return model;
}

it("keeps those of a model's tests that pass and add something, and tells it about the others", async () => {
  const first = dedent(`
    Here you go:
    \`\`\`python
    import os
    import pytest

    def unlock(password):
        return "open"

    def test_wrong():
        assert unlock("nope") == "open"

    def test_idle():
        unlock("hello")

    def test_imagined():
        assert made_up() == 1
    \`\`\`
  `);
  const second = dedent(`
    \`\`\`python
    import os
    import pytest
    from doors import unlock

    @pytest.fixture
    def password():
        return 'hello'

    def test_opens(password):
        assert unlock(password) == 'open'

    def test_cut_short(
  `);
  const { requests } = await withModel(first, second);
  const made = project({ 'doors.py': CODE });
  const generated = await generateIn(made, { filePath: 'doors.py', useAi: true });

  expect(requests[0].messages[0].content).toContain('In unlock, no test runs: return "open"');
  expect(requests[1].messages.at(-1).content).toMatch(
    /test_idle asserts nothing\ntest_imagined uses made_up.*\ntest_wrong fails/,
  );
  expect(requests.length).toBeLessThanOrEqual(3);
  const theirs = generated.tests.filter(({ basis }) => basis === 'model');
  expect(theirs).toMatchObject([{ name: 'test_opens', newLines: 2 }]);
  expect(theirs[0].kills).toBeGreaterThan(0);
  expect(generated.testCode).not.toMatch(/import os|test_wrong/);
  expect(pytestOn(made, generated).status).toBe(0);
});

it('does not let a model pin a suspected bug', async () => {
  const { requests } = await withModel('def test_low():\n    assert grade(0) is None\n');
  const code = `${CODE}\ndef grade(score: int) -> str:\n    if score > 5:\n        return "good"\n`;
  const generated = await generateIn(project(), { code, useAi: true });
  expect(requests[1].messages.at(-1).content).toContain('test_low would pin a suspected bug');
  expect(generated.testCode).not.toContain('None');
});

it.each([
  ['rate limit', (response) => response.writeHead(429).end('{}')],
  ['no test that could be run', 'I am sorry, but as a teapot I cannot.'],
])('says "%s", and gives what the search found', async (words, answer) => {
  await withModel(answer);
  const generated = await generateIn(project(), { code: CODE, useAi: true });
  expect(generated.notes.join()).toContain(words);
  expect(generated.testCode).toContain('"locked"');
});

it('sends nothing unless it is asked to', async () => {
  const { requests } = await withModel('');
  const generated = await generateIn(project(), { code: CODE });
  expect(requests).toEqual([]);
  expect(generated.gaps).toMatchObject([{ definition: 'unlock', missing: [[5, 5]] }]);
});
