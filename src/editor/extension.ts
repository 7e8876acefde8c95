import * as vscode from 'vscode';
import { showAttributionView } from './attribution-view.ts';
import { FileViews } from './code/file-views.ts';
import { showHovers } from './code/hover.ts';
import { showLenses } from './code/lenses.ts';
import { showMarks } from './code/marks.ts';
import { showSurvivors } from './code/survivors.ts';
import { type Context, given } from './commands/context.ts';
import { general } from './commands/general.ts';
import { github } from './commands/github.ts';
import { verifyGenerateFix } from './commands/verify-generate-fix.ts';
import { navigation } from './commands/navigation.ts';
import { setUp } from './commands/set-up.ts';
import { running } from './commands/running.ts';
import { tracing } from './commands/tracing.ts';
import { Documents } from './documents.ts';
import { EvidenceView } from './evidence/view.ts';
import { Explorer } from './explorer/explorer.ts';
import { offerMcpServers } from './services/mcp-servers.ts';
import { showError } from './notices.ts';
import { followOpenDocuments } from './open-documents.ts';
import type { Project } from './project.ts';
import { Projects } from './projects.ts';
import { Proposals } from './proposals.ts';
import { showStatusBar } from './status-bar.ts';
import { ReplayDebugger } from './trace/debugger.ts';
import { InlineValues } from './trace/inline-values.ts';
import { tickWalkthrough } from './walkthrough.ts';

export async function activate(extension: vscode.ExtensionContext): Promise<void> {
  const projects = new Projects(extension.asAbsolutePath('dist/engine.js'));
  const explorers = new WeakMap<Project, Explorer>();
  const documents = new Documents();
  const context: Context = {
    extension: extension.extensionUri,
    projects,
    documents,
    evidence: new EvidenceView(extension.extensionUri),
    proposals: new Proposals(documents),
    values: new InlineValues(projects),
    debugger: new ReplayDebugger(),
    explorerOf: (project) => explorers.get(project)!,
  };
  projects.attach((project) => {
    const explorer = new Explorer(project);
    explorers.set(project, explorer);
    return explorer;
  });
  projects.attach(followOpenDocuments);
  projects.attach(tickWalkthrough);

  const views = new FileViews(projects);
  const { version } = extension.extension.packageJSON as { version: string };
  extension.subscriptions.push(
    projects,
    documents,
    context.evidence,
    context.values,
    context.debugger,
    showStatusBar(projects),
    views,
    showMarks(views, extension.extensionUri),
    showLenses(views),
    showHovers(views),
    showSurvivors(views, projects),
    showAttributionView(projects, extension.extensionUri),
    offerMcpServers(projects, version),
    ...Object.entries({
      ...general,
      ...github,
      ...verifyGenerateFix,
      ...navigation,
      ...running,
      ...setUp,
      ...tracing,
    }).map(([name, command]) =>
      vscode.commands.registerCommand(`whotests.${name}`, async (argument?: unknown) => {
        try {
          await command(context, argument);
        } catch (error) {
          showError(error, given(context, argument)?.project);
        }
      }),
    ),
  );
  await projects.discover();
}
