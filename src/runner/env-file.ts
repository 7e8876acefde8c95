import { delimiter } from 'node:path';
import { isFile } from '../paths.ts';
import { withoutOwnSecrets } from '../secrets.ts';
import { plainText } from '../text.ts';
import { textOf } from './environment.ts';

/** A quoted value may span lines. In a bare one, a `#` after a space starts a comment. */
const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:"((?:\\[^]|[^"\\])*)"|'([^']*)'|(.*?))(?:[ \t]+#.*)?[ \t]*$/gm;
const SEARCH_PATHS = /^(PYTHON)?PATH$/i;

let envFile: string | undefined;

/**
 * Names the file whose variables tests get, from now on and in this whole process. They never enter our own
 * environment, where a project's `OPENAI_BASE_URL` or `GITHUB_API_URL` would redirect our requests.
 */
export function useEnvFile(path: string | undefined): void {
  envFile = path;
}

/** As in VS Code's Python extension, they win over our own, and come first in PATH and PYTHONPATH. */
export function envFileVariables(): NodeJS.ProcessEnv {
  if (!envFile || !isFile(envFile)) return {};
  const env = withoutOwnSecrets(process.env);
  const variables: NodeJS.ProcessEnv = {};
  const spelled = (name: string): string =>
    (process.platform === 'win32' &&
      Object.keys(env).find((key) => key.toUpperCase() === name.toUpperCase())) ||
    name;
  for (const [, given, double, single, bare] of plainText(textOf(envFile)).matchAll(ASSIGNMENT)) {
    const name = spelled(given!);
    const text = double?.replace(/\\([n"])/g, (_, mark) => (mark === 'n' ? '\n' : '"')) ?? single ?? bare!;
    const value = text.replace(/\\\$|\$\{(\w+)\}/g, (_, other?: string) =>
      other ? (variables[spelled(other)] ?? env[spelled(other)] ?? '') : '$',
    );
    variables[name] = SEARCH_PATHS.test(name) ? [value, env[name]].filter(Boolean).join(delimiter) : value;
  }
  return variables;
}
