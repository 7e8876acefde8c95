import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { command, eventually } from './stage.ts';

/** Calls a tool of a folder's server through VS Code's own MCP client, as agent mode does. */
export async function callTool(folder, tool, input) {
  const name = await eventually(async () => {
    const server = `whotests.whotests/WhoTests ${folder}`;
    await command('workbench.mcp.startServer', server, { waitForLiveTools: true });
    const names = vscode.lm.tools.map((each) => each.name);
    // VS Code names a tool after its server, and cuts that name short.
    const found = names.find(
      (each) => each.startsWith(`mcp_whotests_${folder.slice(0, 4)}`) && each.endsWith(`_${tool}`),
    );
    assert.ok(found, `no ${tool} of ${folder} in ${names}`);
    return found;
  });
  const { content } = await vscode.lm.invokeTool(name, { input, toolInvocationToken: undefined });
  return content.map((part) => part.value).join('\n');
}
