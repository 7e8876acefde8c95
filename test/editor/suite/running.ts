import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { callTool } from './agent.ts';
import {
  BUTTON,
  click,
  expand,
  EXPLORER,
  marks,
  NOTIFICATION,
  sees,
  seesLenses,
  seesMarks,
  seesOutcome,
  seesTicked,
  STATUS,
  texts,
} from './screen.ts';
import { command, eventually, open, page, positionOf, replace, save, set, stage, uriOf } from './stage.ts';

const installed = () => vscode.extensions.getExtension('whotests.whotests').extensionPath;
const python = () => vscode.extensions.getExtension('ms-python.python').exports.environments;

async function showBankTests() {
  await command('workbench.view.testing.focus');
  await expand(EXPLORER, 'WhoTests: bank', 'tests', 'test_bank.py');
}

/** The buttons that the Test Explorer offers on a test's row. */
async function buttonsOf(test) {
  const row = page.locator(`${EXPLORER} [role=treeitem]`, { hasText: test }).first();
  return row.locator('.action-label').evaluateAll((all) => all.map((button) => button.ariaLabel));
}

async function press(test, button) {
  const row = page.locator(`${EXPLORER} [role=treeitem]`, { hasText: test }).first();
  await row.hover();
  await row.getByLabel(button, { exact: true }).click();
}

/** The status bar spins while tests run. */
async function seesRunEnd(text) {
  await sees(STATUS, text);
  await page.locator(`${STATUS} .codicon-sync`).waitFor({ state: 'detached' });
}

/** A project that starts without data. Its interpreter is the Python extension's choice. */
export const running = {
  async 'gives the first marks after one click'() {
    const editor = await open('bank/bank.py');
    await click(STATUS, 'Run tests');
    await seesMarks({ 'return total': 'executed', 'return amount // 100': 'untested' });
    await seesLenses(editor, 'def is_rich', ['2 tests', 'Run', 'Verify']);
    await seesRunEnd('WhoTests 73%');
  },

  async 'lists tests in the Test Explorer, with their results'() {
    await showBankTests();
    await seesOutcome('test_deposit', 'Passed');
    await seesOutcome('test_interest', 'Skipped');
    await expand(EXPLORER, 'TestWealth', 'test_rich');
    await seesOutcome('[5000]', 'Passed');
  },

  async "runs a function's tests from its lens, and shows a failure at its line and on its path"() {
    const editor = await open('bank/bank.py');
    await replace(editor, 'balance + amount', 'balance - amount');
    const [, run] = await seesLenses(editor, 'def deposit', ['1 test before this edit', 'Run']);
    await command(run.command, ...run.arguments);
    await seesOutcome('test_deposit', 'Failed');
    await seesMarks({ 'return total': 'failing', 'return balance >= 1000': 'executed' });
    await seesLenses(editor, 'def deposit', ['1 test, 1 failing', 'Run', 'Verify']);
    await seesRunEnd('1 failing');
    await open('bank/tests/test_bank.py', 'assert deposit');
    await sees('.test-error-content-widget', '3 != 7');
  },

  async 'shows the results of a run in a terminal'() {
    await save(await open('bank/bank.py'), 'balance - amount', 'balance + amount');
    await promisify(execFile)(process.execPath, [join(installed(), 'dist/cli.js'), 'run'], {
      cwd: uriOf('bank').fsPath,
      env: { ...process.env, WHOTESTS_PYTHON: stage.python, ELECTRON_RUN_AS_NODE: '1' },
    });
    await seesOutcome('test_deposit', 'Passed');
    await seesMarks({ 'return total': 'executed' });
  },

  async 'runs what each save affects, in a continuous run'() {
    const editor = await open('bank/bank.py');
    await command('whotests.toggleWatch');
    await page.locator(`${STATUS} .codicon-eye`).waitFor();
    await save(editor, '>= 1000', '>= 9000');
    await seesOutcome('[5000]', 'Failed');
    await seesMarks({ 'return balance >= 9000': 'failing' });
    await save(editor, '>= 9000', '>= 1000');
    await seesOutcome('[5000]', 'Passed');
    await command('whotests.toggleWatch');
    await page.locator(`${STATUS} .codicon-beaker`).waitFor();
    await seesTicked(['run', 'watch']);
  },

  async 'shows the coverage of a run with the Coverage profile'() {
    await press('test_deposit', 'Run Test with Coverage');
    await sees('.part.sidebar [role=treeitem]', /bank\.py.*\d%/);
    await open('bank/bank.py');
    const missed = () => texts('.editor-group-container.active .line-numbers.coverage-deco-miss');
    await eventually(async () => assert.deepEqual((await missed()).sort(), ['11', '15', '16', '17', '7']));
    await command('testing.coverage.close');
  },

  async 'debugs a test, with the marks hidden meanwhile'() {
    const { document } = await open('bank/bank.py');
    const stop = new vscode.SourceBreakpoint(
      new vscode.Location(document.uri, positionOf(document, 'return total')),
    );
    vscode.debug.addBreakpoints([stop]);
    await showBankTests();
    await press('test_deposit', 'Debug Test');
    const { session, frameId } = await eventually(() => {
      assert.ok(vscode.debug.activeStackItem?.frameId);
      return vscode.debug.activeStackItem;
    });
    assert.equal((await session.customRequest('evaluate', { expression: 'total', frameId })).result, '7');
    await eventually(async () => assert.deepEqual(await marks(), {}));
    vscode.debug.removeBreakpoints([stop]);
    await command('workbench.action.debug.continue');
    await seesMarks({ 'return total': 'executed' });
    await command('workbench.action.closePanel');
  },

  async 'leaves Run and Debug to the Python extension where that runs pytest'() {
    await showBankTests();
    await set('python.testing.pytestEnabled', true);
    await eventually(async () => assert.ok(!(await buttonsOf('test_deposit')).includes('Run Test')));
    assert.ok((await buttonsOf('test_deposit')).includes('Run Test with Coverage'));
    await set('python.testing.pytestEnabled', undefined);
    await eventually(async () => assert.ok((await buttonsOf('test_deposit')).includes('Run Test')));
  },

  async 'lists a new test, and names a file that cannot be collected'() {
    const editor = await open('bank/tests/test_bank.py');
    await save(editor, 'def test_statement', 'def test_new():\n    pass\n\n\ndef test_statement');
    await seesOutcome('test_new', 'Not yet run');
    await save(editor, 'import pytest', 'import nothing_like_it');
    await sees(`${EXPLORER} [role=treeitem]`, 'nothing_like_it');
    await sees(STATUS, '1 file not loading');
    await sees('.test-error-content-widget', 'nothing_like_it');
    await replace(editor, 'import nothing_like_it', 'import pytest');
    await save(editor, 'def test_new():\n    pass\n\n\n', '');
    await showBankTests();
    await eventually(async () => assert.doesNotMatch((await texts(EXPLORER))[0], /test_new|nothing_like_it/));
    await eventually(async () => assert.deepEqual(await texts('.test-error-content-widget'), []));
  },

  async "follows the Python extension's choice of interpreter, and names one without pytest"() {
    const bare = join(stage.home, 'bare');
    await promisify(execFile)(stage.python, ['-m', 'venv', '--without-pip', bare]);
    const program = [join(bare, 'bin/python'), join(bare, 'Scripts/python.exe')].find(existsSync);
    await open('bank/bank.py', 'return total');
    await python().updateActiveEnvironmentPath(program);
    await command('whotests.runCovering');
    await sees(NOTIFICATION, /pytest.*bare|bare.*pytest/);
    assert.deepEqual(await texts(BUTTON), ['Select Interpreter', 'Check Set-up']);
    await sees(STATUS, 'WhoTests: No pytest');

    // The Python Environments extension's choice comes first.
    const environments = vscode.extensions.getExtension('ms-python.vscode-python-envs').exports;
    await environments.setEnvironment(uriOf('bank'), { execInfo: { run: { executable: stage.python } } });
    await sees(STATUS, '%');
    await environments.setEnvironment(uriOf('bank'), undefined);
    await sees(`${EXPLORER} [role=treeitem]`, 'pytest is not installed');
    await python().updateActiveEnvironmentPath(stage.python);
    await eventually(async () => assert.doesNotMatch((await texts(EXPLORER))[0], /not installed/));
  },

  async "shows an agent's run"() {
    const { fsPath } = uriOf('bank/bank.py');
    const text = readFileSync(fsPath, 'utf8');
    await showBankTests();
    writeFileSync(fsPath, text.replace('return total', 'return None'));
    assert.match(await callTool('bank', 'run_tests', {}), /^1 failed/);
    await seesOutcome('test_deposit', 'Failed');
    writeFileSync(fsPath, text);
    await command('testing.runAll');
    await seesOutcome('test_deposit', 'Passed');
  },
};
