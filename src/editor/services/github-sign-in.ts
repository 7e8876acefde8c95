import * as vscode from 'vscode';

/**
 * The token of VS Code's GitHub sign-in for `host`, and none for any other host.
 * The user is asked to sign in only when the call cannot do without.
 */
export async function githubToken(host: string, needed: boolean): Promise<string | undefined> {
  const provider = providerFor(host.toLowerCase());
  if (!provider) return undefined;
  try {
    const options = needed ? { createIfNone: true } : { silent: true };
    return (await vscode.authentication.getSession(provider, ['repo'], options))?.accessToken;
  } catch {
    // The user declined, or this editor has no such sign-in. The engine then names the other ways.
    return undefined;
  }
}

function providerFor(host: string): string | undefined {
  if (host === 'github.com') return 'github';
  const enterprise = vscode.workspace.getConfiguration('github-enterprise').get<string>('uri');
  return enterprise && URL.canParse(enterprise) && new URL(enterprise).host === host
    ? 'github-enterprise'
    : undefined;
}
