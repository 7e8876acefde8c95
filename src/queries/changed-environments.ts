import { inputKey } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { WhoTestsError } from '../errors.ts';
import { compareEnvironment } from '../runner/environment.ts';
import { findInterpreter, type Interpreter } from '../runner/interpreter.ts';
import { withOptions, withoutOptions } from '../workspace/options-fingerprint.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface ChangedEnvironments {
  /** Why every test must run. */
  readonly everything?: string;
  /** The pytest roots whose tests must all run, each with the reason. */
  readonly roots: readonly (readonly [root: string, reason: string])[];
  /** The recorded inputs that are versions of the project's own packages, and changed. */
  readonly inputs: readonly string[];
}

/** Finding Poetry's or Pipenv's environment starts a program, which a save cannot wait for. */
const SLOW_LOOKUP_MS = 60_000;

const slowLookups = () => new Map<string, { time: number; settings: object; interpreter: Interpreter }>();
const all = (everything: string): ChangedEnvironments => ({ everything, roots: [], inputs: [] });

/** How pytest's arguments, the interpreters and their packages differ from the recording's. */
export async function changedEnvironments(
  workspace: Workspace,
  recording: Recording,
): Promise<ChangedEnvironments> {
  if (!workspace.trusted)
    return all('the workspace is not trusted, so its Python environment cannot be checked');
  const settings = await workspace.settings();
  const interpreters = workspace.service(slowLookups);
  const roots: [string, string][] = [];
  const inputs: string[] = [];
  for (const [root, recorded] of recording.environments) {
    if (withOptions(workspace.files, settings.pytestArgs, [root, recorded]) !== recorded)
      return all("pytest's arguments changed, in the settings, PYTEST_ADDOPTS or PYTEST_PLUGINS");
    const known = interpreters.get(root);
    const isFresh = known?.settings === settings && Date.now() - known.time < SLOW_LOOKUP_MS;
    let interpreter: Interpreter;
    try {
      interpreter = isFresh ? known.interpreter : await findInterpreter(root, settings, workspace.root);
    } catch (error) {
      if (!(error instanceof WhoTestsError)) throw error;
      return all('the Python that made the recording cannot be found');
    }
    if (!isFresh && /^(?:Poetry|Pipenv)$/.test(interpreter.origin)) {
      interpreters.set(root, { time: Date.now(), settings, interpreter });
    }
    const { isSame, newVersions } = compareEnvironment(interpreter, withoutOptions(recorded));
    inputs.push(...newVersions.map((name) => inputKey(name, 'version')));
    if (isSame) continue;
    const text = 'the interpreter or its packages changed';
    if (root === '.' || recording.environments.size === 1) return all(text);
    roots.push([root, `is in ${root}, where ${text}`]);
  }
  return { roots, inputs: inputs.filter((key) => recording.inputs.has(key)) };
}
