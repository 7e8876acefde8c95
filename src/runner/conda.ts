import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { attempt } from '../errors.ts';
import { namesIn, textOf } from './environment.ts';

const WINDOWS = process.platform === 'win32';
/** What `conda activate` puts on the path. On Windows, compiled packages find their libraries through it. */
const PATH_FOLDERS = WINDOWS
  ? ['.', 'Library/mingw-w64/bin', 'Library/usr/bin', 'Library/bin', 'Scripts', 'bin']
  : ['bin'];
const SCRIPTS_MS = 60_000;
const MARK = 'WHOTESTS_ACTIVATED';
const SHELLS_OWN = /^(_|SHLVL|PWD|OLDPWD|PROMPT|WHOTESTS_SCRIPT_\d+)$/;

const activations = new Map<string, { key: string; env: NodeJS.ProcessEnv }>();

/**
 * `env` as `conda activate` would leave it: with the environment's programs, its own variables, and what its
 * packages' scripts set, such as where GDAL's data is. It needs no conda, mamba or pixi to be installed.
 */
export function withCondaActivated(prefix: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const path = Object.keys(env).find((name) => name.toUpperCase() === 'PATH') ?? 'PATH';
  const folders = PATH_FOLDERS.map((name) => join(prefix, name));
  const onPath = { ...env, [path]: [...folders, env[path]].filter(Boolean).join(delimiter) };
  if (env.CONDA_PREFIX === prefix) return onPath;
  const filesIn = (folder: string, ending: string): string[] =>
    namesIn(join(prefix, folder)).flatMap((name) =>
      name.endsWith(ending) ? join(prefix, folder, name) : [],
    );
  const json = (file: string) => attempt(() => JSON.parse(textOf(file)) as Record<string, unknown>);
  const declared = [
    ...filesIn('etc/conda/env_vars.d', '').map(json),
    json(join(prefix, 'conda-meta/state'))?.env_vars,
  ].flatMap((variables) => Object.entries(variables ?? {}));
  const before: NodeJS.ProcessEnv = {
    ...onPath,
    CONDA_PREFIX: prefix,
    CONDA_DEFAULT_ENV: basename(dirname(prefix)) === 'envs' ? basename(prefix) : prefix,
    CONDA_SHLVL: `${(Number(env.CONDA_SHLVL) || 0) + 1}`,
    // conda writes this value for a variable that `conda env config vars unset` removed.
    ...Object.fromEntries(
      declared.filter(([, value]) => typeof value === 'string' && value !== '***unset***'),
    ),
  };
  const scripts = filesIn('etc/conda/activate.d', WINDOWS ? '.bat' : '.sh');
  if (scripts.length === 0) return before;
  const times = scripts.map((script) => statSync(script, { throwIfNoEntry: false })?.mtimeMs);
  const key = JSON.stringify([before, scripts, times]);
  if (activations.get(prefix)?.key !== key)
    activations.set(prefix, { key, env: afterScripts(scripts, before) });
  return { ...activations.get(prefix)!.env };
}

/** As with conda, a script that fails does not stop the activation. */
function afterScripts(scripts: readonly string[], env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const printed = WINDOWS ? runBatchFiles(scripts, env) : runShellScripts(scripts, env);
  const variables = (printed.split(MARK)[1] ?? '')
    .split(WINDOWS ? '\r\n' : '\0')
    .map((entry) => /^([^=]+)=(.*)$/s.exec(entry))
    .flatMap((match) => (match && !SHELLS_OWN.test(match[1]!) ? [[match[1]!, match[2]!] as const] : []));
  return variables.length > 0 ? Object.fromEntries(variables) : env;
}

function runShellScripts(scripts: readonly string[], env: NodeJS.ProcessEnv): string {
  // The list is copied, since a script may change the positional parameters.
  const code = `all=("$@"); set --; for each in "\${all[@]}"; do . "$each" >&2; done; printf ${MARK}; /usr/bin/env -0`;
  const options = { env, timeout: SCRIPTS_MS, encoding: 'utf8' } as const;
  return spawnSync('bash', ['--norc', '-c', code, 'bash', ...scripts], options).stdout ?? '';
}

function runBatchFiles(scripts: readonly string[], env: NodeJS.ProcessEnv): string {
  // The paths go through variables, which cmd.exe does not read as commands inside quotes.
  const paths = Object.fromEntries(scripts.map((script, i) => [`WHOTESTS_SCRIPT_${i}`, script]));
  const calls = Object.keys(paths).map((name) => `call "%${name}%" >nul`);
  const cmd = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'cmd.exe');
  const { stdout } = spawnSync(cmd, ['/d', '/u', '/s', '/c', `"${calls.join(' & ')} & echo ${MARK}& set"`], {
    env: { ...env, ...paths },
    timeout: SCRIPTS_MS,
    encoding: 'utf16le',
    windowsHide: true,
    windowsVerbatimArguments: true,
  });
  return stdout ?? '';
}
