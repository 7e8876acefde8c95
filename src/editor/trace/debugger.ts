import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { WhoTestsError } from '../../errors.ts';
import type { Replay } from '../engine/replay.ts';
import type { Project } from '../project.ts';
import { testName } from '../wording.ts';
import { ReplaySession, type Request } from './replay-session.ts';

const TYPE = 'whotests-replay';

/** Opens traces in VS Code's debugger. */
export class ReplayDebugger implements vscode.Disposable {
  /** Kept until the next replay, so that the debugger's Restart button works. */
  private last?: { readonly id: string; readonly project: Project; readonly replay: Replay };
  private readonly registration = vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
    createDebugAdapterDescriptor: ({ configuration }) =>
      new vscode.DebugAdapterInlineImplementation(this.adapterFor(configuration.replay)),
  });

  async open(project: Project, replay: Replay): Promise<void> {
    if (replay.stops.length === 0)
      throw new WhoTestsError(
        'not-traced',
        `${replay.test} runs no line of the project.`,
        'Choose another test.',
      );
    this.last = { id: randomUUID(), project, replay };
    const configuration = {
      type: TYPE,
      request: 'launch',
      name: `Replay of ${testName(replay.test)}`,
      replay: this.last.id,
    };
    await vscode.debug.startDebugging(project.folder, configuration, { suppressSaveBeforeStart: true });
    await vscode.commands.executeCommand('workbench.view.debug');
  }

  dispose(): void {
    this.registration.dispose();
  }

  private adapterFor(id: unknown): vscode.DebugAdapter {
    if (!this.last || this.last.id !== id) throw new Error('Start a replay with WhoTests: Replay Test.');
    const { project, replay } = this.last;
    const messages = new vscode.EventEmitter<object>();
    const paths = {
      absolute: (path: string) => project.uriOf(path).fsPath,
      relative: (path: string) => project.pathOf(vscode.Uri.file(path)),
    };
    const session = new ReplaySession(replay, paths, (message) => messages.fire(message));
    return {
      onDidSendMessage: messages.event,
      handleMessage: (message) => session.handle(message as Request),
      dispose: () => messages.dispose(),
    };
  }
}
