import type { SourceElement } from '../attribution/source-elements.ts';
import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { Subject, type Grounds } from '../verify/subject.ts';
import type { Workspace } from './workspace.ts';

/** Part `index`, from 1, of `count`. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

interface Narrowing {
  readonly element?: SourceElement | undefined;
  readonly since?: string | undefined;
  readonly shard?: Shard | undefined;
}

/** The functions that a request is about, and the files that had to be left out. */
export async function subjectsOf(
  workspace: Workspace,
  grounds: Grounds,
  { element, since, shard }: Narrowing,
): Promise<{ subjects: Subject[]; problems: string[] }> {
  const { attribution } = grounds;
  const counted = await workspace.attribution();
  const isSubject = (path: string): boolean => !attribution.isTestFile(path) && counted.counts(path);
  const paths =
    element && element.kind !== 'folder'
      ? [element.path]
      : attribution.sources.list().filter((path) => path.startsWith(element?.path ?? '') && isSubject(path));
  const problems: string[] = [];
  const subjects = paths.flatMap((path) => {
    const source = attribution.sources.read(path);
    const [error] = source?.structure.syntaxErrors ?? [];
    if (error && element?.path === path) {
      throw new WhoTestsError(
        'syntax-error',
        `${path}:${error.line}: ${error.message}.`,
        'Correct it first.',
      );
    }
    if (error) problems.push(`${path} was left out: it has a syntax error on line ${error.line}.`);
    return source && !error ? Subject.allIn(grounds, attribution.file(path) ?? attribution.on(source)) : [];
  });
  const isMine = ({ path, name }: Subject): boolean =>
    !shard || parseInt(hashOf(`${path}::${name}`).slice(0, 8), 16) % shard.count === shard.index - 1;
  return { subjects: subjects.filter((subject) => isIn(element, subject) && isMine(subject)), problems };
}

function isIn(element: SourceElement | undefined, { name, definitions }: Subject): boolean {
  if (element?.name !== undefined) return name === element.name || name.startsWith(`${element.name}::`);
  const [lines] = element?.ranges ?? [];
  return (
    !lines || definitions.some(({ firstLine, lastLine }) => firstLine <= lines[1] && lines[0] <= lastLine)
  );
}
