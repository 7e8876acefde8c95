import * as vscode from 'vscode';
import { logError } from '../notices.ts';

/** The part of the Python extension's published API that we use. */
interface PythonApi {
  readonly environments?: {
    getActiveEnvironmentPath(resource: vscode.Uri): { readonly path: string };
    resolveEnvironment(path: {
      readonly path: string;
    }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
    readonly onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

/** The same of the Python Environments extension, which has none when `python.useEnvironmentsExtension` is off. */
interface EnvironmentsApi {
  getEnvironment(scope: vscode.Uri): Promise<{ execInfo: { run: { executable: string } } } | undefined>;
  readonly onDidChangeEnvironment: vscode.Event<unknown>;
}

const PYTHON = 'ms-python.python';
const ENVIRONMENTS = 'ms-python.vscode-python-envs';

async function apiOf<Api>(id: string): Promise<Api | undefined> {
  // They give no API in an untrusted workspace, where we run nothing either.
  if (!vscode.workspace.isTrusted) return undefined;
  try {
    return await vscode.extensions.getExtension<Api | undefined>(id)?.activate();
  } catch (error) {
    logError(error);
    return undefined;
  }
}

/** The interpreter that the user chose for a folder: in the Python Environments extension, or else in Python's. */
export async function chosenInterpreter(folder: vscode.Uri): Promise<string | undefined> {
  const environment = await (
    await apiOf<EnvironmentsApi>(ENVIRONMENTS)
  )
    ?.getEnvironment(folder)
    .catch(logError);
  if (environment) return environment.execInfo.run.executable;
  const api = (await apiOf<PythonApi>(PYTHON))?.environments;
  const chosen = api?.getActiveEnvironmentPath(folder);
  const resolved = chosen && (await api?.resolveEnvironment(chosen).catch(logError));
  return resolved?.executable.uri?.fsPath;
}

/** The command that lets the user change that choice. */
export async function interpreterPicker(): Promise<string | undefined> {
  if (await apiOf(ENVIRONMENTS)) return 'python-envs.set';
  return (await apiOf(PYTHON)) ? 'python.setInterpreter' : undefined;
}

/** Also fires when either extension arrives, or becomes usable because the workspace is now trusted. */
export function onInterpreterChange(listener: () => void): vscode.Disposable {
  let python: vscode.Disposable | undefined;
  let environments: vscode.Disposable | undefined;
  const subscribe = (): Promise<unknown> =>
    Promise.all([
      apiOf<PythonApi>(PYTHON).then(
        (api) => (python ??= api?.environments?.onDidChangeActiveEnvironmentPath(listener)),
      ),
      apiOf<EnvironmentsApi>(ENVIRONMENTS).then(
        (api) => (environments ??= api?.onDidChangeEnvironment(listener)),
      ),
    ]);
  const arrived = (): void => void subscribe().then(listener);
  void subscribe();
  return vscode.Disposable.from(
    vscode.extensions.onDidChange(arrived),
    vscode.workspace.onDidGrantWorkspaceTrust(arrived),
    { dispose: () => void python?.dispose() },
    { dispose: () => void environments?.dispose() },
  );
}

/** Whether the Python extension has a pytest tree of its own for this folder. */
export function pythonExtensionRunsPytest(folder: vscode.Uri): boolean {
  const isOn = vscode.workspace.getConfiguration('python.testing', folder).get('pytestEnabled') === true;
  return isOn && !!vscode.extensions.getExtension(PYTHON);
}
