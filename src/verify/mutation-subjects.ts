import type { SourceElement } from '../attribution/source-elements.ts';
import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { pathsChangedSince, sourcesAt } from '../git/changes-since-commit.ts';
import type { Depth } from '../mutants/mutants.ts';
import { definitionsToVerify, FunctionToVerify, type VerdictInputs } from '../verdicts/subject.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Part `index`, from 1, of `count`. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

interface Narrowing {
  /** None is the whole project. */
  readonly elements?: readonly SourceElement[];
  /** A commit: only the functions that differ from it. */
  readonly base?: string;
  readonly shard?: Shard;
  /** Classes and variables that have no mutant at this depth are left out. */
  readonly depth?: Depth;
}

/** The functions that a request is about, and the files that had to be left out. */
export async function functionsToVerify(
  workspace: Workspace,
  verdictInputs: VerdictInputs,
  { elements = [], base, shard, depth = 'full' }: Narrowing,
): Promise<{ subjects: FunctionToVerify[]; problems: string[] }> {
  const { attribution } = verdictInputs;
  const counted = await workspace.attribution();
  const isSubject = (path: string): boolean => !attribution.isTestFile(path) && counted.isChosen(path);
  // Tests may run files that the listing leaves out, such as those in hidden folders.
  const known = [...new Set([...attribution.sources.list(), ...attribution.paths()])].sort();
  const inFolder = (folder: string): string[] =>
    known.filter((path) => path.startsWith(folder) && isSubject(path));
  const paths =
    elements.length > 0
      ? [...new Set(elements.flatMap(({ kind, path }) => (kind === 'folder' ? inFolder(path) : path)))]
      : inFolder('');
  const changed = base === undefined ? undefined : new Set(await pathsChangedSince(workspace.root, base));
  const wanted = paths.filter((path) => changed?.has(path) ?? true);
  const earlier = base === undefined ? undefined : await sourcesAt(workspace.root, base, wanted);
  const sources = await workspace.sources();
  const { unentered } = counted.provenance;
  const problems = unentered === undefined ? [] : [unentered];
  const subjects = wanted.flatMap((path) => {
    const source = sources.read(path);
    const [error] = source?.structure.syntaxErrors ?? [];
    if (error && elements.some((element) => element.path === path)) {
      throw new WhoTestsError(
        'syntax-error',
        `${path}:${error.line}: ${error.message}.`,
        'Correct it first.',
      );
    }
    if (error) problems.push(`${path} was left out: it has a syntax error on line ${error.line}.`);
    if (!source || error) return [];
    const before = earlier?.has(path) ? definitionsToVerify(sources.parse(path, earlier.get(path)!)) : [];
    const kept = new Set(before.map(({ name, fingerprint }) => name + fingerprint));
    return FunctionToVerify.allIn(verdictInputs, attribution.file(path) ?? attribution.on(source)).filter(
      ({ definitions }) => definitions.some(({ name, fingerprint }) => !kept.has(name + fingerprint)),
    );
  });
  const isMine = ({ path, name }: FunctionToVerify): boolean =>
    !shard || parseInt(hashOf(`${path}::${name}`).slice(0, 8), 16) % shard.count === shard.index - 1;
  const isAsked = (subject: FunctionToVerify): boolean =>
    elements.length === 0 || elements.some((element) => isIn(element, subject));
  const hasWork = (subject: FunctionToVerify): boolean =>
    subject.onlyDeclares ? subject.mutants(depth).length > 0 : !subject.isStub;
  const guarded = subjects.filter(isAsked).flatMap((subject) => [...subject.guardedBy, subject]);
  return {
    subjects: [...new Set(guarded)].filter((subject) => isMine(subject) && hasWork(subject)),
    problems,
  };
}

function isIn(element: SourceElement, { path, name, definitions }: FunctionToVerify): boolean {
  if (element.kind === 'folder') return path.startsWith(element.path);
  if (element.path !== path) return false;
  if (element.name !== undefined) return name === element.name || name.startsWith(`${element.name}::`);
  const [lines] = element.ranges;
  return (
    !lines || definitions.some(({ firstLine, lastLine }) => firstLine <= lines[1] && lines[0] <= lastLine)
  );
}
