import type { ReportData, ReportFile, ReportFunction, ReportTest, State } from '../../src/report/data.ts';

export interface FunctionInFile {
  readonly file: ReportFile;
  readonly fn: ReportFunction;
}

export interface Folder {
  /** Without a slash at the end; '' for the root. */
  readonly path: string;
  readonly children: readonly (Folder | ReportFile)[];
  readonly files: readonly ReportFile[];
}

export const isFolder = (entry: Folder | ReportFile): entry is Folder => 'children' in entry;
export const filesOf = (entry: Folder | ReportFile): readonly ReportFile[] =>
  isFolder(entry) ? entry.files : [entry];
export const functionsOf = (files: readonly ReportFile[]): FunctionInFile[] =>
  files.flatMap((file) => file.functions.map((fn) => ({ file, fn })));
export const sum = <T>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((total, item) => total + of(item), 0);
export const isFailing = ({ outcome }: ReportTest): boolean => outcome === 'failed' || outcome === 'error';

export function countStates(functions: readonly FunctionInFile[]): Map<State, number> {
  const counts = new Map<State, number>();
  for (const { fn } of functions) counts.set(fn.state, (counts.get(fn.state) ?? 0) + 1);
  return counts;
}

export class Report {
  readonly functions: readonly FunctionInFile[];
  readonly #sizes: number[] = [];

  constructor(readonly data: ReportData) {
    this.functions = functionsOf(data.files);
  }

  static async load(): Promise<Report> {
    const text = atob(document.getElementById('data')!.textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
    return new Report((await new Response(stream).json()) as ReportData);
  }

  /** The files below `path`. A folder that holds only one other folder is merged with it. */
  folder(path: string, among = this.data.files): Folder {
    const prefix = path && `${path}/`;
    const files = among.filter((file) => file.path.startsWith(prefix));
    const children = [...Map.groupBy(files, (file) => file.path.slice(prefix.length).split('/')[0]!)].map(
      ([name, group]) => (group[0]!.path === prefix + name ? group[0]! : this.folder(prefix + name, group)),
    );
    const [only] = children;
    return children.length === 1 && only && isFolder(only) ? only : { path, children, files };
  }

  isTemplate(file: ReportFile): boolean {
    return this.data.templates.includes(file);
  }

  sizeOf(set: number): number {
    return (this.#sizes[set] ??= this.data.sets[set]!.reduce((total, n, i) => total + (i % 2) * n, 0));
  }

  testsOf(set: number): ReportTest[] {
    const runs = this.data.sets[set]!;
    const tests: ReportTest[] = [];
    for (let i = 0, index = 0; i < runs.length; i += 2) {
      index += runs[i]!;
      for (const end = index + runs[i + 1]!; index < end; index++) tests.push(this.data.tests[index]!);
    }
    return tests;
  }

  includes(set: number, test: number): boolean {
    let index = 0;
    return (this.data.sets[set] ?? []).findIndex((n) => (index += n) > test) % 2 === 1;
  }
}
