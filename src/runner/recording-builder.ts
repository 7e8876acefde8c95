import {
  contextOf,
  NO_LINES,
  testOf,
  type Footprint,
  type RecordedFile,
  type RecordedInput,
  type Recording,
  type Trace,
} from '../attribution/recording.ts';
import type { InputRead, Sharing, StateRoute } from '../attribution/sharing.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { grouped } from '../grouped.ts';
import { applicationOf } from './application-builder.ts';
import type { Work } from './protocol.ts';

const OUTSIDE = -1;
const LAST_PHASE = 2;

/** Something that code left behind, and who did. */
interface Mark {
  readonly contexts: number[];
  outside: boolean;
}

/** Each process numbers its marks and its shared work for itself. */
interface Numbering {
  readonly marks: Mark[];
  readonly shared: Map<number, { marks: Set<Mark>; users: number[] }>;
}

type Built = Pick<Recording, 'tests' | 'files' | 'inputs' | 'sharing' | 'opaque' | 'application'>;

/** Builds a recording as the plugin's messages arrive, so that little is left to do when the run ends. */
export class RecordingBuilder {
  private readonly tests = new Map<string, number>();
  private readonly traces = new Map<string, Map<string, Mark & Trace>>();
  private readonly notes = {
    input: new Map<string, Mark>(),
    opaque: new Map<string, Mark>(),
    sharing: new Map<string, Mark>(),
    application: new Map<string, Mark>(),
    resource: new Map<string, Mark>(),
  };
  private readonly processes = new Map<string, Numbering>();
  private built: Built | undefined;

  constructor(private readonly branches: boolean) {}

  add(process: string, work: Work, testId?: string): void {
    this.built = undefined;
    const { marks, shared } = entry(this.processes, process, (): Numbering => ({
      marks: [],
      shared: new Map(),
    }));
    const sharedWork = (owner: number) => entry(shared, owner, () => ({ marks: new Set<Mark>(), users: [] }));
    for (const mark of work.marks) {
      if (mark[0] === 'trace') marks.push(this.trace(mark[1], mark[2]));
      else marks.push(entry(this.notes[mark[0]], mark[1], () => ({ contexts: [], outside: false })));
    }
    const test = testId === undefined ? undefined : entry(this.tests, testId, () => this.tests.size);
    for (const [owner, numbers] of work.credits) {
      for (const number of numbers) {
        const mark = marks[number]!;
        if (owner === OUTSIDE) mark.outside = true;
        else if (owner > LAST_PHASE) sharedWork(owner).marks.add(mark);
        else if (test !== undefined) mark.contexts.push(contextOf(test, 'setup') + owner);
      }
    }
    if (test !== undefined) for (const owner of work.uses ?? []) sharedWork(owner).users.push(test);
  }

  private trace(path: string, base64: string): Mark {
    const bytes = Buffer.from(base64, 'base64');
    const numbers = new Int32Array(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.length));
    const trace = this.branches ? traceOfArcs(numbers) : { lines: distinct(new Uint32Array(numbers.buffer)) };
    const { buffer, byteOffset, byteLength } = trace.arcs ?? trace.lines;
    const key = Buffer.from(buffer, byteOffset, byteLength).toString('latin1');
    const known = entry(this.traces, path, () => new Map<string, Mark & Trace>());
    return entry(known, key, () => ({ ...trace, contexts: [], outside: false }));
  }

  /** Does the work of `finish` ahead, for when no more is likely to be added. */
  prepare(): void {
    this.built ??= this.build();
  }

  finish(rest: Pick<Recording, 'time' | 'environments' | 'complete'>): Recording {
    return { ...rest, ...(this.built ?? this.build()), outdated: new Map(), branches: this.branches };
  }

  /** By file of tests. Call it after `finish`. */
  resources(): Map<string, string[]> {
    const files = [...this.tests.keys()].map((id) => splitTestId(id).path);
    const filesOf = (resource: string) =>
      new Set(this.notes.resource.get(resource)!.contexts.map((context) => files[testOf(context)]!));
    return grouped([...this.notes.resource.keys()], (resource) => [...filesOf(resource)]);
  }

  private build(): Built {
    for (const { shared } of this.processes.values()) {
      for (const { marks, users } of shared.values()) {
        for (const mark of marks) for (const test of users) mark.contexts.push(contextOf(test, 'indirect'));
      }
    }
    const tests = [...this.tests.keys()];
    const testsOf = (mark: Mark): Uint32Array => distinct(Uint32Array.from(mark.contexts, (c) => c >>> 2));
    const files = new Map<string, RecordedFile>();
    for (const [path, known] of this.traces) {
      const marks = [...known.values()];
      const footprints = marks.flatMap(({ lines, arcs, contexts }): Footprint[] =>
        contexts.length > 0 && lines.length > 0
          ? [{ lines, ...(arcs && { arcs }), contexts: distinct(new Uint32Array(contexts)) }]
          : [],
      );
      files.set(path, { outside: this.union(marks.filter((mark) => mark.outside)), footprints });
    }
    const inputs = new Map<string, RecordedInput>();
    for (const [path, mark] of this.notes.input) {
      if (mark.outside || mark.contexts.length > 0)
        inputs.set(path, { outside: mark.outside, tests: testsOf(mark) });
    }
    const opaque = new Map<string, string>();
    for (const [cause, mark] of this.notes.opaque)
      for (const test of testsOf(mark)) opaque.set(tests[test]!, cause);
    const sharing = sharingOf(this.notes.sharing, (mark) => [...testsOf(mark)].map((test) => tests[test]!));
    return { tests, files, inputs, sharing, opaque, application: applicationOf(this.notes.application) };
  }

  private union(traces: readonly Trace[]): Trace {
    if (this.branches) return traceOfArcs(new Int32Array(traces.flatMap((trace) => [...trace.arcs!])));
    if (traces.length <= 1) return { lines: traces[0]?.lines ?? NO_LINES };
    return { lines: distinct(new Uint32Array(traces.flatMap((trace) => [...trace.lines]))) };
  }
}

/** The notes of the plugin's sharing.py and isolation.py. */
type SharingNote = ['state', StateRoute] | ['read', ...InputRead] | ['alone', outcome: string];

function sharingOf(marks: ReadonlyMap<string, Mark>, idsOf: (mark: Mark) => string[]): Sharing {
  const notes = [...marks].map(([text, mark]) => ({ note: JSON.parse(text) as SharingNote, mark }));
  return {
    state: notes.flatMap(({ note }) => (note[0] === 'state' ? [note[1]] : [])),
    reads: notes.flatMap(({ note }) =>
      note[0] === 'read' ? [[note[1], note[2], note[3], note[4]] as const] : [],
    ),
    isolation: notes.flatMap(({ note, mark }) =>
      note[0] === 'alone' ? idsOf(mark).map((id) => [id, note[1]] as const) : [],
    ),
    formerLines: [],
  };
}

function entry<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** Sorts in place, and drops repeats. */
function distinct<T extends Uint32Array | Float64Array>(numbers: T): T {
  numbers.sort();
  let kept = 0;
  for (let i = 0; i < numbers.length; i++) {
    if (i === 0 || numbers[i] !== numbers[kept - 1]) numbers[kept++] = numbers[i]!;
  }
  return kept === numbers.length ? numbers : (numbers.slice(0, kept) as T);
}

/** Half the range of a line number, when an arc is held as one sortable number. */
const HALF = 2 ** 25;

function traceOfArcs(pairs: Int32Array): Trace {
  const packed = new Float64Array(pairs.length / 2);
  for (let i = 0; i < packed.length; i++)
    packed[i] = (pairs[2 * i]! + HALF) * 2 * HALF + pairs[2 * i + 1]! + HALF;
  const sorted = distinct(packed);
  const arcs = new Int32Array(sorted.length * 2);
  const lines: number[] = [];
  for (let i = 0; i < sorted.length; i++) {
    const to = (sorted[i]! % (2 * HALF)) - HALF;
    arcs[2 * i] = Math.floor(sorted[i]! / (2 * HALF)) - HALF;
    arcs[2 * i + 1] = to;
    if (to > 0) lines.push(to);
  }
  return { lines: distinct(new Uint32Array(lines)), arcs };
}
