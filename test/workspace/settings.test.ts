import { expect, it } from 'vitest';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';

const settingsOf = (toml, settings?) =>
  open(project({ 'pyproject.toml': Buffer.from(toml) }), { settings }).settings();

it('reads the table, from a Windows file too, under the settings given', async () => {
  const toml =
    '\uFEFF[tool.whotests]\r\npytest_args = ["-m", "not slow"]\r\nworkers = 2\r\nbranch = true\r\n';
  expect(await settingsOf(toml, { workers: 4, pytestArgs: [] })).toMatchObject({
    pytestArgs: ['-m', 'not slow'],
    workers: 4,
    branch: true,
  });
});

it.each([
  ['[tool.whotests]\nwokers = 2', /no setting "wokers".*Use one of: .*workers/],
  ['[tool.whotests]\ncommand = "uv run"', /command has a wrong value.*a list of words/],
  ['[tool.whotests]\ntimeout = ', /line 2/],
])('names what is wrong with %j', async (toml, expected) => {
  expect(await settingsOf(toml).catch(({ message, fix }) => `${message} ${fix}`)).toMatch(expected);
});
