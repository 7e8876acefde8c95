import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { EXPLORER, marks, STATUS, texts } from '../suite/screen.ts';
import { eventually, page, stage, uriOf } from '../suite/stage.ts';

const ROOT = uriOf('day').fsPath;
const saved = (path) => readFileSync(join(ROOT, path), 'utf8');
const truths = new Map();

/** What plain pytest and coverage.py say of the saved files, in a copy of them. */
async function truth() {
  const paths = [
    'prices.py',
    'orders.py',
    ...readdirSync(join(ROOT, 'tests')).map((name) => `tests/${name}`),
  ];
  const key = JSON.stringify(paths.filter((path) => path.endsWith('.py')).map((path) => [path, saved(path)]));
  if (!truths.has(key)) {
    const cwd = mkdtempSync(join(stage.home, 'copy-'));
    cpSync(ROOT, cwd, { recursive: true, filter: (path) => !/^(\.|__pycache__)/.test(basename(path)) });
    const env = { ...process.env, COVERAGE_CORE: 'ctrace', PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
    await promisify(execFile)(stage.python, [join(stage.repository, 'test/editor/daily/truth.py')], {
      cwd,
      env,
    });
    truths.set(key, JSON.parse(readFileSync(join(cwd, 'truth.json'), 'utf8')));
  }
  return truths.get(key);
}

async function checkStatusBar({ outcomes, unloaded, percent }) {
  const failing = Object.values(outcomes).filter((outcome) => outcome === 'failed').length;
  const [text] = await texts(STATUS);
  assert.equal(await page.locator(`${STATUS} .codicon-sync`).count(), 0, 'tests are still running');
  const figure = (pattern) => Number(pattern.exec(text)?.[1] ?? 0);
  assert.deepEqual(
    [figure(/(\d+) failing/), figure(/(\d+) files? not loading/), percent && figure(/(\d+)%/)],
    [failing, unloaded.length, percent],
    `the status bar says "${text}", and pytest ${failing} failing, ${unloaded.length} not loading, ${percent}%`,
  );
}

/** Every row, with those of folders, files and classes, which show the worst outcome below them. */
async function checkExplorer({ outcomes, unloaded }) {
  const closed = page.locator(`${EXPLORER} [role=treeitem][aria-expanded=false] .monaco-tl-twistie`);
  while ((await closed.count()) > 0) await closed.first().click({ timeout: 2000 });
  const expected = {};
  const order = ['Passed', 'Failed', 'Errored'];
  for (const [id, outcome] of [
    ...Object.entries(outcomes).map(([id, outcome]) => [id, outcome === 'passed' ? 'Passed' : 'Failed']),
    ...unloaded.map((path) => [`${path}::Could not be loaded`, 'Errored']),
  ]) {
    const parts = id.split(/\/|::|(?=\[)/);
    for (const row of parts.map((_, i) => parts.slice(0, i + 1).join(' > '))) {
      if (order.indexOf(outcome) > order.indexOf(expected[row])) expected[row] = outcome;
    }
  }
  const rows = await page
    .locator(`${EXPLORER} [role=treeitem]`)
    .evaluateAll((all) =>
      all.map((row) => [Number(row.dataset.index), Number(row.ariaLevel), row.ariaLabel, row.textContent]),
    );
  const [shown, above] = [{}, []];
  for (const [, level, label, text] of rows.sort(([a], [b]) => a - b)) {
    // For a row with a description, VS Code tells a screen reader that in place of its name.
    const [, name, outcome] = /^(.*) \(([A-Z][a-z ]+)\)/.exec(label) ?? [];
    above.splice(level - 1, Infinity, /^Could not be loaded/.exec(text.trim())?.[0] ?? name);
    shown[above.join(' > ')] = label.includes('outdated') ? `${outcome}, outdated` : outcome;
  }
  assert.deepEqual(shown, expected);
}

/** Each function's lines, `def` first, by its text. */
function functionsIn(text) {
  const lineAt = (offset) => text.slice(0, offset).split('\n').length;
  const functions = [...text.matchAll(/^def .*\n(?: .*\n)+/gm)];
  return new Map(functions.map(({ 0: code, index }) => [code, lineAt(index)]));
}

/** A function with unsaved edits is stale. Where a file does not load, so may be what its tests used to run. */
async function checkMarks({ outcomes, unloaded, lines }, path) {
  const { document } = vscode.window.activeTextEditor;
  const [onDisk, drawn] = [functionsIn(saved(path)), await marks()];
  for (const code of functionsIn(document.getText()).keys()) {
    const own = code.trimEnd().split('\n');
    const testsAt = (i) => (lines[path][onDisk.get(code) + i] ?? []).filter(Boolean);
    for (const [i, line] of own.entries()) {
      const tests = i > 0 ? testsAt(i) : own.flatMap((_, each) => testsAt(each));
      const mark = tests.some((id) => outcomes[id] === 'failed')
        ? 'failing'
        : tests.length
          ? 'executed'
          : 'untested';
      const isEdited = !onDisk.has(code);
      // The last text that its tests could run may be the unsaved one.
      if (isEdited && unloaded.length > 0) continue;
      const allowed = isEdited
        ? ['stale']
        : mark === 'untested' && unloaded.length > 0
          ? [mark, 'stale']
          : [mark];
      const seen = drawn[line.trim()];
      assert.ok(allowed.includes(seen), `${path}: "${line.trim()}" is marked ${seen}, not ${allowed[0]}`);
    }
  }
}

/** Waits until the status bar, the Test Explorer and the marks of both source files agree with plain pytest. */
export async function seesAgreement() {
  const expected = await truth();
  for (const path of ['prices.py', 'orders.py']) {
    await vscode.window.showTextDocument(uriOf(`day/${path}`), { preview: false });
    await eventually(async () => {
      await checkStatusBar(expected);
      await checkExplorer(expected);
      await checkMarks(expected, path);
    });
  }
  return expected;
}
