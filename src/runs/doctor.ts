import { posix } from 'node:path';
import { explain } from '../errors.ts';
import type { Job } from '../job.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { rootOf } from '../runner/roots.ts';
import { runPytest } from '../runner/run.ts';
import { FENCE_TURNED_OFF, wantsFence } from '../runner/sandbox.ts';
import { describePython } from '../runner/describe-python.ts';
import { pytestRoots } from './pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Diagnosis {
  readonly workspace: string;
  readonly roots: readonly RootDiagnosis[];
  /** The coverage data that answers currently come from. Absent when there is no coverage yet. */
  readonly attribution?: { readonly tests: number; readonly files: number } | undefined;
  /** The problems that belong to no single pytest root. */
  readonly findings: readonly Finding[];
}

export interface RootDiagnosis {
  readonly directory: string;
  readonly interpreter?: { readonly command: readonly string[]; readonly origin: string };
  readonly versions?: { readonly python: string; readonly pytest: string } | undefined;
  readonly plugins?: readonly string[] | undefined;
  readonly recorder?: string | undefined;
  readonly warmRunner?: 'fork' | 'spare process' | undefined;
  /** The audit hook is always in force. */
  readonly sandbox?: { readonly fence: boolean; readonly why?: string; readonly allow: readonly string[] };
  readonly tests?: number;
  readonly findings: readonly Finding[];
}

export interface Finding {
  readonly code: string;
  readonly cause: string;
  readonly fix: string;
  /** Tests can be run in spite of it. */
  readonly warning?: boolean | undefined;
}

/** What was found, and what is wrong. It collects the tests, and runs none. */
export async function diagnose(workspace: Workspace, job: Job = {}): Promise<Diagnosis> {
  const findings: Finding[] = [];
  const roots: RootDiagnosis[] = [];
  try {
    workspace.requireTrust();
    const directories = await pytestRoots(workspace);
    for (const directory of directories)
      roots.push(await diagnoseRoot(workspace, directory, directories, job));
  } catch (error) {
    findings.push(findingOf(error));
  }
  const attribution = await workspace.attribution(job).then(
    (found) => ({ tests: found.tests.length, files: found.paths().length }),
    (error: unknown) => {
      const finding = findingOf(error);
      const known = findings.some(({ cause }) => cause === finding.cause);
      if (finding.code !== 'no-coverage' && !known) findings.push({ ...finding, warning: true });
      return undefined;
    },
  );
  return { workspace: workspace.root, roots, attribution, findings };
}

async function diagnoseRoot(
  workspace: Workspace,
  directory: string,
  directories: readonly string[],
  job: Job,
): Promise<RootDiagnosis> {
  const { root } = workspace;
  const settings = await workspace.settings();
  let interpreter;
  try {
    interpreter = await findInterpreter(directory, settings, root);
  } catch (error) {
    return { directory, findings: [findingOf(error)] };
  }
  const exclude = directories.filter((other) => other !== directory && rootOf([directory], other));
  const request = {
    root,
    directory,
    interpreter,
    exclude,
    args: settings.pytestArgs,
    workers: settings.workers,
  };
  const [run, facts] = await Promise.all([
    runPytest({ ...request, record: false, collectOnly: true }, job),
    describePython(interpreter, packagesIn(workspace, directory), job.signal),
  ]);
  const all = run.problems.map(({ code, cause, fix, warning, failure }) => {
    return failure?.outside ?? { code, cause, fix, warning };
  });
  // Every test file may fail to load for one reason.
  const findings: Finding[] = [...new Map(all.map((finding) => [finding.cause, finding])).values()];
  for (const [name, place] of Object.entries(facts?.copies ?? {})) {
    const cause = `${name} is installed as a copy (${place}). Tests that import it see no edit, and record nothing.`;
    findings.push({
      code: 'installed-copy',
      cause,
      fix: 'Install it editable: pip install -e .',
      warning: true,
    });
  }
  if (facts?.recorder === 'sys.settrace') {
    const cause = 'Recording is slow on this Python.';
    findings.push({
      code: 'slow-recorder',
      cause,
      fix: 'Use 3.12 or later, or install coverage.',
      warning: true,
    });
  }
  const why = wantsFence() ? facts?.unfenced : FENCE_TURNED_OFF;
  return {
    directory,
    ...(facts && { sandbox: { fence: !why, ...(why && { why }), allow: settings.sandboxAllow ?? [] } }),
    interpreter: { command: interpreter.command, origin: interpreter.origin },
    versions: run.versions,
    plugins: facts?.plugins,
    recorder: facts?.recorder,
    warmRunner: facts && (facts.forks && process.env.WHOTESTS_FORK !== '0' ? 'fork' : 'spare process'),
    ...(run.ending === 'finished' && { tests: run.collected.length }),
    findings,
  };
}

/** The names of the packages directly in a root, or in its `src`. */
function packagesIn(workspace: Workspace, directory: string): string[] {
  const paths = workspace.files.pythonFiles().map((path) => posix.relative(directory, path));
  return paths.flatMap(
    (path) => /^(?:src\/)?(?!tests?\/)([A-Za-z_]\w*)\/__init__\.py$/.exec(path)?.[1] ?? [],
  );
}

function findingOf(error: unknown): Finding {
  const { code, message: cause, fix } = explain(error);
  return { code, cause, fix };
}
