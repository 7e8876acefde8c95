import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as vscode from 'vscode';
import {
  BUTTON,
  click,
  NOTIFICATION,
  PICK,
  preview,
  sees,
  seesCursorAt,
  seesLenses,
  seesMarks,
  seesPage,
  seesTicked,
  STATUS,
  type,
} from './screen.ts';
import { command, eventually, open, page, replace, save, set, uriOf } from './stage.ts';

const problems = () => vscode.languages.getDiagnostics(uriOf('bank/bank.py'));
const onDisk = (path) => readFileSync(uriOf(path).fsPath, 'utf8');

function seesDocument(pattern) {
  return eventually(() => assert.match(vscode.window.activeTextEditor.document.getText(), pattern));
}

/** Offers a language model through VS Code's own API, and gives the questions that it is asked. */
function offerModel(answer) {
  const questions = [];
  const model = {
    family: 'test',
    version: '1',
    capabilities: {},
    maxInputTokens: 99_999,
    maxOutputTokens: 9999,
  };
  const offer = vscode.lm.registerLanguageModelChatProvider('driver', {
    provideLanguageModelChatInformation: () =>
      ['Costly', 'Scripted'].map((name) => ({ ...model, name, id: name.toLowerCase() })),
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse({ id }, messages, _options, progress) {
      questions.push(`${id}: ${messages[0].content[0].value}`);
      progress.report(new vscode.LanguageModelTextPart(answer));
    },
  });
  return { questions, dispose: () => offer.dispose() };
}

export const improving = {
  async 'shows verdicts in the gutter, the lenses and the problems'() {
    const editor = await open('bank/bank.py', 'balance >= 1000');
    await command('whotests.verifyAll');
    await seesMarks({
      'def statement(balance):': 'pseudo-tested',
      'def deposit(balance, amount):': 'checked',
    });
    await seesLenses(editor, 'def statement', ['1 test', 'Run', 'pseudo-tested']);
    await command('whotests.verify');
    await seesMarks({ 'def is_rich(balance):': 'partly-checked' });
    await eventually(() => {
      const found = problems().map(({ range, message }) => `${range.start.line + 1}: ${message}`);
      assert.match(found.join('\n'), /^7: 2 tests still pass with .*> 1000.*Strengthen .*test_rich/m);
      assert.match(found.join('\n'), /^10: statement is pseudo-tested.*Strengthen .*test_statement/m);
    });
    const [{ range }] = problems().filter(({ code }) => code === 'pseudo-tested');
    const actions = await command('vscode.executeCodeActionProvider', editor.document.uri, range);
    assert.ok(actions.some(({ title }) => title === 'Go to test_statement, the test to strengthen'));
  },

  async 'shows the evidence as a page whose names are links'() {
    await open('bank/bank.py', 'balance >= 1000');
    await command('whotests.verify');
    // VS Code shows no toast for a notification that follows three others within a second.
    await command('notifications.showList');
    await sees(NOTIFICATION, /^is_rich is partly-checked\. The tests noticed \d+ of \d+ changes\.$/);
    await click(BUTTON, 'Details');
    await command('notifications.hideList');
    const frame = await seesPage(/Changes that no test noticed/);
    await frame.getByRole('link', { name: 'test_rich' }).first().click();
    await seesCursorAt(/def test_rich/);
    await seesTicked(['verify']);
  },

  async 'reports survivors in a file that has never been open'() {
    const found = () => vscode.languages.getDiagnostics(uriOf('bank/rates.py'));
    writeFileSync(uriOf('bank/rates.py').fsPath, 'def rate():\n    return 3\n');
    writeFileSync(
      uriOf('bank/tests/test_rates.py').fsPath,
      'import rates\n\n\ndef test_rate():\n    rates.rate()\n',
    );
    await command('whotests.runAll', { folder: uriOf('bank').toString(), element: '.' });
    await command('whotests.verify', { folder: uriOf('bank').toString(), element: 'rates.py' });
    await eventually(() => assert.match(found()[0].message, /^rate is pseudo-tested/));
    assert.ok(vscode.workspace.textDocuments.every(({ uri }) => !uri.path.endsWith('/rates.py')));
    await open('bank/rates.py');
    await seesMarks({ 'def rate():': 'pseudo-tested' });
    await eventually(() => assert.equal(found().length, 1));
    await command('workbench.action.closeActiveEditor');
    for (const path of ['bank/rates.py', 'bank/tests/test_rates.py']) rmSync(uriOf(path).fsPath);
    await eventually(() => assert.deepEqual(found(), []));
  },

  async 'hints at a test that checks nothing'() {
    const { document } = await open('bank/tests/test_bank.py');
    await eventually(() => {
      const lines = vscode.languages.getDiagnostics(document.uri).map(({ range }) => document.getText(range));
      assert.deepEqual(lines, ['def test_statement():']);
    });
  },

  async 'lets a verdict go stale when its test changes'() {
    await save(
      await open('bank/tests/test_bank.py'),
      '    statement(3)',
      '    assert statement(3) == "Balance: 3"',
    );
    const editor = await open('bank/bank.py');
    await seesLenses(editor, 'def statement', ['1 test', 'Run', 'was pseudo-tested']);
    await eventually(() => assert.ok(problems().every(({ code }) => code !== 'pseudo-tested')));
    await click('.codelens-decoration a', 'was pseudo-tested');
    await seesMarks({ 'def statement(balance):': 'checked' });
  },

  async 'generates tests as a diff, and writes them only when they are applied'() {
    await open('bank/bank.py');
    await click('.codelens-decoration a', 'Generate tests');
    const proposed = await preview();
    assert.match(proposed, /pytest\.raises\(ValueError/);
    const testFiles = () => readdirSync(uriOf('bank/tests').fsPath).filter((name) => name.endsWith('.py'));
    assert.deepEqual(testFiles(), ['test_bank.py']);
    await page.locator('.editor-actions').getByLabel('Apply').click();
    await eventually(() =>
      assert.equal(onDisk(`bank/tests/${testFiles().find((name) => name !== 'test_bank.py')}`), proposed),
    );
    await sees(STATUS, '100%');
    await open('bank/bank.py');
    await seesMarks({ 'return amount // 100': 'executed' });
  },

  async 'suggests a fix on a failure, and refuses to apply it over later edits'() {
    const good = onDisk('bank/bank.py');
    await save(await open('bank/bank.py'), 'balance + amount', 'balance - amount');
    await command('whotests.runAffected');
    await open('bank/tests/test_bank.py', 'assert deposit');
    await click('.test-error-content-widget', '3 != 7');
    for (const value of [/^7$/, /^3$/]) await sees('.test-output-peek .monaco-diff-editor .view-line', value);
    await page.locator('.test-output-peek').getByText('Suggest a Fix').first().click();
    assert.equal(await preview(), good);
    await sees(NOTIFICATION, 'Verified fix');

    await replace(await open('bank/bank.py'), 'return total', 'return total  # Mine.');
    await command('whotests.apply');
    await sees(NOTIFICATION, 'bank.py has changed since this was proposed');
    await command('workbench.action.files.revert');
    await command('notifications.showList');
    await click(BUTTON, 'Apply');
    await eventually(() => assert.equal(onDisk('bank/bank.py'), good));
    await seesMarks({ 'return total': 'executed' });
  },

  async "asks VS Code's language model only when the setting says so, and the one that the user chooses"() {
    if (!vscode.lm.registerLanguageModelChatProvider) return 'before 1.104, no extension can offer a model';
    const good = onDisk('bank/bank.py');
    const model = offerModel(
      `\`\`\`python\ndef deposit(balance, amount):\n    total = balance + amount\n    return total\n\`\`\``,
    );
    try {
      await save(await open('bank/bank.py'), 'total = balance + amount', 'raise NotImplementedError');
      await command('whotests.fix');
      await sees(NOTIFICATION, 'No fix');
      assert.deepEqual(model.questions, []);
      await set('whotests.ai.enabled', true);
      void command('whotests.fix');
      await click(PICK, 'Scripted');
      assert.equal(await preview(), good);
      assert.match(model.questions[0], /^scripted: .*raise NotImplementedError/s);
      assert.equal(vscode.workspace.getConfiguration('whotests').get('ai.model'), 'driver/scripted');
      await command('whotests.apply');
    } finally {
      await set('whotests.ai.enabled', undefined);
      model.dispose();
    }
  },

  async 'shows the report in a webview, with its scripts running'() {
    await open('bank/bank.py');
    await command('whotests.showReport');
    await seesPage(/bank\.py/);
    await command('workbench.action.closeActiveEditor');
  },

  async 'analyses a repository, and opens a function from it'() {
    await open('bank/bank.py');
    void command('whotests.analyzeRepository');
    await type('Which repository?', uriOf('library').fsPath);
    await seesPage(/Files that need tests.*books\.py/s);
    await open('bank/bank.py');
    void command('whotests.openRepositoryFile');
    await type('Which repository?', uriOf('library').fsPath);
    await type('Which file?', 'books.py::renew');
    await seesDocument(/^def renew\(days\):\n {4}return days \+ LOAN_DAYS\n$/);
  },

  async 'checks the set-up, exports results and gives a configuration for other agents'() {
    await open('bank/bank.py');
    await click(STATUS, '%');
    await click(PICK, 'Check Set-up');
    await seesPage(/the Python extension's choice/);
    await open('bank/bank.py');
    void command('whotests.export');
    await click(PICK, 'junit');
    await sees(NOTIFICATION, 'junit.xml');
    await command('notifications.showList');
    await click(BUTTON, 'Open');
    await seesDocument(/<testcase [^>]*name="test_deposit"/);
    await command('whotests.copyMcpConfiguration');
    const { args } = JSON.parse(await vscode.env.clipboard.readText()).mcpServers.whotests;
    assert.match(readFileSync(args[0], 'utf8'), /^#!/);
    assert.deepEqual(args.slice(1), ['-C', uriOf('bank').fsPath, 'mcp']);
    await seesTicked(['agents']);
  },

  async 'names the changed lines that no test runs, and the slow tests'() {
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], {
        cwd: uriOf('bank').fsPath,
        stdio: 'pipe',
      });
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) git(...args);
    await save(await open('bank/bank.py'), 'def fee', 'def audit():\n    return True\n\n\ndef fee');
    await command('whotests.runAll', { folder: uriOf('bank').toString(), element: '.' });
    await command('whotests.showChangeCoverage');
    await seesPage(/Lines that no test runs.*audit/s);
    await open('bank/bank.py');
    await command('whotests.showHealth');
    await seesPage(/Slowest tests/);
  },
};
