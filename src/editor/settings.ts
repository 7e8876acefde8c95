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
  const expand = (value: unknown): unknown =>
    typeof value === 'string'
      ? value.replaceAll('${workspaceFolder}', () => folder.fsPath)
      : Array.isArray(value)
        ? value.map(expand)
        : value;
  return Object.fromEntries(
    ENGINE_SETTINGS.map((key) => [key, expand(configuration.get(key))] as const).filter(
      ([, value]) => value !== null && value !== '' && !(Array.isArray(value) && !value.length),
    ),
  );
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
