import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { click, sees, seesLenses, seesMarks, seesValues } from './screen.ts';
import { addFolder, command, eventually, open, positionOf, replace, save, uriOf } from './stage.ts';

const VARIABLE = '.debug-variables .monaco-list-row';
const STALE = '.statusbar-item[id$=".values"]';

/** Waits until the debugger has put the cursor on a line. */
function seesStopAt(text) {
  return eventually(() => {
    const { document, selection } = vscode.window.activeTextEditor;
    assert.equal(document.lineAt(selection.start.line).text.trim(), text);
  });
}

/** A project with a loop, whose test fails. */
export const tracing = {
  async 'shows values from a lens, pass by pass, and follows a save'() {
    await addFolder('till');
    const tests = await open('till/tests/test_till.py');
    await eventually(() => command('whotests.runAll', { folder: uriOf('till').toString(), element: '.' }));
    await seesLenses(tests, 'def test_total', ['covers 2 functions', 'Values', 'Replay']);
    await click('.codelens-decoration a', 'Values');
    await seesValues({ 'assert total([10, 200, 30]) == 220': 'assert 260 == 220' });
    const editor = await open('till/till.py');
    await seesValues({
      'result += net(price)': 'result=260',
      'def net(price):': 'price=30',
      'if price > 100:': 'false',
    });
    await click('.codelens-decoration a', 'previous');
    await seesValues({ 'def net(price):': 'price=200', 'return price + 20': 'returns 220' });
    await open('till/till.py', 'result +=');
    await command('whotests.nextPass');
    await seesValues({
      'result += net(price)': 'result=10',
      'def net(price):': 'price=10',
      'return price + 20': undefined,
    });
    await command('whotests.nextPass');

    await replace(editor, 'def net', '# After a discount.\ndef net');
    await sees(STALE, '(stale)');
    await seesValues({ 'return price + 20': 'returns 220' });
    await command('workbench.action.files.revert');
    await save(editor, 'price + 20', 'price + 21');
    await seesValues({ 'return price + 21': 'returns 221', 'result += net(price)': 'result=231' });
    await save(editor, 'price + 21', 'price + 20');
    await seesValues({ 'return price + 20': 'returns 220' });
    await click(STALE, 'Values');
    await seesValues({ 'return price + 20': undefined });
  },

  async 'steps back from a failure to its cause'() {
    const { document } = await open('till/till.py');
    const breakpoint = new vscode.SourceBreakpoint(
      new vscode.Location(document.uri, positionOf(document, 'return price + 20')),
    );
    await open('till/tests/test_till.py', 'assert total');
    await command('whotests.replay');
    await sees('.exception-widget', 'assert 260 == 220');
    await command('workbench.action.debug.stepBack');
    await seesStopAt('return result');
    await sees(VARIABLE, /result\s*=\s*260/);
    vscode.debug.addBreakpoints([breakpoint]);
    await eventually(async () =>
      assert.ok((await vscode.debug.activeDebugSession.getDebugProtocolBreakpoint(breakpoint))?.verified),
    );
    await command('workbench.action.debug.reverseContinue');
    await seesStopAt('return price + 20');
    await sees(VARIABLE, /price\s*=\s*200/);
    await sees('.debug-call-stack .monaco-list-row', 'test_total');
    await command('workbench.action.debug.stepOut');
    await seesStopAt('for price in prices:');
    await command('workbench.action.debug.stop');
    vscode.debug.removeBreakpoints([breakpoint]);
    await eventually(() => assert.equal(vscode.debug.activeDebugSession, undefined));
    await command('workbench.action.closePanel');
  },

  async 'adds the assertion that catches a survivor'() {
    const editor = await open('till/till.py', 'Total:');
    await command('whotests.verify');
    await seesMarks({ 'def label(amount):': 'pseudo-tested' });
    const at = positionOf(editor.document, 'def label');
    const action = await eventually(async () => {
      const [first] = await command(
        'vscode.executeCodeActionProvider',
        editor.document.uri,
        new vscode.Range(at, at),
      );
      assert.equal(first.title, 'Add to test_label: assert text == "Total: 3"');
      return first;
    });
    await vscode.workspace.applyEdit(action.edit);
    const { document } = await open('till/tests/test_till.py');
    assert.match(document.getText(), /text = label\(3\)\n {4}assert text == "Total: 3"\n$/);
    await open('till/till.py', 'Total:');
    await command('whotests.verify');
    await seesMarks({ 'def label(amount):': 'checked' });
  },
};
