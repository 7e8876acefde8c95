import { splitTestId } from '../attribution/test-ids.ts';
import { hashOf } from '../hash.ts';
import { decode, encode } from '../history/history.ts';
import { followLines } from '../python/follow-lines.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { projectVariable } from '../runner/child-environment.ts';
import { environmentFingerprint } from '../runner/environment.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import type { CollectedTest, Problem } from '../runner/types.ts';
import { pytestRoots, type CombinedRun } from './pytest-roots.ts';
import { codeHash } from '../workspace/results.ts';
import type { Snapshot } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';

const FOLDER = 'cache/tests';

/** What pytest collected, with all that this depended on. */
export interface Collection {
  readonly tests: readonly CollectedTest[];
  readonly problems: readonly Problem[];
  readonly filtered: CombinedRun['filtered'];
  /** Whether the tests come with their markers and keywords. */
  readonly named: boolean;
  /** A hash of the configuration, the settings and the installed packages. */
  readonly setting: string;
  /** Each Python file's hash, and the lines of it that ran outside every test. */
  readonly files: Readonly<Record<string, readonly [hash: string, ran: readonly number[]]>>;
  /** The hashes of the data files that were read. */
  readonly inputs: Readonly<Record<string, string>>;
}

export const collections = (workspace: Workspace): Collections => new Collections(workspace);

/** The cache of listings. */
class Collections {
  constructor(private readonly workspace: Workspace) {}

  read(name: string): Collection | undefined {
    return decode<Collection>(this.workspace.store.read(`${FOLDER}/${name}`));
  }

  write(name: string, collection: Collection): void {
    const { store } = this.workspace;
    store.writeCache(`${FOLDER}/${name}`, encode(collection));
    store.sweep(FOLDER, (other) => other === 'suite');
  }

  async describe(run: CombinedRun, snapshot: Snapshot, roots: readonly string[]): Promise<Collection> {
    const { collected: tests, problems, filtered, recording } = run;
    const ran = (path: string) => [...(recording.files.get(path)?.outside.lines ?? [])];
    const inputs = [...recording.inputs].filter(([, { outside }]) => outside);
    return {
      tests,
      problems: problems.filter(({ code }) =>
        /^(collection-error|broken-conftest|no-|usage|pytest-)/.test(code),
      ),
      filtered,
      named: tests.every(({ keywords }) => keywords),
      setting: await this.#setting(roots).catch(() => ''),
      files: Object.fromEntries([...snapshot.hashes].map(([path, hash]) => [path, [hash, ran(path)]])),
      inputs: Object.fromEntries(inputs.map(([path]) => [path, this.workspace.files.hash(path)])),
    };
  }

  async isCurrent({ tests, problems, setting, files, inputs }: Collection): Promise<boolean> {
    const { workspace } = this;
    const paths = workspace.files.pythonFiles();
    if (paths.join() !== Object.keys(files).sort().join()) return false;
    if (Object.entries(inputs).some(([path, hash]) => workspace.files.hash(path) !== hash)) return false;
    if (setting !== (await this.#setting(await pytestRoots(workspace, paths)).catch(() => undefined)))
      return false;
    const changed = paths.filter((path) => workspace.files.hash(path) !== files[path]![0]);
    if (changed.length === 0) return true;
    const holders = new Set(tests.flatMap(({ id, location }) => [splitTestId(id).path, location.path]));
    if (problems.length > 0 || changed.length > 20 || changed.some((path) => holders.has(path))) return false;
    const sources = await workspace.sources();
    return changed.every((path) => {
      const [hash, ran] = files[path]!;
      const [before, after] = [sources.version(path, hash), sources.read(path)];
      return before && after && leavesCollectionAlone(before, after, ran);
    });
  }

  async #setting(roots: readonly string[]): Promise<string> {
    const settings = await this.workspace.settings();
    const interpreters = await Promise.all(
      roots.map((root) => findInterpreter(root, settings, this.workspace.root)),
    );
    const options = [settings.pytestArgs, ...['PYTEST_ADDOPTS', 'PYTEST_PLUGINS'].map(projectVariable)];
    const configuration = codeHash(this.workspace, roots, []);
    return hashOf(JSON.stringify([roots, configuration, options, interpreters.map(environmentFingerprint)]));
  }
}

/** Whether an edit stays within the bodies of functions that nothing called while tests were collected. */
function leavesCollectionAlone(before: SourceFile, after: SourceFile, ran: readonly number[]): boolean {
  const outline = ({ text, structure }: SourceFile): string => {
    const inBody = new Uint8Array(text.length);
    for (const { kind, line, bodyLine, lastLine } of structure.definitions) {
      if (kind !== 'class' && bodyLine > line) inBody.fill(1, bodyLine - 1, lastLine);
    }
    // An example in a docstring may be a doctest.
    return text
      .split('\n')
      .filter((line, index) => !inBody[index] || line.includes('>>>'))
      .join('\n');
  };
  if (after.structure.syntaxErrors.length > 0 || outline(before) !== outline(after)) return false;
  const { edited } = followLines(before, after);
  return before.structure.definitions.every(({ kind, name, bodyLine, lastLine }) => {
    return kind === 'class' || !edited.has(name) || !ran.some((line) => line >= bodyLine && line <= lastLine);
  });
}
