import type { Store } from '../store/store.ts';
import type { Depth } from '../mutants/mutants.ts';
import type { Assertion, Kill, Status, Verdict, WhyNoAssertion } from './verdict.ts';

interface Stored {
  readonly path: string;
  /** The function's name within the file. */
  readonly name: string;
  /** Milliseconds since the epoch. */
  readonly time: number;
}

/** What became of one mutant. It holds for as long as `basis` comes out the same. */
export interface Result extends Stored {
  /** The mutant's id; when only some tests were asked, `@` and a hash of theirs follow it. */
  readonly mutant: string;
  readonly basis: string;
  readonly status: Exclude<Status, 'pending'>;
  readonly killer?: string;
  readonly reason?: string;
  /** It rests on every test of the suite, not only on those that run its line. */
  readonly wide?: true;
  /** From version 1, where what an earlier mutant left behind may have decided it. It is only shown, as stale. */
  readonly unsandboxed?: true;
  /** The machine may have caused it. It is not written, and the next verification tries the mutant again. */
  readonly isTemporary?: true;
  /** For a survivor, the best tests to strengthen, and how many ran it. */
  readonly tests?: readonly string[];
  readonly testCount?: number;
  /** For a survivor. Its line holds for as long as its file has that hash. */
  readonly assertion?: (Assertion & { readonly hash: string }) | WhyNoAssertion;
  /** When only some tests were asked: every one that noticed it. */
  readonly catches?: Readonly<Record<string, Kill>>;
}

/** A function's last verdict, to show as stale once its results no longer hold. */
export interface Summary extends Stored {
  readonly verdict: Verdict;
  readonly depth: Depth;
  /** A hash of the function's syntax at that time. */
  readonly fingerprint: string;
}

type Entry = Result | Summary;

// A file is named `TIME-RANDOM.v2.json`, and holds `{"version": 2, "entries": [...]}`. Entries name no
// absolute path, so files can be copied between checkouts. A result's `basis` is a hash of
// the function's syntax and of what the deciding tests run, import and read, and of the installed packages. A
// kill rests on its killer alone, and a survivor on every test that ran it.
const FOLDER = 'verdicts';
const VERSION = 2;
const SUFFIX = `.v${VERSION}.json`;
const READABLE = /\.v[12]\.json$/;
/** Results kept for one mutant, so that undoing an edit or switching branches finds them again. */
const VERSIONS_KEPT = 3;
const MOST_FILES = 50;
const MOST_ENTRIES = 300_000;

const slotOf = (entry: Entry): string => `${entry.name} ${'mutant' in entry ? entry.mutant : ''}`;
const basisOf = (entry: Entry): string => ('basis' in entry ? entry.basis : '');

/** `.whotests/verdicts/`: immutable files whose union is the state, so that merging is copying. */
export class VerdictStore {
  /** By path, then by slot; the newest first. */
  private readonly entries = new Map<string, Map<string, Entry[]>>();
  private readonly files = new Set<string>();
  private unwritten: Entry[] = [];

  constructor(private readonly store: Store) {}

  /** Takes in what other processes have written, or removed. */
  refresh(): this {
    const names = this.store.list(FOLDER).filter((name) => READABLE.test(name));
    const present = new Set(names);
    if ([...this.files].some((name) => !present.has(name))) {
      this.files.clear();
      this.entries.clear();
      for (const entry of this.unwritten) this.hold(entry);
    }
    for (const name of names.filter((each) => !this.files.has(each))) {
      this.files.add(name);
      for (const entry of entriesIn(this.store.read(`${FOLDER}/${name}`))) this.hold(entry);
    }
    return this;
  }

  has(path: string): boolean {
    return this.entries.has(path);
  }

  results(path: string, name: string, mutant: string): readonly Result[] {
    return (this.entries.get(path)?.get(`${name} ${mutant}`) ?? []) as Result[];
  }

  summary(path: string, name: string): Summary | undefined {
    return this.entries.get(path)?.get(`${name} `)?.[0] as Summary | undefined;
  }

  add(entry: Entry): void {
    this.hold(entry);
    if (!('isTemporary' in entry)) this.unwritten.push(entry);
  }

  /** Writes what was added. False when there was nothing. */
  flush(): boolean {
    if (this.unwritten.length === 0) return false;
    this.write(this.unwritten);
    this.unwritten = [];
    return true;
  }

  /** Folds many files into one, without what belongs to files that are gone. */
  compact(exists: (path: string) => boolean): void {
    const old = [...this.refresh().files];
    if (old.length <= MOST_FILES) return;
    const kept = [...this.entries].flatMap(([path, slots]) =>
      exists(path) ? [...slots.values()].flat().filter((entry) => !('isTemporary' in entry)) : [],
    );
    this.write(kept.sort((a, b) => b.time - a.time).slice(0, MOST_ENTRIES));
    for (const name of old) this.store.remove(`${FOLDER}/${name}`);
  }

  private write(entries: readonly Entry[]): void {
    this.files.add(this.store.append(FOLDER, JSON.stringify({ version: VERSION, entries }), SUFFIX));
  }

  private hold(entry: Entry): void {
    let slots = this.entries.get(entry.path);
    if (!slots) this.entries.set(entry.path, (slots = new Map<string, Entry[]>()));
    const all = [entry, ...(slots.get(slotOf(entry)) ?? [])].sort(
      (a, b) => Number('unsandboxed' in a) - Number('unsandboxed' in b) || b.time - a.time,
    );
    const distinct = all.filter(
      (each, index) => all.findIndex((other) => basisOf(other) === basisOf(each)) === index,
    );
    slots.set(slotOf(entry), distinct.slice(0, VERSIONS_KEPT));
  }
}

/** A damaged file reads as empty, so its mutants are tried again. */
function entriesIn(bytes: Buffer | undefined): Entry[] {
  try {
    const file = JSON.parse(String(bytes)) as { version: number; entries: Record<string, unknown>[] };
    const entries = file.entries.filter(isEntry) as unknown as Entry[];
    return entries.map((entry) =>
      file.version === 1 && 'mutant' in entry ? { ...entry, unsandboxed: true } : entry,
    );
  } catch {
    return [];
  }
}

function isEntry(entry: Record<string, unknown>): boolean {
  const texts = [
    'path',
    'name',
    ...('mutant' in entry ? ['mutant', 'basis', 'status'] : ['verdict', 'depth']),
  ];
  return typeof entry.time === 'number' && texts.every((key) => typeof entry[key] === 'string');
}
