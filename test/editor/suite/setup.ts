import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import * as vscode from 'vscode';
import {
  BUTTON,
  click,
  expand,
  EXPLORER,
  NOTIFICATION,
  preview,
  sees,
  seesOutcome,
  STATUS,
} from './screen.ts';
import { addFolder, command, eventually, open, page, positionOf, set, uriOf } from './stage.ts';

const TARGET = { folder: uriOf('configured').toString(), element: '.' };
const GREET = uriOf('configured/api/greet.py').fsPath;
const TESTS = 'configured/api/tests/test_greet.py';

function setInFolder(name, value) {
  const configuration = vscode.workspace.getConfiguration(undefined, uriOf('configured'));
  // The window learns of a new folder a moment after the extensions do.
  return eventually(() => configuration.update(name, value, vscode.ConfigurationTarget.WorkspaceFolder));
}

function rewrite(before, after) {
  writeFileSync(GREET, readFileSync(GREET, 'latin1').replace(before, after), 'latin1');
}

/** A project that runs only as the Python extension is set up to run it. */
export const setup = {
  async "uses the Python extension's arguments and folder, and .env only where that is meant"() {
    await addFolder('configured');
    await setInFolder('python.testing.cwd', '${workspaceFolder}/api');
    await setInFolder('python.testing.pytestArgs', [
      'tests',
      '-k',
      'not slow',
      '--cov=greet',
      '--cov-report=',
    ]);
    await open(TESTS);
    await sees(STATUS, 'Run tests');
    await command('whotests.runAll', TARGET);
    await sees('.test-error-content-widget', 'GREETING');
    await setInFolder('python.envFile', '${workspaceFolder}/.env');
    await command('whotests.runAffected', TARGET);
    await sees(STATUS, /^WhoTests 100%$/);
  },

  async 'debugs one test with them, and stops at a breakpoint in spite of --cov'() {
    const { document } = await open(TESTS, 'def test_set_up');
    const place = new vscode.Location(document.uri, positionOf(document, 'assert os.environ'));
    const stop = new vscode.SourceBreakpoint(place);
    const other = new vscode.Location(document.uri, positionOf(document, 'assert twice(4)'));
    vscode.debug.addBreakpoints([stop, new vscode.SourceBreakpoint(other)]);
    void command('testing.debugAtCursor');
    const { session, frameId } = await eventually(() => {
      assert.ok(vscode.debug.activeStackItem?.frameId);
      return vscode.debug.activeStackItem;
    });
    const expression = 'os.environ["GREETING"], os.environ["PYTEST_CURRENT_TEST"]';
    assert.match(
      (await session.customRequest('evaluate', { expression, frameId })).result,
      /'hello', .*test_set_up/,
    );
    vscode.debug.removeBreakpoints(vscode.debug.breakpoints);
    await command('workbench.action.debug.continue');
    await eventually(() => assert.equal(vscode.debug.activeDebugSession, undefined));
    await command('workbench.action.closePanel');
  },

  async 'applies a fix to a Latin-1 file, and keeps its other bytes'() {
    const good = readFileSync(GREET);
    rewrite('n + n', 'n - n');
    await open('configured/api/greet.py');
    await command('whotests.fix');
    assert.match(await preview(), /Café\n.*\n.*n \+ n/);
    await command('whotests.apply');
    assert.deepEqual(readFileSync(GREET), good);
    await sees(STATUS, /^WhoTests 100%$/);
  },

  async 'with whotests.confirm, runs the tests that a save did not select'() {
    const timesRun = () => readFileSync(uriOf('ran').fsPath, 'utf8').length;
    const isIdle = () => page.locator(`${STATUS} .codicon-eye`).waitFor();
    await open('configured/api/greet.py');
    await command('workbench.view.testing.focus');
    await command('testing.collapseAll');
    await expand(EXPLORER, 'WhoTests: configured', 'api', 'tests', 'test_greet.py');
    await command('whotests.toggleWatch');
    await isIdle();
    const before = timesRun();
    rewrite('n + n', 'n * n');
    await seesOutcome('test_twice', 'Failed');
    await isIdle();
    assert.equal(timesRun(), before);

    await set('whotests.confirm', true);
    await eventually(() => assert.ok(timesRun() > before));
    await isIdle();
    const confirmed = timesRun();
    rewrite('n * n', 'n + n');
    await seesOutcome('test_twice', 'Passed');
    await eventually(() => assert.ok(timesRun() > confirmed));
    await isIdle();
    await seesOutcome('test_set_up', 'Passed');
    await command('whotests.toggleWatch');
    await set('whotests.confirm', undefined);
  },

  async 'says that a cancelled verification was cancelled'() {
    await setInFolder('whotests.pytestArgs', ['tests']);
    await open('configured/api/greet.py');
    const done = command('whotests.runAll', TARGET);
    await seesOutcome('test_slow', 'Running');
    await command('testing.cancelRun');
    await done;
    await sees(STATUS, 'WhoTests');
    void command('whotests.verify', { ...TARGET, element: 'api/tests/test_greet.py::test_slow' });
    await sees(NOTIFICATION, 'Verifying');
    await click(BUTTON, 'Cancel');
    await sees(NOTIFICATION, 'Verifying was cancelled');
  },
};
