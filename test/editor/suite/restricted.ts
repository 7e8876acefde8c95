import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import * as vscode from 'vscode';
import { EXPLORER, NOTIFICATION, sees, seesMarks, STATUS } from './screen.ts';
import { addFolder, command, open, uriOf } from './stage.ts';

/** A window of its own, in which the workspace is not trusted. */
export const restricted = {
  async 'runs no code in Restricted Mode, and says why'() {
    assert.equal(vscode.workspace.isTrusted, false);
    writeFileSync(uriOf('bank/conftest.py').fsPath, 'open("ran", "w").close()\n');
    await addFolder('bank');
    await open('bank/bank.py');
    await sees(STATUS, 'WhoTests: Restricted');
    await command('whotests.attribution.focus');
    await sees('.welcome-view-content', 'Manage Workspace Trust');
    await sees(`${EXPLORER} [role=treeitem]`, 'not trusted');
    await command('whotests.runAll');
    await sees(NOTIFICATION, 'not trusted');
    assert.equal(existsSync(uriOf('bank/ran').fsPath), false);
  },

  async 'shows a coverage file in Restricted Mode'() {
    await addFolder('library');
    await open('library/books.py');
    await seesMarks({ 'return 0': 'executed', 'def renew(days):': 'untested' });
  },
};
