import * as vscode from 'vscode';
import type { Statement } from '../engine/native-coverage.ts';
import { lineStart } from '../locations.ts';
import type { Project } from '../project.ts';
import type { TestTree } from './tree.ts';

/** Publishes attribution as VS Code's own coverage, which its editor can filter by test. */
export class NativeCoverage {
  /** The tests that a run's coverage is limited to. */
  private readonly limits = new WeakMap<vscode.FileCoverage, readonly string[] | undefined>();

  constructor(
    private readonly controller: vscode.TestController,
    private readonly profile: vscode.TestRunProfile,
    private readonly tree: TestTree,
    private readonly project: Project,
  ) {
    const load = async (
      file: vscode.FileCoverage,
      tests?: readonly string[],
      alone = false,
    ): Promise<vscode.FileCoverageDetail[]> =>
      (await project.call('coverageDetails', { path: project.pathOf(file.uri), tests, alone })).map(detailOf);
    profile.loadDetailedCoverage = (_, file) => load(file, this.limits.get(file));
    profile.loadDetailedCoverageForTest = (_, file, test) => load(file, [test.id], true);
  }

  /** Shows what is known already, from a coverage file or earlier runs, and runs nothing. */
  async show(): Promise<void> {
    const files = await this.load();
    const request = new vscode.TestRunRequest(undefined, undefined, this.profile);
    const run = this.controller.createTestRun(request, 'Recorded coverage', false);
    for (const file of files) run.addCoverage(file);
    run.end();
  }

  async add(run: vscode.TestRun, tests?: readonly string[]): Promise<void> {
    for (const file of await this.load(tests)) run.addCoverage(file);
  }

  private async load(only?: readonly string[]): Promise<vscode.FileCoverage[]> {
    const { tests, files } = await this.project.call('coverageByFile', { tests: only });
    return files.map(({ path, statements, branches, testIndexes }) => {
      const items = Array.from(testIndexes, (index) => this.tree.ensure(tests[index]!));
      const file = new vscode.FileCoverage(this.project.uriOf(path), statements, branches, undefined, items);
      this.limits.set(file, only);
      return file;
    });
  }
}

function detailOf({ line, executed, branches }: Statement): vscode.StatementCoverage {
  const ways = branches.map(({ label, taken }) => new vscode.BranchCoverage(taken, undefined, label));
  return new vscode.StatementCoverage(executed, lineStart(line).start, ways);
}
