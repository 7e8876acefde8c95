import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { command, eventually, page } from './stage.ts';

const tidy = (text) => text.replace(/\s+/g, ' ').trim();

export async function texts(selector) {
  return (await page.locator(selector).filter({ visible: true }).allTextContents()).map(tidy);
}

/** Waits until something that `selector` finds has a text that matches, and returns that text. */
export function sees(selector, pattern) {
  return eventually(async () => {
    const found = await texts(selector);
    const match = found.find((text) => (pattern.test ? pattern.test(text) : text.includes(pattern)));
    assert.ok(match !== undefined, `${selector}: no ${pattern} in ${JSON.stringify(found)}`);
    return match;
  });
}

export const STATUS = '.statusbar-item[id="whotests.whotests.whotests"]';
export const NOTIFICATION = '.notification-list-item-message';
export const BUTTON = '.notification-list-item .monaco-button';
export const PICK = '.quick-input-list .monaco-list-row';

export const click = (selector, hasText) =>
  page.locator(selector, { hasText }).filter({ visible: true }).first().click();

/** The gutter marks drawn in the active editor, by the text of their lines. */
export async function marks() {
  // As a string: the bundler's helpers do not exist in the page.
  const drawn = await page.evaluate(`(() => {
    const editor = document.querySelector('.editor-group-container.active .monaco-editor');
    const numbers = [...editor.querySelectorAll('.line-numbers')];
    return [...editor.querySelectorAll('.glyph-margin-widgets > div')].flatMap((glyph) => {
      const mark = /marks\\/([a-z-]+)\\.svg/.exec(decodeURIComponent(getComputedStyle(glyph).backgroundImage));
      const top = glyph.getBoundingClientRect().top;
      const number = numbers.find((each) => Math.abs(each.getBoundingClientRect().top - top) < 3);
      return mark && number ? [[Number(number.textContent), mark[1]]] : [];
    });
  })()`);
  const { document } = vscode.window.activeTextEditor;
  return Object.fromEntries(drawn.map(([line, mark]) => [document.lineAt(line - 1).text.trim(), mark]));
}

/** Waits until these lines have these marks. Undefined is no mark. */
export function seesMarks(expected) {
  return eventually(async () => {
    const drawn = await marks();
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((line) => [line, drawn[line]])), expected);
  });
}

/** Waits until these lines of the active editor end in these values. Undefined is none. */
export function seesValues(expected) {
  return eventually(async () => {
    const drawn =
      await page.evaluate(`[...document.querySelectorAll('.editor-group-container.active .view-line')].map((line) => [
      line.textContent,
      [...line.querySelectorAll('span')].map((part) => getComputedStyle(part, '::after').content).find((text) => text[0] === '"'),
    ])`);
    const byLine = new Map(drawn.map(([line, text]) => [tidy(line), text?.slice(1, -1)]));
    for (const line of Object.keys(expected)) assert.ok(byLine.has(line), `no line ${line}`);
    assert.deepEqual(
      Object.fromEntries(Object.keys(expected).map((line) => [line, byLine.get(line)])),
      expected,
    );
  });
}

/** Waits until the lenses above the line that holds `text` have these titles, and returns them. */
export function seesLenses({ document }, text, titles) {
  return eventually(async () => {
    const all = await vscode.commands.executeCommand('vscode.executeCodeLensProvider', document.uri, 100);
    const here = all.filter(({ range }) => document.lineAt(range.start.line).text.includes(text));
    assert.deepEqual(
      here.map((lens) => lens.command.title),
      titles,
    );
    return here.map((lens) => lens.command);
  });
}

/** Opens a path of rows in a tree of the side bar. Each row is the first match below the one before. */
export async function expand(view, ...labels) {
  const rows = page.locator(`${view} [role=treeitem]`);
  let from = 0;
  for (const label of labels) {
    from = await eventually(async () => {
      const index = (await rowsOf(view)).find(
        (row) => row.index >= from && row.text.startsWith(label),
      )?.index;
      assert.ok(index !== undefined, `no row ${label} in ${JSON.stringify(await rowsOf(view))}`);
      // By its text too: rows move down as the children of those above them arrive.
      const row = rows.and(page.locator(`[data-index="${index}"]`)).filter({ hasText: label });
      if ((await row.getAttribute('aria-expanded', { timeout: 2000 })) === 'false') {
        await row.locator('.monaco-tl-twistie').click({ timeout: 2000 });
      }
      assert.equal(await row.getAttribute('aria-expanded', { timeout: 2000 }), 'true');
      return index + 1;
    });
  }
}

export const ATTRIBUTION = '.part.sidebar .pane:has(> .pane-header[aria-label^=WhoTests])';
export const EXPLORER = '.part.sidebar .test-explorer';

/** A tree's rows from the top. `label` is what a screen reader hears: in the Test Explorer, with the outcome. */
export async function rowsOf(view) {
  const rows = await page.locator(`${view} .monaco-list-rows > [role=treeitem]`).evaluateAll((elements) =>
    elements.map((row) => ({
      index: Number(row.dataset.index),
      text: [...row.querySelectorAll('.label, .label-name, .label-description')]
        .map((part) => part.textContent.trim())
        .join(' '),
      label: row.ariaLabel,
    })),
  );
  return rows.sort((a, b) => a.index - b.index);
}

/** Waits until the Test Explorer tells a screen reader this outcome of a test. */
export function seesOutcome(test, outcome) {
  return eventually(async () => {
    const labels = (await rowsOf(EXPLORER)).map(({ label }) => label);
    assert.ok(
      labels.some((label) => label.startsWith(`${test} (${outcome})`)),
      `${test} is not ${outcome} in ${JSON.stringify(labels)}`,
    );
  });
}

/** Drags the top of the WhoTests view up to `top`: a tree draws only the rows that fit. */
export async function enlargeView(top = 250) {
  const { x, y, width } = await page.locator(ATTRIBUTION).boundingBox();
  await page.mouse.move(x + width / 2, y);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, top);
  await page.mouse.up();
}

/** Waits until a webview shows a text that matches, and returns its frame. */
export function seesPage(pattern) {
  return eventually(async () => {
    const frames = page.frames().slice(1);
    const shown = await Promise.all(
      frames.map((frame) => frame.locator('body').innerText({ timeout: 2000 })),
    );
    assert.match(shown.join('\n'), pattern);
    return frames[shown.findIndex((text) => pattern.test(text))];
  });
}

export function seesCursorAt(text) {
  return eventually(() => {
    const { document, selection } = vscode.window.activeTextEditor;
    assert.match(document.lineAt(selection.start.line).text, text);
  });
}

/** The right-hand side of the diff that is showing. */
export function preview() {
  return eventually(async () => {
    const { modified } = vscode.window.tabGroups.activeTabGroup.activeTab.input;
    assert.ok(modified, 'no diff is showing');
    return (await vscode.workspace.openTextDocument(modified)).getText();
  });
}

/** Waits until these steps of the walkthrough are ticked; with none, that none is. */
export async function seesTicked(steps) {
  await openWalkthrough();
  await eventually(async () => {
    const ticked = page.locator('.getting-started-step .codicon.complete');
    const ids = await ticked.evaluateAll((all) => all.map((box) => box.dataset.doneStepId.split('#').at(-1)));
    for (const step of steps) assert.ok(ids.includes(step), `${step} is not among ${ids}`);
    if (steps.length === 0) assert.deepEqual(ids, []);
  });
  await command('workbench.action.closeActiveEditor');
}

export async function openWalkthrough() {
  await command('whotests.showWalkthrough');
  await sees('.getting-started-step', 'Run your tests once');
}

/** Answers the input box that has this title. */
export async function type(title, text) {
  await sees('.quick-input-title', title);
  await page.locator('.quick-input-box input').fill(text);
  await page.keyboard.press('Enter');
}
