import { diffArrays } from 'diff';
import { counted } from '../../grouped.ts';
import type { Definition, SourceFile } from '../../python/structure-types.ts';

/** Some lines that were replaced. */
export interface Hunk {
  readonly path: string;
  /** The function or method that it is in, as `Cart::total`. Empty outside one. */
  readonly name: string;
  /** In today's text. */
  readonly line: number;
  readonly then: readonly string[];
  readonly now: readonly string[];
}

/** A changed function's hunks, or one hunk outside the functions that both versions have. */
export type Edit = readonly Hunk[];

type Piece = string | Hunk;

/** A line that stands for a whole function. No source holds this character. */
const MARK = '\0';
const MOST_EDITED_LINES = 3000;

/** The edits between two versions of a file, any of which can be undone without the others. */
export class FileEdits {
  readonly edits: Edit[] = [];
  readonly #outline: readonly Piece[];
  readonly #functions = new Map<string, readonly Piece[]>();

  constructor(
    then: SourceFile,
    private readonly now: SourceFile,
  ) {
    const [old, today] = [functionsOf(then), functionsOf(now)];
    const [oldLines, lines] = [then.text.split('\n'), now.text.split('\n')];
    const shared = new Set([...today.keys()].filter((key) => old.has(key)));
    for (const key of shared) {
      const [before, after] = [old.get(key)!, today.get(key)!];
      const linesOf = (all: string[], { firstLine, lastLine }: Definition) =>
        all.slice(firstLine - 1, lastLine);
      const own = linesOf(lines, after);
      const isEdited = before.fingerprint !== after.fingerprint;
      const pieces = isEdited
        ? this.#pieces(linesOf(oldLines, before), own, after.name, (at) => after.firstLine + at)
        : own;
      this.#functions.set(key, pieces);
      if (isEdited) this.edits.push(pieces.filter((piece) => typeof piece !== 'string'));
    }
    const outline = outlineOf(lines, today, shared);
    const texts = (rows: typeof outline) => rows.map(({ text }) => text);
    this.#outline = this.#pieces(
      texts(outlineOf(oldLines, old, shared)),
      texts(outline),
      '',
      (at) => outline[at]?.line ?? lines.length,
    );
    this.edits.push(...this.#outline.flatMap((piece) => (typeof piece === 'string' ? [] : [[piece]])));
  }

  /** Today's text, with these hunks as they were. */
  undoing(hunks: ReadonlySet<Hunk>): string {
    const linesOf = (pieces: readonly Piece[]): readonly string[] =>
      pieces.flatMap((piece) =>
        typeof piece === 'string' ? piece : hunks.has(piece) ? piece.then : piece.now,
      );
    return linesOf(this.#outline)
      .flatMap((line) => (line.startsWith(MARK) ? linesOf(this.#functions.get(line.slice(1))!) : line))
      .join('\n');
  }

  #pieces(then: string[], now: string[], name: string, lineAt: (index: number) => number): Piece[] {
    const { path } = this.now;
    const changes = diffArrays(then, now, { maxEditLength: MOST_EDITED_LINES });
    if (!changes) return [{ path, name, line: lineAt(0), then, now }];
    const pieces: Piece[] = [];
    let [at, gone, come] = [0, [] as string[], [] as string[]];
    const close = (): void => {
      // Lines that were rewritten one for one may be edits of their own.
      const pairs =
        gone.length === come.length ? gone.map((line, i) => [[line], [come[i]!]]) : [[gone, come]];
      for (const [before = [], after = []] of pairs) {
        const blanks = Math.max(0, after.findIndex(isCode));
        if ([...before, ...after].some(isCode))
          pieces.push({ path, name, line: lineAt(at + blanks), then: before, now: after });
        else pieces.push(...after);
        at += after.length;
      }
      [gone, come] = [[], []];
    };
    for (const { added, removed, value } of changes) {
      if (removed) gone = [...gone, ...value];
      else if (added) come = [...come, ...value];
      else {
        close();
        for (const line of value) pieces.push(line);
        at += value.length;
      }
    }
    close();
    return pieces;
  }
}

const isCode = (line: string): boolean => !/^\s*(#|$)/.test(line);

/** A hunk's lines as a reader knows them: without comments, and with a moved function as its name. */
export function codeOf(lines: readonly string[]): string[] {
  return lines
    .filter(isCode)
    .map((line) => (line.startsWith(MARK) ? `def ${line.slice(1).split(' ')[0]}` : line.trim()));
}

/** The functions that lie in no other function. Overloads and a property's accessors are told apart by number. */
function functionsOf({ structure }: SourceFile): Map<string, Definition> {
  let end = 0;
  const outermost = structure.definitions.filter(
    (each) => each.kind !== 'class' && each.firstLine > end && (end = each.lastLine),
  );
  const totals = counted(outermost.map(({ name }) => name));
  const seen = new Map<string, number>();
  return new Map(
    outermost.map((each) => {
      seen.set(each.name, (seen.get(each.name) ?? 0) + 1);
      return [`${each.name} ${seen.get(each.name)}/${totals.get(each.name)}`, each];
    }),
  );
}

function outlineOf(
  lines: readonly string[],
  functions: Map<string, Definition>,
  shared: ReadonlySet<string>,
) {
  const starts = new Map([...shared].map((key) => [functions.get(key)!.firstLine, key]));
  const rows: { text: string; line: number }[] = [];
  for (let line = 1; line <= lines.length; line++) {
    const key = starts.get(line);
    rows.push({ text: key ? MARK + key : lines[line - 1]!, line });
    if (key) line = functions.get(key)!.lastLine;
  }
  return rows;
}
