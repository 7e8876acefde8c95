import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { start } from './engine-process.ts';

async function ran(engine, request = {}) {
  const results = [];
  const onEvent = ({ result }) => result && results.push(`${result.id} ${result.outcome}`);
  await engine.call('runTests', request, { onEvent });
  return results;
}

test("the Python extension's arguments and folder hold where nothing else is set", async () => {
  const folder = project({
    'api/data.txt': '',
    'api/tests/test_a.py': `
      import os

      def test_here():
          assert os.path.exists("data.txt")

      def test_other():
          pass

      def test_slow():
          pass
    `,
    'api/extra/test_b.py': 'def test_extra():\n    pass\n',
  });
  const editorDefaults = { roots: ['api'], pytestArgs: ['-v', 'tests', '--rootdir', '.', '-k', 'not slow'] };
  const { engine } = await start(folder, { settings: { editorDefaults } });
  const [here, other] = ['here', 'other'].map((name) => `api/tests/test_a.py::test_${name}`);
  expect(await ran(engine)).toEqual([`${here} passed`, `${other} passed`]);
  expect(await ran(engine, { tests: [here] })).toEqual([`${here} passed`]);
  const [{ args }] = await engine.call('debugLaunches', { tests: [here] });
  expect(args.join(' ')).toBe('--capture=no -v --rootdir . -k not slow ./tests/test_a.py::test_here');

  folder.write({ 'pyproject.toml': '[tool.whotests]\npytest-args = ["extra"]\n' });
  expect(await ran(engine)).toEqual(['api/extra/test_b.py::test_extra passed']);
});

test('the env file reaches tests and the debugger, and a changed value selects the tests that read it', async () => {
  const variables = (mode) =>
    Buffer.from(
      [
        '\ufeff# Settings',
        `export STAGE = ${mode} # A comment.`,
        'URL="http://${STAGE}/#top\\nnext"',
        "EMPTY=\r\nPRICE='\\${STAGE} é'",
        'PYTHONPATH=lib',
        'WHOTESTS_PYTHON=/nowhere',
      ].join('\r\n'),
    );
  const folder = project({
    'vars.env': variables('test'),
    'lib/found.py': '',
    'test_env.py': `
      import os, found

      def test_mode():
          assert os.environ["URL"] == "http://test/#top\\nnext"

      def test_rest():
          assert (os.environ["EMPTY"], os.environ["PRICE"]) == ("", "$" + "{STAGE} é")
    `,
  });
  const { engine } = await start(folder, { envFile: join(folder.root, 'vars.env') });
  expect(await ran(engine)).toEqual(['test_env.py::test_mode passed', 'test_env.py::test_rest passed']);
  expect((await engine.call('debugLaunches', {}))[0].env).toMatchObject({ STAGE: 'test' });
  folder.write({ 'vars.env': variables('live') });
  expect(await ran(engine, { affected: true })).toEqual(['test_env.py::test_mode failed']);
});
