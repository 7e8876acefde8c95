import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { systemCode, WhoTestsError } from '../errors.ts';
import { isOfApplication, placeAmongViewTests, testSupportOf } from './application.ts';
import { generate, type GenerationTask, type Suite } from './generate.ts';
import { NO_TESTS } from './open-work.ts';
import { generateWithFixtures } from './with-fixtures.ts';
import { prepareSandbox } from '../runs/prepare-sandbox.ts';
import { importOf } from '../python/modules/module-name.ts';
import { Layout } from '../python/modules/layout.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import { Budget } from '../budget.ts';
import type { Job } from '../job.ts';
import { chooseModel } from '../model/choose.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { pathFrom } from '../runner/channel.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { rootOf } from '../runner/roots.ts';
import { unfencedNote } from '../runner/sandbox.ts';
import { noteEvidence } from '../workspace/evidence.ts';
import { existingTests } from './existing-tests.ts';
import { givenSource, type SourceRequest } from '../queries/given-source.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface GenerateRequest extends SourceRequest {
  /** False leaves out boundaries, empty values and inputs that raise. */
  readonly includeEdgeCases?: boolean;
  readonly useAi?: boolean;
  readonly budgetSeconds?: number;
  readonly seed?: number;
}

export interface Generated extends Omit<Suite, 'importable'> {
  /** The element that the tests are for, and the name that they import it by. */
  readonly subject: string;
  readonly module: string;
  /** A path that no file has yet, beside the project's other tests. Absent for code that was passed as text. */
  readonly testPath?: string;
  readonly notes: readonly string[];
}

/** They leave room for a slow machine before an MCP client gives up at 60 s. */
const BUDGET_SECONDS = 30;
/** With a model, or for an application. */
const LONGER_BUDGET_SECONDS = 45;
/** Every step plans to end within the budget. One that is still running this much later is stopped. */
const GRACE_SECONDS = 6;
const EXISTING_TESTS_SHARE = 0.45;
/** An application's set-up leaves less time for the search. */
const EXISTING_TESTS_SHARE_IN_APPLICATION = 0.3;

/** Finds tests that add to the existing ones, and runs each. Nothing is written: see `writeTests`. */
export async function generateTests(
  workspace: Workspace,
  request: GenerateRequest,
  job: Job = {},
): Promise<Generated> {
  workspace.requireTrust();
  const { model } = chooseModel(workspace, request.useAi);
  const subject = await subjectOf(workspace, request);
  const seconds =
    request.budgetSeconds ?? (model || subject.isApplication ? LONGER_BUDGET_SECONDS : BUDGET_SECONDS);
  const limit = new Budget(seconds + GRACE_SECONDS, job.signal);
  const generated = await limit.within(
    generateIn(workspace, request, subject, seconds, { ...job, signal: limit.signal }),
  );
  if (generated) return generated;
  throw new WhoTestsError(
    'out-of-time',
    `The budget of ${seconds} s ran out before any test was confirmed.`,
    'Allow more time, or ask for one function, as in mod.py::name.',
  );
}

async function subjectOf(workspace: Workspace, request: GenerateRequest) {
  const { source, element, focus } = await givenSource(workspace, request);
  const paths = workspace.files.pythonFiles();
  const layout = new Layout([...new Set([...paths, source.path, ...projectFiles(workspace)])]);
  requireTestable(source, layout, element !== undefined);
  const isApplication = element !== undefined && isOfApplication(workspace, layout, source);
  return { source, element, focus, paths, layout, isApplication };
}

async function generateIn(
  workspace: Workspace,
  request: GenerateRequest,
  { source, element, focus, paths, layout, isApplication }: Awaited<ReturnType<typeof subjectOf>>,
  budget: number,
  job: Job,
): Promise<Generated> {
  const started = performance.now();
  const { module, importRoot } = importOf(source, layout, (path) => workspace.files.text(path)?.text ?? '');
  const directory = rootOf(await pytestRoots(workspace, paths), source.path) ?? '.';
  const interpreter = await findInterpreter(directory, await workspace.settings(), workspace.root);
  const { model, missing } = chooseModel(workspace, request.useAi);

  job.onProgress?.({ message: 'running the existing tests', done: 0, total: 4 });
  const question = element && {
    element,
    module,
    directory,
    seconds:
      budget *
      (isApplication ? EXISTING_TESTS_SHARE_IN_APPLICATION : EXISTING_TESTS_SHARE) *
      (model ? 0.5 : 1),
    observesCalls: !isApplication,
  };
  const { baseline, notes } =
    question && layout.tests.length > 0
      ? await existingTests(workspace, question, job)
      : { baseline: NO_TESTS, notes: [] as string[] };

  // Code that says where it belongs is imported there, so that it finds its package.
  const placed = element ?? (request.filePath?.trim() && paths.includes(source.path));
  const from = (path: string): string => pathFrom(interpreter.directory, workspace.files.absolute(path));
  const place = isApplication
    ? placeAmongViewTests(workspace, layout, source.path)
    : layout.placeFor(source.path);
  const task: GenerationTask = {
    source,
    module,
    path: placed ? from(source.path) : null,
    importRoot: from(importRoot),
    testPath: from(place),
    focus,
    allow: (await workspace.settings()).sandboxAllow ?? [],
    interpreter,
    baseline,
    model,
    edgeCases: request.includeEdgeCases ?? true,
    seed: request.seed ?? 0,
    seconds: Math.max(budget - (performance.now() - started) / 1000, budget / 3),
  };
  const withFixtures = async (): Promise<Suite> => {
    const { testFiles, supportFiles, applicationFiles } = testSupportOf(workspace, layout);
    const setup = {
      args: (await workspace.settings()).pytestArgs,
      turns: pathFrom(interpreter.directory, (await prepareSandbox(workspace, interpreter)).folder),
      testFiles: testFiles.map(from),
      supportFiles: supportFiles.map(from),
      applicationFiles: applicationFiles.map(from),
    };
    const { notes: more, ...found } = await generateWithFixtures(task, setup, job);
    notes.push(...more);
    return found;
  };
  const { importable, ...suite } = await (isApplication ? withFixtures() : generate(task, job));
  const testPath = element && place;
  if (
    testPath &&
    suite.testCode &&
    !importable &&
    posix.dirname(testPath) !== importRoot &&
    !configuresPath(workspace, directory)
  ) {
    notes.push(
      `pytest will find ${module} only once it is installed, or with pythonpath = ["${from(importRoot)}"] in its configuration.`,
    );
  }
  if (suite.testCode) {
    noteEvidence(workspace, {
      kind: 'generated',
      testCode: suite.testCode,
      source: source.text,
      facts: factsOf(suite),
      passed: true,
    });
  }
  const problem = missing ?? suite.model?.problem;
  return {
    ...suite,
    subject: element?.id ?? module,
    module,
    ...(testPath && { testPath }),
    notes: [...unfencedNote(suite.unfenced), ...notes, ...(problem ? [problem] : [])],
  };
}

/** Writes the tests to their own new file, or to `path`, and gives its path. It never replaces a file. */
export function writeTests(
  workspace: Workspace,
  { testCode, testPath }: Pick<Generated, 'testCode' | 'testPath'>,
  path = testPath,
): string {
  const target = freePath(workspace, path);
  if (!testCode) throw new WhoTestsError('no-tests', 'There are no tests to write.', 'Generate some first.');
  mkdirSync(dirname(workspace.files.absolute(target)), { recursive: true });
  try {
    writeFileSync(workspace.files.absolute(target), testCode, { flag: 'wx' });
  } catch (error) {
    throw systemCode(error) === 'EEXIST' ? taken(target) : error;
  }
  return target;
}

/** Refuses a path that tests cannot be written to, before any time is spent on them. */
export function freePath(workspace: Workspace, path: string | undefined): string {
  const target = path && workspace.files.relative(path);
  if (!target?.endsWith('.py')) {
    const cause = target
      ? `${target} is no .py file.`
      : 'Tests for code that was passed as text have no place in the project.';
    throw new WhoTestsError(
      'bad-arguments',
      cause,
      'Save the tests yourself, or name a new file after --write.',
    );
  }
  if (workspace.files.stats(target)) throw taken(target);
  return target;
}

function taken(path: string): WhoTestsError {
  return new WhoTestsError(
    'file-exists',
    `${path} exists, and tests are never written over a file.`,
    'Name a new file.',
  );
}

function projectFiles({ files }: Workspace): string[] {
  return files.layout().projects.map((folder) => posix.join(folder, 'pyproject.toml'));
}

function configuresPath({ files }: Workspace, directory: string): boolean {
  return PYTEST_FILES.some((name) =>
    /^\s*pythonpath\s*=/m.test(files.text(posix.join(directory, name))?.text ?? ''),
  );
}

function requireTestable({ path, structure }: SourceFile, layout: Layout, isFile: boolean): void {
  const [error] = structure.syntaxErrors;
  if (error) {
    const place = `${isFile ? `${path}:` : 'Line '}${error.line}:${error.column}`;
    throw new WhoTestsError('syntax-error', `${place}: ${error.message}`, 'Fix the syntax and try again.');
  }
  if (isFile && (layout.tests.includes(path) || posix.basename(path) === 'conftest.py')) {
    throw new WhoTestsError('bad-arguments', `${path} is test code.`, 'Name the module that needs tests.');
  }
}

function factsOf({ tests, runs, lines, mutants, suspectedBugs }: Omit<Suite, 'importable'>): string[] {
  const pinned = tests.filter(({ basis }) => basis === 'pinned').length;
  return [
    `All ${tests.length} tests passed in ${runs} runs of pytest, each in another order`,
    `They run ${lines.after - lines.before} of the ${lines.total} statements in the module's functions that no other test was seen to run`,
    `They kill ${mutants.killed} of the ${mutants.open} mutants that no other test was seen to kill`,
    ...(pinned > 0 ? [`${pinned} of them only pin today's output, and say so`] : []),
    ...suspectedBugs.map(({ line, problem }) => `Suspected bug at line ${line}, not pinned: ${problem}`),
  ];
}
