import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, posix } from 'node:path';
import { WhoTestsError } from '../../errors.ts';
import { askOnce } from '../../runner/channel.ts';
import { findInterpreter, type Interpreter } from '../../runner/interpreter.ts';
import { removeLeftovers } from '../../store/leftovers.ts';
import { plainText } from '../../text.ts';
import { isGenerated } from '../../workspace/project-files.ts';
import { pytestRoots } from '../pytest-roots.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface Snippets {
  readonly sourceCode: string;
  readonly testCode: string;
}

/** A temporary project that holds a module and its tests. */
export interface SnippetProject {
  /** Absolute. */
  readonly root: string;
  /** The workspace's Python, set to start in `root`. */
  readonly interpreter: Interpreter;
  /** Relative to `root`. */
  readonly sourcePath: string;
  readonly testPath: string;
  /** The source as it was written: no BOM, and `\n` line ends. */
  readonly source: string;
}

const LONGEST_SNIPPET = 5_000_000;
const NAMING_SECONDS = 60;
const DEFAULT_MODULE = 'module';

/** Writes both texts to a temporary folder, the module under the name that the tests import, for as long as `use` takes. */
export async function withSnippets<T>(
  workspace: Workspace,
  { sourceCode, testCode }: Snippets,
  use: (project: SnippetProject) => Promise<T>,
): Promise<T> {
  workspace.requireTrust();
  const [source, tests] = [plain(sourceCode, 'source_code'), plain(testCode, 'test_code')];
  const roots = await pytestRoots(workspace);
  const own = await findInterpreter(
    roots.includes('.') ? '.' : roots[0]!,
    await workspace.settings(),
    workspace.root,
  );
  // A custom command may reach a container, which sees the workspace alone.
  const parent = own.custom ? workspace.store.path('tmp') : tmpdir();
  if (own.custom) workspace.store.write('tmp/.keep', '');
  removeLeftovers(parent, 'whotests-snippet-');
  const root = realpathSync.native(mkdtempSync(join(parent, `whotests-snippet-${process.pid}-`)));
  try {
    const interpreter = { ...own, root, directory: root };
    const { module, relative } = await moduleOf(interpreter, source, tests);
    const parts = [...(relative ? ['snippet'] : []), ...(module ?? DEFAULT_MODULE).split('.')];
    const write = (path: string, text: string): void => {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    };
    if (parts.length > 1) copyPackage(workspace, parts[0]!, root);
    for (let depth = 1; depth < parts.length; depth++) {
      const init = `${parts.slice(0, depth).join('/')}/__init__.py`;
      if (!existsSync(join(root, init))) write(init, '');
    }
    const stem = parts.join('/');
    const sourcePath = existsSync(join(root, stem, '__init__.py')) ? `${stem}/__init__.py` : `${stem}.py`;
    const testPath = `${relative ? 'snippet/' : ''}test_${parts.at(-1)}.py`;
    write(sourcePath, source);
    write(testPath, module ? tests : withImport(tests));
    // This file stops pytest from using the configuration of a parent folder.
    write('pytest.ini', `[pytest]\naddopts = -p no:cacheprovider\npythonpath = .\ntestpaths = ${testPath}\n`);
    return await use({ root, interpreter, sourcePath, testPath, source });
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

function plain(code: string, name: string): string {
  if (!code.trim())
    throw new WhoTestsError(
      'bad-arguments',
      `${name} is missing or empty.`,
      'Pass both source_code and test_code.',
    );
  if (code.length > LONGEST_SNIPPET) {
    throw new WhoTestsError(
      'too-large',
      `${name} is over 5 million characters.`,
      'Save it in the workspace, and run it there.',
    );
  }
  // The file is written as UTF-8, whatever the text was once stored as.
  return plainText(code).replace(/^((?:#.*\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+/, '$1utf-8');
}

/** For tests that use the source's names without importing them. Their lines keep their numbers. */
function withImport(tests: string): string {
  const line = `from ${DEFAULT_MODULE} import *`;
  if (tests.startsWith('\n')) return line + tests;
  return /^(import|from(?! __future__)) /.test(tests) ? `${line}; ${tests}` : `${tests}\n${line}\n`;
}

/** A module of the workspace's own package may import its neighbours, so it takes its place in a copy. */
function copyPackage({ files }: Workspace, name: string, root: string): void {
  const all = new Set(files.pythonFiles());
  const folder = [...all]
    .filter((path) => `/${path}`.endsWith(`/${name}/__init__.py`))
    .map((path) => posix.dirname(path))
    .find((path) => !all.has(posix.join(path, '../__init__.py')));
  if (!folder) return;
  const filter = (path: string): boolean => !isGenerated(basename(path)) && basename(path) !== 'conftest.py';
  // With links kept as links, writing the module could reach the user's own file.
  cpSync(files.absolute(folder), join(root, name), { recursive: true, dereference: true, filter });
}

async function moduleOf(interpreter: Interpreter, source: string, tests: string) {
  const { messages, lastLines } = await askOnce<{
    event: 'answer';
    module: string | null;
    relative: boolean;
  }>(interpreter, ['whotests_snippet'], {
    request: { source, tests },
    signal: AbortSignal.timeout(NAMING_SECONDS * 1000),
  });
  if (messages[0]) return messages[0];
  const cause = `${interpreter.command.join(' ')} did not run: ${lastLines(1)}`;
  throw new WhoTestsError('no-python', cause, 'See what `whotests doctor` says.');
}
