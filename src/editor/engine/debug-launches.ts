import { existsSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { covOptionsIn } from '../../coverage/configuration/pytest-cov.ts';
import { childEnvironment } from '../../runner/child-environment.ts';
import { findInterpreter } from '../../runner/interpreter.ts';
import { rootOf } from '../../runner/roots.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import type { Workspace } from '../../workspace/workspace.ts';

interface Launch {
  readonly python: string;
  readonly cwd: string;
  readonly args: readonly string[];
  /** What the env file and activating the environment add. */
  readonly env: NodeJS.ProcessEnv;
}

/** pytest's options that take no value. After any other, a path is taken to be its value. */
const SWITCH =
  /^(-[lqsvx]+|-r\w+|--(\S+=.*|verbose|quiet|exitfirst|showlocals|doctest-modules|(no|strict)-\S+))$/;

/** What debugpy needs to run the tests, for each pytest root that has some of them. */
export async function debugLaunches(
  workspace: Workspace,
  { tests }: { readonly tests?: readonly string[] },
): Promise<Launch[]> {
  workspace.requireTrust();
  const [settings, roots] = [await workspace.settings(), await pytestRoots(workspace)];
  const launches = [];
  for (const root of roots) {
    const own = tests?.filter((id) => rootOf(roots, splitTestId(id).path) === root);
    const whole = !tests || tests.some((id) => rootOf([id], root) !== undefined);
    if (!whole && !own?.length) continue;
    // The leading dot keeps an id from being read as an option.
    const ids = whole
      ? []
      : own!.map(literal).map((id) => `./${root === '.' ? id : id.slice(posix.join(root, '/').length)}`);
    // The debugger starts Python itself, so a custom command such as `docker compose exec` cannot be used.
    const interpreter = await findInterpreter(root, { ...settings, command: undefined }, workspace.root);
    const cwd = resolve(workspace.root, root);
    const args = whole ? settings.pytestArgs : withoutPaths(settings.pytestArgs, cwd);
    // coverage.py takes the trace function that the debugger needs for breakpoints.
    const measures = covOptionsIn(cwd).isOwn || args.some((word) => word.startsWith('--cov'));
    const added = Object.entries(childEnvironment(interpreter)).filter(
      ([name, to]) => process.env[name] !== to,
    );
    launches.push({
      python: interpreter.command[0],
      cwd,
      args: ['--capture=no', ...args, ...(measures ? ['--no-cov'] : []), ...ids],
      env: Object.fromEntries(added),
    });
  }
  return launches;
}

/** A folder among the arguments, such as `tests`, would add all of its tests to the chosen ones. */
function withoutPaths(args: readonly string[], cwd: string): string[] {
  return args.filter((word, i) => {
    const isValue = args[i - 1]?.startsWith('-') && !SWITCH.test(args[i - 1]!);
    return word.startsWith('-') || isValue || !existsSync(resolve(cwd, splitTestId(word).path));
  });
}

/** VS Code expands `${…}` in a launch configuration and has no escape, so such a case is debugged with its siblings. */
const literal = (id: string): string => (id.includes('${') ? withoutParameters(id) : id);
