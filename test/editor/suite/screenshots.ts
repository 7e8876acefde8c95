import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ATTRIBUTION,
  BUTTON,
  click,
  enlargeView,
  expand,
  EXPLORER,
  NOTIFICATION,
  openWalkthrough,
  PICK,
  sees,
  seesMarks,
  seesPage,
  STATUS,
} from './screen.ts';
import { command, connectToWindow, open, page, replace, save, say, set, stage } from './stage.ts';

const ALL = process.env.WHOTESTS_EDITOR_PARTS === 'all';
const THEMES = {
  light: ['Light Modern', '.vs'],
  contrast: ['Default High Contrast', '.hc-black'],
  dark: ['Dark Modern', '.vs-dark'],
};
const CART = 'shop/src/shop/cart.py';

async function useTheme([name, selector]) {
  await set('workbench.colorTheme', name);
  await page.locator(`.monaco-workbench${selector}`).waitFor();
}

async function shoot(path, clip) {
  // Colouring and layout follow a change by a few frames, and nothing says when they are done.
  await sleep(700);
  // Without the title bar, which says that this is an extension's development host.
  const { y, width } = await page
    .locator('.part.activitybar')
    .boundingBox()
    .then(async (bar) => ({ ...(await page.locator('.monaco-workbench').boundingBox()), y: bar.y }));
  await page.screenshot({
    path: join(stage.repository, path),
    clip: clip ?? { x: 0, y, width, height: 2000 },
  });
  say(path);
}

/** `show` brings back what a change of theme closes. */
async function surface(name, show = () => {}) {
  for (const [kind, theme] of ALL ? Object.entries(THEMES) : []) {
    await useTheme(theme);
    await show();
    await shoot(`.cache/screenshots/${name}-${kind}.png`);
  }
}

async function hover(text) {
  await open(CART, text);
  await command('editor.action.showHover', { focus: 'noAutoFocus' });
  await sees('.monaco-hover', 'run');
}

export async function run() {
  await connectToWindow();
  try {
    await tour();
  } catch (error) {
    say(error.stack);
    await shoot('.cache/screenshots/failure.png');
    throw error;
  }
}

async function tour() {
  await useTheme(THEMES.dark);
  await open(CART);
  await sees(STATUS, 'Run tests');
  await command('whotests.attribution.focus');
  await enlargeView(300);
  await surface('welcome');

  await click(STATUS, 'Run tests');
  await seesMarks({ 'del self.items[name]': 'untested' });
  await command('whotests.verify', { folder: `file://${stage.projects}/shop`, element: 'src/shop/cart.py' });
  await seesMarks({ 'def receipt(self) -> str:': 'pseudo-tested' });
  await command('notifications.clearAll');
  await expand(EXPLORER, 'tests');
  await expand(ATTRIBUTION, 'Code and its tests', 'cart.py', 'Cart.total');
  await expand(ATTRIBUTION, 'Untested functions');
  await page.mouse.move(1100, 740);
  await surface('marks', () => hover('discounted(cents, code)'));
  await hover('discounted(cents, code)');
  await shoot('media/screenshot.png');
  // The walkthrough has room for about half the window's width, so it gets a part at full size.
  await command('editor.action.hideHover');
  await hover('return cents + shipping');
  const { y } = await page.locator('.codelens-decoration', { hasText: 'no tests' }).boundingBox();
  const gutter = await page.locator('.editor-group-container.active').boundingBox();
  await shoot('media/walkthrough/hover.png', { x: gutter.x, y: y - 6, width: 590, height: 266 });
  if (ALL) await otherSurfaces();
}

async function showTooltip() {
  await page.mouse.move(700, 300);
  await page.locator(STATUS).hover();
  await sees('.workbench-hover', 'WhoTests: shop');
}

async function evidenceAndProblems() {
  await command('whotests.verify', { folder: `file://${stage.projects}/shop`, element: 'src/shop/cart.py' });
  await click(BUTTON, 'Details');
  await seesPage(/no test noticed/);
  await surface('verify-evidence');
  await command('whotests.showHealth');
  await seesPage(/Slowest tests/);
  await surface('health');

  const tests = await open('shop/tests/test_cart.py');
  await save(tests, 'from shop.cart', 'from shop.basket');
  await command('workbench.view.testing.focus');
  await expand(EXPLORER, 'tests', 'test_cart.py');
  await sees(STATUS, 'not loading');
  await surface('load-error', showTooltip);
  await save(tests, 'from shop.basket', 'from shop.cart');

  await set('whotests.python', '/no/such/python');
  await sees(STATUS, 'No Python');
  await command('whotests.doctor');
  await seesPage(/problem found/);
  await surface('no-python', async () => {
    await command('whotests.runAll');
    await sees(NOTIFICATION, 'does not exist');
  });
  await set('whotests.python', undefined);
  await command('notifications.clearAll');
  await command('whotests.doctor');
  await seesPage(/Ready to run/);
  await surface('set-up');
}

async function valuesAndReplay() {
  await open('shop/tests/test_cart.py', 'assert cart.total() ==');
  await command('whotests.showValues');
  await open(CART, 'cents - shipping');
  await surface('values');
  await replace(await open(CART), 'cents - shipping', 'cents  - shipping');
  await surface('stale-values');
  await command('workbench.action.files.revert');
  await command('whotests.hideValues');
  await open('shop/tests/test_cart.py', 'assert cart.total() ==');
  await command('whotests.replay');
  await sees('.exception-widget', 'assert');
  await surface('replay-failure');
  await command('workbench.action.debug.stepBack');
  await surface('replay-back');
  await command('workbench.action.debug.stop');
  await command('workbench.action.closePanel');
  await command('workbench.view.testing.focus');
}

async function otherSurfaces() {
  await surface('verdict', () => hover('receipt(self)'));
  await command('editor.action.hideHover');
  await surface('quick-fix', async () => {
    await open(CART, 'receipt(self)');
    await command('editor.action.quickFix');
    await sees('.action-widget', 'Add to');
  });
  await page.keyboard.press('Escape');
  await command('workbench.actions.view.problems');
  await surface('problems', async () => {
    await open(CART, 'cents + shipping');
    void command('whotests.showTests');
    await sees(PICK, 'test_');
  });
  await command('workbench.action.closeQuickOpen');
  await command('workbench.action.closePanel');
  await save(await open(CART), 'cents + shipping', 'cents - shipping');
  await command('whotests.runAffected');
  await replace(await open(CART), 'del self.items[name]', 'self.items.pop(name)');
  await command('workbench.action.splitEditor');
  await open('shop/tests/test_cart.py', 'assert cart.total() ==');
  await click('.test-error-content-widget', '1290');
  await surface('failure');
  await command('workbench.action.closeEditorsInGroup');
  await valuesAndReplay();

  await command('whotests.fix');
  await sees(NOTIFICATION, 'fix');
  await surface('fix');
  await command('notifications.showList');
  await click(BUTTON, 'Details');
  await command('notifications.hideList');
  await seesPage(/Passes with the fix/);
  await surface('fix-evidence');
  await command('whotests.apply');
  await command('notifications.clearAll');

  await open(CART);
  await command('whotests.showCoverage');
  await open(CART);
  await surface('menu', async () => {
    await click(STATUS, '%');
    await sees(PICK, 'Show Report');
  });
  await command('workbench.action.closeQuickOpen');
  await command('testing.coverage.close');

  await evidenceAndProblems();

  await command('whotests.showReport');
  await sleep(2000);
  await surface('report');
  await command('workbench.action.closeSidebar');
  await openWalkthrough();
  await sleep(2000);
  await surface('walkthrough');
  await command('extension.open', 'whotests.whotests');
  await sleep(2000);
  await surface('extension');
}
