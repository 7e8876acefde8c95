import { homedir } from 'node:os';
import { isAbsolute, relative, resolve } from 'node:path';
import * as vscode from 'vscode';
import type { Settings } from '../workspace/settings.ts';

const ENGINE_SETTINGS = [
  'python',
  'command',
  'pytestArgs',
  'roots',
  'coverageFiles',
  'branch',
  'timeout',
  'workers',
] as const satisfies (keyof Settings)[];

/** Only what the user has set, so that `[tool.whotests]` in pyproject.toml holds for the rest. */
export function engineSettings(folder: vscode.Uri): Partial<Settings> {
  const configuration = vscode.workspace.getConfiguration('whotests', folder);
  const own = ENGINE_SETTINGS.map((key) => [key, expand(configuration.get(key), folder)] as const).filter(
    ([, value]) => value !== null && value !== '' && !(Array.isArray(value) && !value.length),
  );
  return { ...Object.fromEntries(own), editorDefaults: pythonTestSettings(folder) };
}

function pythonTestSettings(folder: vscode.Uri): Settings['editorDefaults'] {
  const testing = vscode.workspace.getConfiguration('python.testing', folder);
  const [args, cwd] = [expand(testing.get('pytestArgs'), folder), expand(testing.get('cwd'), folder)];
  const root =
    cwd && typeof cwd === 'string' ? relative(folder.fsPath, resolve(folder.fsPath, cwd)) : undefined;
  const isInside = root !== undefined && !isAbsolute(root) && !/^\.\.([\\/]|$)/.test(root);
  return { pytestArgs: Array.isArray(args) ? args.map(String) : [], roots: isInside ? [root || '.'] : [] };
}

/**
 * `python.envFile` is `.env` by default, and such a file often names a real database. So that default counts only
 * where the Python extension runs pytest with it too.
 */
export function envFileOf(folder: vscode.Uri): string | undefined {
  const python = vscode.workspace.getConfiguration('python', folder);
  const { globalValue, workspaceValue, workspaceFolderValue } = python.inspect('envFile') ?? {};
  const isMeant =
    python.get('testing.pytestEnabled') || (workspaceFolderValue ?? workspaceValue ?? globalValue);
  const own = vscode.workspace.getConfiguration('whotests', folder).get('envFile');
  const path = expand(own ?? (isMeant && python.get('envFile')), folder);
  return path && typeof path === 'string' ? resolve(folder.fsPath, path) : undefined;
}

/** Replaces VS Code's variables, such as `${workspaceFolder}`. Those that it does not know stay as they are. */
function expand(value: unknown, folder: vscode.Uri): unknown {
  if (Array.isArray(value)) return value.map((each) => expand(each, folder));
  if (typeof value !== 'string') return value;
  return value.replace(/\$\{(\w+)(?:[:.]([^}]+))?\}/g, (whole, name: string, key?: string) => {
    if (name === 'env' && key) return process.env[key] ?? '';
    if (name === 'userHome') return homedir();
    if (name !== 'workspaceFolder' && name !== 'workspaceRoot') return whole;
    const uri = key ? vscode.workspace.workspaceFolders?.find((each) => each.name === key)?.uri : folder;
    return uri?.fsPath ?? whole;
  });
}

type Switch = 'gutterMarks' | 'codeLens' | 'hover' | 'survivors' | 'confirm' | 'ai.enabled';

export function isOn(name: Switch, scope?: vscode.Uri): boolean {
  return vscode.workspace.getConfiguration('whotests', scope).get(name) === true;
}

/** Toggles a setting in the scope where it is set, or else in the user's settings. */
export async function toggle(name: Switch, scope?: vscode.Uri): Promise<void> {
  const configuration = vscode.workspace.getConfiguration('whotests', scope);
  const set = configuration.inspect(name);
  const target =
    set?.workspaceFolderValue !== undefined
      ? vscode.ConfigurationTarget.WorkspaceFolder
      : set?.workspaceValue !== undefined
        ? vscode.ConfigurationTarget.Workspace
        : vscode.ConfigurationTarget.Global;
  await configuration.update(name, !isOn(name, scope), target);
}

export function onSettingsChange(listener: () => void, sections = ['whotests']): vscode.Disposable {
  return vscode.workspace.onDidChangeConfiguration((event) => {
    if (sections.some((section) => event.affectsConfiguration(section))) listener();
  });
}
