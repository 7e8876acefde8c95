import { isAbsolute, relative, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { WhoTestsError } from '../errors.ts';
import { Connection } from './connection.ts';
import { githubToken } from './services/github-sign-in.ts';
import { complete } from './services/language-model.ts';
import { log, logError, type ProgressOptions, showError, withProgress } from './notices.ts';
import type { JobOf, Operation, RequestOf, ResultOf } from './protocol.ts';
import { chosenInterpreter } from './services/python-extension.ts';
import { engineSettings, envFileOf } from './settings.ts';
import type { ProjectState } from './state/project-state.ts';
import { type ProjectChange, StateKeeper } from './state/state-keeper.ts';

const MOST_DEATHS_A_MINUTE = 3;
/** The longest wait for the Python extension to name an interpreter. Marks need none, so they must not wait for long. */
const INTERPRETER_WAIT_MS = 5000;
/** After a save, redrawing waits this long so that the engine can start a continuous run first. */
const REDRAW_DELAY_MS = 300;

/** A workspace folder with Python in it, and the engine that answers for it. */
export class Project implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<ProjectChange>();
  private readonly stateChanged = new vscode.EventEmitter<ProjectState>();
  private readonly environmentChanged = new vscode.EventEmitter<void>();
  /** The engine's answers about files may have changed. */
  readonly onDidChange = this.changed.event;
  readonly onDidChangeState = this.stateChanged.event;
  /** The settings, the interpreter or its packages may have changed. */
  readonly onDidChangeEnvironment = this.environmentChanged.event;
  readonly keeper = new StateKeeper(this, {
    onState: (state) => this.stateChanged.fire(state),
    onEnvironment: () => this.environmentChanged.fire(),
  });
  private connection!: Connection;
  private configured!: Promise<void>;
  private configuration = '';
  private deaths: number[] = [];
  private down?: WhoTestsError;

  constructor(
    readonly folder: vscode.WorkspaceFolder,
    private readonly script: string,
  ) {
    this.onDidChange((change) => this.keeper.noteChange(change));
    this.start();
  }

  get state(): ProjectState {
    return this.keeper.state;
  }

  async call<Name extends Operation>(
    name: Name,
    request: RequestOf<Name>,
    job?: JobOf<Name>,
  ): Promise<ResultOf<Name>> {
    if (this.down) throw this.down;
    await this.configured;
    return this.connection.call(name, request, job);
  }

  /** Calls behind a notification that shows the progress and can cancel it. */
  callWithProgress<Name extends Operation>(
    title: string,
    name: Name,
    request: RequestOf<Name>,
    options?: ProgressOptions,
  ): Thenable<ResultOf<Name>> {
    return withProgress(title, (job) => this.call(name, request, job as JobOf<Name>), options);
  }

  uriOf(path: string): vscode.Uri {
    return isAbsolute(path) ? vscode.Uri.file(path) : vscode.Uri.joinPath(this.folder.uri, path);
  }

  pathOf(uri: vscode.Uri): string {
    return relative(this.folder.uri.fsPath, uri.fsPath).replaceAll(sep, '/');
  }

  holds({ uri }: vscode.TextDocument): boolean {
    const isHere = vscode.workspace.getWorkspaceFolder(uri)?.uri.path === this.folder.uri.path;
    return isHere && uri.scheme === 'file';
  }

  /** A file's text in the editor, if that differs from the saved one. */
  unsavedText(path: string): string | undefined {
    return vscode.workspace.textDocuments
      .find((document) => document.isDirty && this.holds(document) && this.pathOf(document.uri) === path)
      ?.getText();
  }

  /** Tests run what is on disk. As the Test Explorer does, this honours `testing.saveBeforeTest`. */
  async saveAll(): Promise<void> {
    if (vscode.workspace.getConfiguration('testing').get('saveBeforeTest') === false) return;
    const ours = vscode.workspace.textDocuments.filter(
      ({ uri, isDirty }) => isDirty && vscode.workspace.getWorkspaceFolder(uri) === this.folder,
    );
    await Promise.all(ours.map(async (document) => document.save()));
  }

  /** Sends the settings, the chosen interpreter and the workspace's trust. Calls wait for it. */
  configure(): void {
    const interpreter = chosenInterpreter(this.folder.uri);
    const patience = sleep(INTERPRETER_WAIT_MS, undefined, { ref: false });
    this.configured = Promise.race([interpreter, patience])
      .then((editorPython) => {
        if (!editorPython) void interpreter.then((late) => late && this.configure());
        return this.send(editorPython);
      })
      .catch(logError);
  }

  restart(): void {
    this.connection.close();
    this.deaths = [];
    this.start();
  }

  dispose(): void {
    vscode.Disposable.from(this.keeper, this.changed, this.stateChanged, this.environmentChanged).dispose();
    this.connection.close();
  }

  private async send(editorPython: string | undefined): Promise<void> {
    const settings = { ...engineSettings(this.folder.uri), ...(editorPython && { editorPython }) };
    const request = { settings, envFile: envFileOf(this.folder.uri), trusted: vscode.workspace.isTrusted };
    if (JSON.stringify(request) === this.configuration) return;
    const isFirst = this.configuration === '';
    this.configuration = JSON.stringify(request);
    await this.connection.call('configure', request);
    this.changed.fire({ kind: 'engine' });
    if (!isFirst) this.environmentChanged.fire();
  }

  private start(): void {
    this.down = undefined;
    this.configuration = '';
    this.connection = new Connection(this.script, this.folder.uri.fsPath, {
      onChange: (change) =>
        setTimeout(() => this.changed.fire(change), change.kind === 'source' ? REDRAW_DELAY_MS : 0),
      onProgress: (progress) => {
        this.keeper.update({ progress });
        // The answer comes once that work has ended, and then clears the progress.
        void this.keeper.refresh();
      },
      onOutput: (text) => log().warn(`${this.folder.name}: ${text.trimEnd()}`),
      onDeath: (cause) => this.revive(cause),
      complete,
      token: githubToken,
    });
    log().info(`${this.folder.name}: the engine is process ${this.connection.pid}`);
    this.configure();
  }

  private revive(cause: string): void {
    log().error(`${this.folder.name}: the engine stopped (${cause})`);
    this.deaths = [...this.deaths.filter((time) => Date.now() - time < 60_000), Date.now()];
    if (this.deaths.length <= MOST_DEATHS_A_MINUTE) return this.start();
    const message = `The WhoTests engine for ${this.folder.name} keeps stopping (${cause}).`;
    this.down = new WhoTestsError('engine-down', message, 'The log has its output.');
    showError(this.down, this);
    this.changed.fire({ kind: 'engine' });
  }
}
