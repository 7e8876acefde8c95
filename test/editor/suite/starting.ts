import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { NOTIFICATION, openWalkthrough, sees, seesTicked, STATUS, texts } from './screen.ts';
import { addFolder, command, eventually, open, page, uriOf } from './stage.ts';

const PICTURE_WIDTH = 590;
const extension = () => vscode.extensions.getExtension('whotests.whotests');

export const starting = {
  async 'stays inactive in a workspace without Python'() {
    await open('notes/README.md');
    await command('workbench.view.extension.test').then(undefined, () => {});
    assert.equal(extension().isActive, false);
    assert.deepEqual(await texts(STATUS), []);
  },

  async 'starts with a Python folder, and says how to get data'() {
    await addFolder('bank');
    await sees(STATUS, 'WhoTests: Run tests');
    await command('whotests.attribution.focus');
    await sees('.welcome-view-content', 'Run All Tests');
    await page.locator('.welcome-view-content a', { hasText: 'Copy the command' }).press('Enter');
    await sees(NOTIFICATION, /COVERAGE_CORE=ctrace .*--cov-context=test/);
  },

  async 'registers every command that its manifest names'() {
    const registered = await vscode.commands.getCommands();
    const named = JSON.stringify(extension().packageJSON.contributes).matchAll(
      /command(?:":"|:)(whotests\.\w+)/g,
    );
    const missing = [...named].map(([, name]) => name).filter((name) => !registered.includes(name));
    assert.deepEqual(missing, []);
  },

  async 'serves each Python folder of a multi-root workspace, and no other'() {
    await addFolder('library');
    await open('library/books.py');
    await sees(STATUS, '80%');
    await open('bank/bank.py');
    await sees(STATUS, 'WhoTests: Run tests');
    assert.equal(existsSync(uriOf('notes/.whotests').fsPath), false);
  },

  async 'opens its walkthrough at the first try, with its pictures'() {
    await openWalkthrough();
    await eventually(async () => {
      const frames = page.frames().slice(1);
      const widths = await Promise.all(
        frames.map((frame) =>
          frame.locator('img').evaluateAll((all) => all.map((image) => image.naturalWidth)),
        ),
      );
      assert.deepEqual(widths.flat(), [PICTURE_WIDTH, ...Array(6).fill(16)]);
    });
    await seesTicked([]);
  },
};
