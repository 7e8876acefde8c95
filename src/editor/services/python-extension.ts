import * as vscode from 'vscode';
import { logError } from '../notices.ts';

/** The part of the Python extension's published API that we use. */
interface Environments {
  getActiveEnvironmentPath(resource: vscode.Uri): { readonly path: string };
  resolveEnvironment(path: {
    readonly path: string;
  }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  readonly onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

const find = (): vscode.Extension<{ environments?: Environments } | undefined> | undefined =>
  vscode.extensions.getExtension('ms-python.python');

async function environments(): Promise<Environments | undefined> {
  // It gives no API in an untrusted workspace, where we run nothing either.
  if (!vscode.workspace.isTrusted) return undefined;
  try {
    return (await find()?.activate())?.environments;
  } catch (error) {
    logError(error);
    return undefined;
  }
}

/** The interpreter that the user chose for a folder in the Python extension. */
export async function chosenInterpreter(folder: vscode.Uri): Promise<string | undefined> {
  const api = await environments();
  const chosen = api?.getActiveEnvironmentPath(folder);
  const resolved = chosen && (await api?.resolveEnvironment(chosen).catch(logError));
  return resolved?.executable.uri?.fsPath;
}

/** Also fires when the Python extension arrives, or becomes usable because the workspace is now trusted. */
export function onInterpreterChange(listener: () => void): vscode.Disposable {
  let subscription: vscode.Disposable | undefined;
  const subscribe = async (): Promise<void> => {
    const api = await environments();
    subscription ??= api?.onDidChangeActiveEnvironmentPath(listener);
  };
  const arrived = (): void => void (subscription ?? subscribe().then(listener));
  void subscribe();
  return vscode.Disposable.from(
    vscode.extensions.onDidChange(arrived),
    vscode.workspace.onDidGrantWorkspaceTrust(arrived),
    { dispose: () => void subscription?.dispose() },
  );
}

/** Whether the Python extension has a pytest tree of its own for this folder. */
export function pythonExtensionRunsPytest(folder: vscode.Uri): boolean {
  return (
    !!find() && vscode.workspace.getConfiguration('python.testing', folder).get('pytestEnabled') === true
  );
}
