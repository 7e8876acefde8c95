import * as vscode from 'vscode';
import { debounce } from '../debounce.ts';
import { describe, logError, showError, signalOf } from '../notices.ts';
import type { Project, ProjectChange } from '../project.ts';
import { pythonExtensionRunsPytest } from '../services/python-extension.ts';
import { onSettingsChange } from '../settings.ts';
import { NativeCoverage } from './coverage.ts';
import { debugTests } from './debug.ts';
import { Runs } from './runs.ts';
import { TestTree } from './tree.ts';

const { Run, Debug, Coverage } = vscode.TestRunProfileKind;
const AFFECTS_LISTING = /(^|\/)(test[^/]*\.py|[^/]*_test\.py|conftest\.py|[^/]*\.(toml|ini|cfg))$/;
/** No test's id starts with a space. */
const PROBLEM_ID = ' problem';

/** One project's tree in the Test Explorer, with its profiles. */
export class Explorer implements vscode.Disposable {
  readonly runs: Runs;
  readonly coverage: NativeCoverage;
  private readonly controller: vscode.TestController;
  private readonly tree: TestTree;
  private readonly subscriptions: vscode.Disposable[];
  private profiles: vscode.TestRunProfile[] = [];
  /** Listing imports the project's code, so it waits until VS Code asks for the tree. */
  private wanted = false;
  private listing?: AbortController;

  constructor(
    private readonly project: Project,
    onActivity: () => void,
  ) {
    const { name, uri } = project.folder;
    const label = vscode.workspace.workspaceFile ? `WhoTests: ${name}` : 'WhoTests';
    this.controller = vscode.tests.createTestController(`whotests ${uri.toString()}`, label);
    this.tree = new TestTree(this.controller, project);
    this.runs = new Runs(this.controller, this.tree, project, onActivity);
    const profile = this.profile('Coverage by Test', Coverage, (request, tests, token) =>
      this.runs.run({ tests }, { request, token, then: (run, ids) => this.coverage.add(run, tests && ids) }),
    );
    this.coverage = new NativeCoverage(this.controller, profile, this.tree, project);
    this.offerRunAndDebug();

    this.controller.resolveHandler = () => this.list();
    this.controller.refreshHandler = (token) => this.list(token);
    const relist = debounce(() => this.list(), 500);
    this.subscriptions = [
      relist,
      onSettingsChange(() => this.offerRunAndDebug(), ['whotests.testExplorer', 'python.testing']),
      project.onDidChange((change) => this.wanted && this.affectsListing(change) && relist()),
    ];
  }

  dispose(): void {
    this.listing?.abort();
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
      if (tests?.length !== 0) await start(request, tests, token).catch(showError);
    };
    return this.controller.createRunProfile(label, kind, handler, true);
  }

  private affectsListing({ kind, paths }: ProjectChange): boolean {
    if (kind !== 'source') return kind === 'engine';
    return paths?.some((path) => AFFECTS_LISTING.test(path) || this.tree.get(path)) ?? true;
  }

  private async list(token?: vscode.CancellationToken): Promise<void> {
    this.wanted = true;
    this.listing?.abort();
    const listing = (this.listing = new AbortController());
    const signal = AbortSignal.any([listing.signal, ...(token ? [signalOf(token)] : [])]);
    let problem: string | undefined;
    try {
      const { tests, classes, problems } = await this.project.call('listTests', {}, { signal });
      if (signal.aborted) return;
      const broken = new Map<string, string>();
      for (const { code, cause, fix, test, warning } of problems) {
        if (code === 'collection-error' && test) broken.set(test, `${cause} ${fix}`);
        else if (!warning && code !== 'no-tests') problem ??= `${cause} ${fix}`;
      }
      this.tree.replace(tests, classes, broken);
      await this.runs.showOtherResults().catch(logError);
    } catch (error) {
      if (signal.aborted) return;
      problem = describe(error);
    }
    if (problem === undefined) return this.controller.items.delete(PROBLEM_ID);
    const item = this.controller.createTestItem(PROBLEM_ID, 'Tests could not be listed');
    item.error = problem;
    this.controller.items.add(item);
  }
}
