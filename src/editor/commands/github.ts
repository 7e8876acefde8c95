import * as vscode from 'vscode';
import { tell } from '../notices.ts';
import { withoutIcons } from '../wording.ts';
import { activePython, answer, type Commands } from './context.ts';

/** `.` is the folder itself, and on GitHub its `origin` remote. */
function askRepository(): Promise<string> {
  const prompt = 'A URL, owner/name, or a dot for this folder';
  return answer(vscode.window.showInputBox({ title: 'Which repository?', prompt, value: '.' }));
}

function offer(text: string, url: string | undefined): void {
  tell(text, url ? { Open: () => vscode.env.openExternal(vscode.Uri.parse(url)) } : {});
}

export const github: Commands = {
  async analyzeRepository({ projects, evidence }) {
    const project = await projects.choose();
    const repoUrl = await askRepository();
    evidence.show(await project.callWithProgress('Analyzing', 'analyzeRepository', { repoUrl }), project);
  },

  async openRepositoryFile({ projects, documents }) {
    const project = await projects.choose();
    const repoUrl = await askRepository();
    const prompt = 'pkg/mod.py, pkg/mod.py:10-30 or pkg/mod.py::Class::method';
    const filePath = await answer(vscode.window.showInputBox({ title: 'Which file?', prompt }));
    const file = await project.callWithProgress('Fetching', 'getRepoFile', { repoUrl, filePath });
    await documents.show(file.path, file.content);
  },

  /** Shows the plan of a dry run, and writes to GitHub only once the user has agreed to it. */
  async createPullRequest(context) {
    const { project, editor } = activePython(context);
    const repoUrl = await askRepository();
    const files = (await project.call('pythonFiles', {})).map((path) => ({
      label: withoutIcons(path),
      path,
    }));
    const { path } = await answer(
      vscode.window.showQuickPick(files, { placeHolder: 'Which file are these tests for?' }),
    );
    const request = { repoUrl, targetFile: path, testCode: editor.document.getText() };
    const plan = await project.callWithProgress('Planning the pull request', 'createTestPr', {
      ...request,
      dryRun: true,
    });
    if (plan.state !== 'planned') return offer(plan.text, plan.url);
    const placeHolder = `Add ${plan.path} to ${plan.repository}${plan.needsFork ? ', from a fork' : ''}?`;
    const agreement = {
      label: 'Create the pull request',
      detail: withoutIcons(`${plan.title}, into ${plan.base}`),
    };
    await answer(vscode.window.showQuickPick([agreement], { placeHolder, ignoreFocusOut: true }));
    const { text, url } = await project.callWithProgress(
      'Creating the pull request',
      'createTestPr',
      request,
      { evenIfCancelled: true },
    );
    offer(text, url);
  },

  async commentResults({ projects }) {
    const project = await projects.choose();
    const repoUrl = await askRepository();
    const number = await answer(
      vscode.window.showInputBox({
        title: "Comment the last run's results on which pull request?",
        validateInput: (text) => (/^#?[1-9]\d*$/.test(text) ? undefined : 'Give its number.'),
      }),
    );
    const request = { repoUrl, prNumber: Number(number.replace('#', '')) };
    const { text, url } = await project.callWithProgress('Commenting', 'commentTestResults', request, {
      evenIfCancelled: true,
    });
    offer(text, url);
  },
};
