import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { recordCoverage } from '../projects.ts';
import { callTool } from './agent.ts';
import {
  ATTRIBUTION,
  click,
  enlargeView,
  expand,
  marks,
  PICK,
  rowsOf,
  sees,
  seesCursorAt,
  seesLenses,
  seesMarks,
  STATUS,
  texts,
} from './screen.ts';
import { command, eventually, open, page, replace, set, stage, uriOf } from './stage.ts';

const HOVER = '.monaco-hover .hover-contents';
const HOSTILE =
  'tests/test_books.py::test_title[[x](command:workbench.action.quit) <b>$(bug) **100%20** &amp;]';

async function hover(path, text, expected) {
  await open(path, text);
  await command('editor.action.showHover');
  return sees(HOVER, expected);
}

/** A project with a coverage file of pytest-cov's. None of its tests is run. */
export const reading = {
  async 'marks each line in the gutter'() {
    await open('library/books.py');
    await seesMarks({
      'LOAN_DAYS = 21': 'import-only',
      'def fine(days):': 'executed',
      'return 0': 'executed',
      'if not text:': 'partial',
      'raise ValueError("no title")': 'untested',
      'def renew(days):': 'untested',
      'return days + LOAN_DAYS': 'untested',
    });
  },

  async 'counts the tests above a function, and goes to the one picked'() {
    const editor = await open('library/books.py');
    await seesLenses(editor, 'def fine', ['3 tests', 'Run', 'Verify']);
    await seesLenses(editor, 'def renew', ['no tests', 'Generate tests']);
    await click('.codelens-decoration a', '3 tests');
    await click(PICK, 'test_late');
    await seesCursorAt(/def test_late/);
  },

  async 'counts the functions above a test, and goes to the one picked'() {
    const editor = await open('library/tests/test_books.py');
    await seesLenses(editor, 'def test_late', ['covers 2 functions', 'Values', 'Replay']);
    assert.deepEqual(await marks(), {});
    await click('.codelens-decoration a', 'covers 2 functions');
    await click(PICK, 'title');
    await seesCursorAt(/def title/);
  },

  async "lists a line's tests in a hover, as links"() {
    const text = await hover('library/books.py', 'return 0', '2 tests run this line');
    assert.match(text, /test_no_fine\[1\].*test_no_fine\[21\]/);
    assert.doesNotMatch(text, /test_late/);
    await click(`${HOVER} a`, 'test_no_fine[21]');
    await seesCursorAt(/def test_no_fine/);
  },

  async "keeps a test's id text, whatever it holds"() {
    const text = await hover('library/books.py', 'return text.title', '2 tests run this line');
    assert.ok(text.replaceAll('\u200b', '').includes(HOSTILE), text);
    const links = await page.locator(`${HOVER} a`).evaluateAll((all) => all.map((link) => link.dataset.href));
    assert.deepEqual(
      links.map((link) => link.split('?')[0]),
      ['goTo', 'showValues', 'goTo', 'showValues', 'runCovering'].map((name) => `command:whotests.${name}`),
    );
    assert.equal(await page.locator(`${HOVER} .codicon-bug, ${HOVER} b`).count(), 0);
    await click(`${HOVER} a`, 'test_title');
    await seesCursorAt(/def test_title/);
  },

  async 'moves marks with unsaved edits, and says what is stale'() {
    const editor = await open('library/books.py');
    await replace(editor, 'LOAN_DAYS = 21', '# Three weeks.\n\nLOAN_DAYS = 21');
    await replace(editor, 'return 0', 'return 1');
    await seesMarks({
      'return 1': 'stale',
      'return text.title()': 'executed',
      'def renew(days):': 'untested',
    });
    await seesLenses(editor, 'def fine', ['3 tests before this edit', 'Run']);
    await command('workbench.action.files.revert');
    await seesMarks({ 'return 0': 'executed' });
  },

  async "uses the editor's lines, not the saved file's, for a line's tests and for jumps"() {
    const padding = '# One.\n'.repeat(8);
    await replace(await open('library/tests/test_books.py'), 'import pytest', `${padding}import pytest`);
    const editor = await open('library/books.py');
    await replace(editor, 'LOAN_DAYS = 21', `${padding}LOAN_DAYS = 21`);
    await open('library/books.py', 'return (days');
    editor.selection = new vscode.Selection(editor.selection.start, editor.selection.start.translate(0, 6));
    void command('whotests.showTests');
    await sees(PICK, 'test_late');
    assert.equal((await texts(PICK)).length, 1);
    await click(PICK, 'test_late');
    await seesCursorAt(/def test_late/);
    await command('workbench.action.files.revert');
    await open('library/books.py');
    await command('workbench.action.files.revert');
  },

  async 'turns marks off and on'() {
    await open('library/books.py');
    await command('whotests.toggleMarks');
    await eventually(async () => assert.deepEqual(await marks(), {}));
    await command('whotests.toggleMarks');
    await seesMarks({ 'return 0': 'executed' });
    await set('whotests.gutterMarks', undefined);
  },

  async 'shows both directions and the untested functions in its view'() {
    const seesRow = (pattern) =>
      eventually(async () =>
        assert.match((await rowsOf(ATTRIBUTION)).map(({ text }) => text).join('\n'), pattern),
      );
    await command('whotests.attribution.focus');
    await enlargeView();
    await expand(ATTRIBUTION, 'library', 'Untested functions');
    await seesRow(/Untested functions 1\nrenew books.py/);
    await expand(ATTRIBUTION, 'library', 'Tests and their code', 'test_books.py', 'test_late');
    await seesRow(/test_late\n(fine|title) books.py\n(fine|title) books.py\n/);
    await expand(ATTRIBUTION, 'library', 'Code and its tests', 'books.py', 'fine');
    await seesRow(/fine 3 tests\ntest_no_fine\[1\].*\ntest_no_fine\[21\].*\ntest_late/);
    await click(`${ATTRIBUTION} .pane-header h3.title`, 'WhoTests');
  },

  async "gives VS Code's own coverage view the file's data, by test"() {
    await open('library/books.py');
    await command('whotests.showCoverage');
    await sees('.part.sidebar [role=treeitem]', /books\.py.*80\.00%/);
    await open('library/books.py');
    const missed = () => texts('.editor-group-container.active .line-numbers.coverage-deco-miss');
    await eventually(async () => assert.deepEqual((await missed()).map(Number).sort(), [11, 12, 17]));
    void command('testing.coverageFilterToTestInEditor');
    await click(PICK, 'test_late');
    await eventually(async () => assert.ok((await missed()).includes('7'), `${await missed()}`));
    await command('testing.coverage.close');
  },

  async "answers through VS Code's own MCP client"() {
    const reply = await callTool('library', 'tests_covering', { element: 'books.py::fine' });
    assert.match(
      reply,
      /^books\.py::fine: executed; 3 tests run 3 of 3 lines\n.*test_no_fine\[×2\]\n.*test_late/,
    );
  },

  async 'starts its engine again when that dies'() {
    await command('whotests.showLog');
    const engines = (count) =>
      eventually(() => {
        const log = vscode.workspace.textDocuments.find(({ uri }) => uri.scheme === 'output');
        const started = [...log.getText().matchAll(/library: the engine is process (\d+)/g)];
        assert.equal(started.length, count);
        return started.map(([, pid]) => Number(pid));
      });
    process.kill((await engines(1))[0], 'SIGKILL');
    await engines(2);
    await command('workbench.action.closePanel');
    const reply = await eventually(() => callTool('library', 'code_covered_by', { test: 'test_late' }));
    assert.match(reply, /fine/);
  },

  async 'follows a new coverage file, and never says "no tests" when they were not recorded'() {
    const editor = await open('library/books.py');
    recordCoverage(uriOf('library').fsPath, stage.python);
    await seesLenses(editor, 'def fine', ['runs, but tests were not recorded']);
    await seesMarks({
      'return 0': 'executed',
      'if not text:': 'executed',
      'return days + LOAN_DAYS': 'untested',
    });
    await eventually(async () =>
      assert.match(
        await page.locator(STATUS).getAttribute('aria-label'),
        /tests were not recorded\. Run all tests/,
      ),
    );
  },
};
