import { contextOf, type Role } from '../../attribution/recording.ts';
import { firstFew } from '../../printable.ts';
import { parseContext, type NodeContext } from './parse-context.ts';
import { DottedTests, presumedSplit } from './dotted-tests.ts';
import { Inheritance } from './inheritance.ts';
import type { ProjectView } from '../map-paths.ts';
import type { TimeSlicer } from '../../time-slicer.ts';
import { TestFiles } from './test-files.ts';

export interface ResolvedContexts {
  readonly tests: string[];
  /** For each context of the coverage file, the recording's contexts; none when it is outside every test. */
  readonly contexts: (readonly number[])[];
  /** Each is the rest of a sentence that starts with the coverage file's name. */
  readonly warnings: string[];
}

/** Turns a coverage file's contexts into node ids relative to the workspace. */
export async function resolveContexts(
  spelled: readonly string[],
  around: ProjectView,
  ran: ReadonlySet<string>,
  slicer: TimeSlicer,
): Promise<ResolvedContexts> {
  const parsed = spelled.map(parseContext);
  const named = parsed.flatMap((one) => (one && 'dotted' in one ? presumedSplit(one.dotted) : (one ?? [])));
  const files = new TestFiles(around, new Map(named.map(({ file, name }) => [file, name])), ran);
  const inheritance = new Inheritance(around.sources);
  const dotted = new DottedTests(around.sources, files, inheritance);
  const unclear = new Set<string>();

  const idOf = ({ file, name }: NodeContext): string => {
    const defines = (path: string): boolean => !!inheritance.locate(`${path}::${name}`);
    const paths = files.find(file, defines);
    if (paths.length > 1) unclear.add(file);
    return `${paths.length === 1 ? paths[0] : paths.length > 1 ? file : files.presume(file)}::${name}`;
  };
  const tests = new Map<string, number>();
  const number = (id: string, role: Role): number =>
    contextOf(tests.get(id) ?? tests.set(id, tests.size).size - 1, role);
  const contexts: number[][] = [];
  for (const one of parsed) {
    if (!one) contexts.push([]);
    else if ('file' in one) contexts.push([number(idOf(one), one.role)]);
    else contexts.push(dotted.idsOf(one.dotted).map((id) => number(id, 'run')));
    if (slicer.due) await slicer.pause();
  }

  const statics = new Set(spelled.flatMap((context, i) => (parsed[i] ? context.split('|', 1) : [])));
  const unknown = spelled.filter((context, i) => context && !parsed[i] && !statics.has(context));
  const warnings = [
    unknown.length > 0 &&
      `has contexts that name no test (${firstFew(unknown, 2)}): their lines count as run outside tests.`,
    unclear.size > 0 &&
      `does not say which folder's ${firstFew([...unclear], 2)} it means: those tests keep the ids that it gives.`,
    dotted.shared.size > 0 &&
      `has one name for several tests (${firstFew([...dotted.shared], 2)}): each gets the lines of all. --cov-context=test tells them apart.`,
  ];
  return { tests: [...tests.keys()], contexts, warnings: warnings.filter((warning) => warning !== false) };
}
