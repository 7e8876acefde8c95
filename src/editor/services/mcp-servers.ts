import * as vscode from 'vscode';
import { logError } from '../notices.ts';
import type { Project } from '../project.ts';
import type { Projects } from '../projects.ts';
import { tick } from '../walkthrough.ts';

/** Offers each folder's engine to VS Code's agents as an MCP server, where the editor has that API. */
export function offerMcpServers(projects: Projects, version: string): vscode.Disposable {
  if (typeof vscode.lm?.registerMcpServerDefinitionProvider !== 'function') return vscode.Disposable.from();

  const define = async (project: Project): Promise<vscode.McpHttpServerDefinition> => {
    const { url, headers } = await project.call('serveMcp', {});
    const label = labelOf(project, projects.all);
    return new vscode.McpHttpServerDefinition(label, vscode.Uri.parse(url), headers, version);
  };
  const changed = new vscode.EventEmitter<void>();
  return vscode.Disposable.from(
    changed,
    projects.onDidChange(({ change }) => change.kind === 'engine' && changed.fire()),
    vscode.lm.registerMcpServerDefinitionProvider('whotests', {
      onDidChangeMcpServerDefinitions: changed.event,
      async provideMcpServerDefinitions() {
        const servers = await Promise.all(projects.all.map((project) => define(project).catch(logError)));
        return servers.filter((server) => !!server);
      },
      // VS Code keeps definitions from one session to the next, but the port and the token are new each time.
      resolveMcpServerDefinition(server) {
        const project = projects.all.find((one) => labelOf(one, projects.all) === server.label);
        tick('agents');
        return project && define(project);
      },
    }),
  );
}

function labelOf(project: Project, all: readonly Project[]): string {
  if (all.length === 1) return 'WhoTests';
  const { name, index } = project.folder;
  const shared = all.some((other) => other !== project && other.folder.name === name);
  return `WhoTests ${name}${shared ? ` ${index + 1}` : ''}`;
}
