import { delimiter, dirname } from 'node:path';
import { withoutOwnSecrets } from '../secrets.ts';
import { withCondaActivated } from './conda.ts';
import { envFileVariables } from './env-file.ts';
import { environmentFolder } from './environment.ts';
import type { Interpreter } from './interpreter.ts';

/** A variable as tests get it, before an environment is activated. */
export function projectVariable(name: string): string | undefined {
  return envFileVariables()[name] ?? withoutOwnSecrets({ [name]: process.env[name] })[name];
}

/** Our own variables, less secrets, with those of the env file, and the interpreter's environment activated. */
export function childEnvironment(interpreter: Interpreter): NodeJS.ProcessEnv {
  if (interpreter.environment) return interpreter.environment;
  const env = { ...withoutOwnSecrets(process.env), ...envFileVariables() };
  const environment = interpreter.custom ? undefined : environmentFolder(interpreter.command[0]);
  if (!environment) return env;
  if (environment.kind === 'conda') return withCondaActivated(environment.folder, env);
  const path = Object.keys(env).find((name) => name.toUpperCase() === 'PATH') ?? 'PATH';
  const folders = [dirname(interpreter.command[0]), env[path]];
  return { ...env, VIRTUAL_ENV: environment.folder, [path]: folders.filter(Boolean).join(delimiter) };
}
