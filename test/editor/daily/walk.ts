import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { PICK, sees, STATUS } from '../suite/screen.ts';
import {
  command,
  connectToWindow,
  eventually,
  open,
  page,
  replace,
  say,
  stage,
  uriOf,
} from '../suite/stage.ts';
import { seesAgreement } from './agreement.ts';
import { EDITS, IMPORTS, MOVING_FILE, NAMES } from './project.ts';

// Random steps under a continuous run, started by the Test Explorer's own button. After about half of them the
// window must come to agree with plain pytest; the others are followed at once by the next, as a quick user's are.

const SEED = process.env.WHOTESTS_EDITOR_SEED ?? '1';
const STEPS = Number(process.env.WHOTESTS_EDITOR_STEPS ?? 110);
/** A reload starts this module again, so the walk keeps its place in a file. */
const PLACE = join(stage.home, 'walk.json');
const GATE = join(stage.projects, 'gate');
const walk = existsSync(PLACE)
  ? JSON.parse(readFileSync(PLACE, 'utf8'))
  : { drawn: 0, taken: [], checks: [] };

const random = () => createHash('sha1').update(`${SEED} ${walk.drawn++}`).digest().readUInt32BE() / 2 ** 32;
const pick = (items) => items[Math.floor(random() * items.length)];
const textOf = async (path) => (await vscode.workspace.openTextDocument(uriOf(`day/${path}`))).getText();

async function exchange([path, one, other], { save = false } = {}) {
  const editor = await open(`day/${path}`);
  const [before, after] = editor.document.getText().includes(other) ? [other, one] : [one, other];
  await replace(editor, before, after);
  if (save) await editor.document.save();
  return `${path}: ${JSON.stringify(after)}`;
}

async function brokenImport() {
  for (const each of IMPORTS) if ((await textOf(each[0])).includes(each[2])) return each;
}

/** `start` must lead to a run of the test that waits at the gate. */
async function cancel(start) {
  writeFileSync(GATE, '');
  await start();
  await eventually(() => assert.ok(existsSync(`${GATE}.reached`)));
  await command('testing.cancelRun');
  await eventually(async () =>
    assert.match(await page.locator(STATUS).getAttribute('aria-label'), /was cancelled/),
  );
  for (const path of [GATE, `${GATE}.reached`]) rmSync(path);
}

const STEP = {
  edit: () => exchange(pick(EDITS), { save: random() < 0.5 }),
  async undo() {
    const { document } = await open(`day/${pick(['prices.py', 'orders.py', 'tests/test_prices.py'])}`);
    await command('workbench.action.focusActiveEditorGroup');
    await command('undo');
    if (random() < 0.5) await document.save();
    return vscode.workspace.asRelativePath(document.uri);
  },
  save: async () => void (await vscode.workspace.saveAll()),
  import: async () => exchange((await brokenImport()) ?? pick(IMPORTS), { save: true }),
  async rename() {
    if (random() < 0.6) return exchange(pick(NAMES), { save: true });
    const uris = MOVING_FILE.map((path) => uriOf(`day/${path}`));
    const edit = new vscode.WorkspaceEdit();
    edit.renameFile(...(existsSync(uris[0].fsPath) ? uris : uris.toReversed()));
    assert.ok(await vscode.workspace.applyEdit(edit));
    return 'a file';
  },
  async cancel() {
    for (let broken; (broken = await brokenImport());) await exchange(broken);
    await vscode.workspace.saveAll();
    await seesAgreement();
    if (random() < 0.5) {
      // The results from before it must come back.
      await cancel(() => void command('testing.runAll'));
      return 'a run of all tests';
    }
    await cancel(() => exchange(EDITS[0], { save: true }));
    await command('whotests.runAffected');
    return 'a continuous run';
  },
  restart: async () => void (await command('whotests.restart')),
  async reload() {
    await vscode.workspace.saveAll();
    await seesAgreement();
    await command('workbench.view.explorer');
    writeFileSync(PLACE, JSON.stringify(walk));
    void command('workbench.action.reloadWindow');
    await new Promise(() => {});
  },
};
const WEIGHTS = { edit: 12, undo: 5, save: 4, import: 5, rename: 5, cancel: 2, restart: 1, reload: 1 };
const KINDS = Object.entries(WEIGHTS).flatMap(([kind, weight]) => Array(weight).fill(kind));

/** With the Testing view closed, and without running a test. */
async function afterReload() {
  await page.locator(STATUS).click({ delay: 100 });
  await sees(PICK, 'Run Affected Tests');
  await command('workbench.action.closeQuickOpen');
  await open('day/tests/gate.py');
  const text = await textOf('tests/test_prices.py');
  const loads = !(await brokenImport());
  // An inherited test's icon is at the method that defines it.
  if (loads) await eventually(async () => assert.equal(await page.locator('.testing-run-glyph').count(), 1));
  await open('day/tests/test_prices.py');
  const icons = loads ? text.match(/^def test/gm).length : 1;
  await eventually(async () => assert.ok((await page.locator('.testing-run-glyph').count()) >= icons));
}

async function takeSteps() {
  const isReloaded = walk.taken.length > 0;
  if (isReloaded) await afterReload();
  else await sees(STATUS, 'Run tests');
  await command('workbench.view.testing.focus');
  // Our own view would take the Test Explorer's room. After a reload it may still be closed.
  const ownView = page.locator('.part.sidebar .pane-header[aria-label^=WhoTests]');
  if ((await ownView.getAttribute('aria-expanded')) === 'true') await ownView.locator('h3').click();
  if (isReloaded) walk.checks.push(await seesAgreement());
  await page.locator('.part.sidebar [role=treeitem]').first().waitFor();
  await command('testing.startContinuousRun');
  await seesAgreement();
  while (walk.taken.length < STEPS) {
    const kind = pick(KINDS);
    const index = walk.taken.push(kind) - 1;
    const detail = await STEP[kind]();
    if (detail) walk.taken[index] += ` ${detail}`;
    if (random() < 0.5 || walk.taken.length === STEPS) {
      walk.checks.push(await seesAgreement());
      walk.taken[index] += ' (agreed)';
    }
  }
}

export async function run() {
  await connectToWindow();
  const name = `agrees with plain pytest over ${STEPS} random steps, with seed ${SEED}`;
  try {
    await takeSteps();
    const counts = Object.keys(STEP).map((kind) => [
      kind,
      walk.taken.filter((step) => step.startsWith(kind)).length,
    ]);
    assert.deepEqual(
      counts.filter(([, count]) => count === 0),
      [],
      'this seed leaves out a kind of step',
    );
    const failing = walk.checks.filter(({ outcomes }) => Object.values(outcomes).includes('failed')).length;
    const unloaded = walk.checks.filter(({ unloaded }) => unloaded.length > 0).length;
    const checks = `${walk.checks.length} checks, ${failing} with failures, ${unloaded} with files not loading`;
    say(`ok ${name} (${counts.map(([kind, count]) => `${count} ${kind}`).join(', ')}; ${checks})`);
  } catch (error) {
    const picture = join(stage.repository, '.cache/editor/failure-daily.png');
    const steps = walk.taken.map((step, i) => `${i + 1}. ${step}`).slice(-15);
    say(`FAIL ${name}\n${[error?.stack ?? error, ...steps, picture].join('\n').replace(/^/gm, '    ')}`);
    await page.screenshot({ path: picture });
    throw error;
  }
}
