import assert from 'node:assert/strict';
import { appendFileSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';

/** What the launcher wrote beside the bundled suite. */
export const stage = JSON.parse(readFileSync(join(__dirname, 'stage.json'), 'utf8'));

export const say = (line) => appendFileSync(stage.log, `${line}\n`);
export const command = (name, ...args) => vscode.commands.executeCommand(name, ...args);
export const uriOf = (path) => vscode.Uri.file(join(stage.projects, path));

/** The window that this extension host serves, through the DevTools protocol: we check what a person sees. */
export let page;

export async function connectToWindow() {
  const { chromium } = createRequire(join(stage.repository, 'package.json'))('playwright-core');
  const browser = await chromium.connectOverCDP(`http://127.0.0.1:${stage.devtoolsPort}`, {
    timeout: 120_000,
  });
  page = browser.contexts()[0].pages()[0];
  page.setDefaultTimeout(PATIENCE_MS);
}

const PATIENCE_MS = Number(process.env.WHOTESTS_EDITOR_PATIENCE ?? 60) * 1000;

/** Tries `check` until it stops throwing, and returns what it returns. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(150);
    }
  }
}

/** Opens a file, with the cursor at the first `text` in it. */
export async function open(path, text = '') {
  const editor = await vscode.window.showTextDocument(uriOf(path), { preview: false });
  const position = positionOf(editor.document, text);
  editor.selection = new vscode.Selection(position, position);
  return editor;
}

export function positionOf(document, text) {
  const offset = document.getText().indexOf(text);
  if (offset < 0) throw new Error(`${document.fileName} does not hold ${text}`);
  return document.positionAt(offset);
}

export async function replace({ document }, before, after) {
  const start = positionOf(document, before);
  const end = document.positionAt(document.offsetAt(start) + before.length);
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(start, end), after);
  await vscode.workspace.applyEdit(edit);
}

export function set(name, value) {
  return vscode.workspace.getConfiguration().update(name, value, vscode.ConfigurationTarget.Global);
}

export async function save(editor, before, after) {
  await replace(editor, before, after);
  await editor.document.save();
}

export async function addFolder(name) {
  const before = vscode.workspace.workspaceFolders.length;
  await eventually(() => assert.ok(vscode.workspace.updateWorkspaceFolders(before, 0, { uri: uriOf(name) })));
  await eventually(() => assert.equal(vscode.workspace.workspaceFolders.length, before + 1));
}
