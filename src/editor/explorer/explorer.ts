import * as vscode from 'vscode';
import { showError, signalOf } from '../notices.ts';
import type { Project } from '../project.ts';
import { pythonExtensionRunsPytest } from '../services/python-extension.ts';
import { onSettingsChange } from '../settings.ts';
import { NativeCoverage } from './coverage.ts';
import { debugTests } from './debug.ts';
import { Display } from './display.ts';
import { Runs } from './runs.ts';
import { TestTree } from './tree.ts';

const { Run, Debug, Coverage } = vscode.TestRunProfileKind;

/** One project's tree in the Test Explorer, with its profiles. */
export class Explorer implements vscode.Disposable {
  readonly runs: Runs;
  readonly coverage: NativeCoverage;
  private readonly controller: vscode.TestController;
  private readonly tree: TestTree;
  private readonly subscriptions: vscode.Disposable[];
  private profiles: vscode.TestRunProfile[] = [];

  constructor(private readonly project: Project) {
    const { name, uri } = project.folder;
    const label = vscode.workspace.workspaceFile ? `WhoTests: ${name}` : 'WhoTests';
    this.controller = vscode.tests.createTestController(`whotests ${uri.toString()}`, label);
    this.tree = new TestTree(this.controller, project);
    const display = new Display(this.controller, this.tree, project);
    this.runs = new Runs(display, project);
    const profile = this.profile('Coverage by Test', Coverage, (request, tests, token) =>
      this.runs.run({ tests }, { request, token, then: (run, ids) => this.coverage.add(run, tests && ids) }),
    );
    this.coverage = new NativeCoverage(this.controller, profile, this.tree, project);
    this.offerRunAndDebug();

    this.controller.resolveHandler = () => project.keeper.list();
    this.controller.refreshHandler = (token) => project.keeper.list(signalOf(token));
    this.subscriptions = [
      onSettingsChange(() => this.offerRunAndDebug(), ['whotests.testExplorer', 'python.testing']),
      project.onDidChangeState((state) => display.draw(state)),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions, this.runs, this.controller).dispose();
  }

  /** VS Code's Run Tests button runs every tree that has a Run profile, and would run each test twice. */
  private offerRunAndDebug(): void {
    const { uri } = this.project.folder;
    const always = vscode.workspace.getConfiguration('whotests', uri).get('testExplorer') === 'always';
    const offer = always || !pythonExtensionRunsPytest(uri);
    if (offer === this.profiles.length > 0) return;
    for (const profile of this.profiles.splice(0)) profile.dispose();
    if (!offer) return;
    const run = this.profile('Run', Run, (request, tests, token) =>
      request.continuous
        ? this.runs.watch(tests, request, token)
        : this.runs.run({ tests }, { request, token }),
    );
    run.supportsContinuousRun = true;
    this.profiles = [
      run,
      this.profile('Debug', Debug, (_, tests, token) => debugTests(this.project, tests, token)),
    ];
  }

  private profile(
    label: string,
    kind: vscode.TestRunProfileKind,
    start: (
      request: vscode.TestRunRequest,
      tests: string[] | undefined,
      token: vscode.CancellationToken,
    ) => Promise<unknown>,
  ): vscode.TestRunProfile {
    const handler = async (
      request: vscode.TestRunRequest,
      token: vscode.CancellationToken,
    ): Promise<void> => {
      const tests = this.tree.select(request);
      if (tests?.length !== 0)
        await start(request, tests, token).catch((error) => showError(error, this.project));
    };
    return this.controller.createRunProfile(label, kind, handler, true);
  }
}
