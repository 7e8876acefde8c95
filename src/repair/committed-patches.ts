import { diffArrays, diffChars } from 'diff';
import { WhoTestsError } from '../errors.ts';
import { git } from '../git/git.ts';
import { sourcesAt } from '../git/changes-since-commit.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { linesOf } from '../text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { applied, type Edit, type Patch } from './edits.ts';

/** A file as it is saved, and its text in the last commit. */
export interface Changed {
  readonly source: SourceFile;
  readonly committed: string;
}

/**
 * The edits that undo one run of changed lines: one for each rewritten line, and each run of added or deleted
 * ones.
 */
type Hunk = readonly Edit[];

const BUG = 'changed since the last commit';
const MOST_PATCHES = 60;
/** Lines of a longer hunk are not matched one by one. */
const LONGEST_MATCHED = 30;
const MOST_DIFFERENCES = 2000;
/** To mend a syntax error, no more new lines than this are given up. */
const MOST_LINES_LOST = 3;
const DEFINITION = /^\s*(async\s+)?(def|class)\s/;

/**
 * Patches that restore committed text: single edits, then whole hunks, files and all of it. `scoreOf` orders
 * each kind.
 */
export function committedPatches(changed: readonly Changed[], scoreOf: (edit: Edit) => number): Patch[] {
  const files = changed.map(hunksOf);
  const hunks = files.flat();
  const best = (patch: Patch): number => Math.max(...patch.map(scoreOf));
  const ranked = (patches: readonly Patch[]): Patch[] =>
    patches.toSorted((a, b) => best(b) - best(a)).slice(0, MOST_PATCHES);
  const singles = hunks.flat().flatMap((edit) => [...eachAddedLine(edit), edit]);
  return [
    ...ranked(singles.filter(changesCode).map((edit) => [edit])),
    ...ranked(hunks.filter((hunk) => hunk.length > 1 && hunk.some(changesCode))),
    ...ranked(files.filter((own) => own.length > 1).map((own) => own.flat())),
    ...(files.filter((own) => own.length > 0).length > 1 ? [hunks.flat()] : []),
  ];
}

/**
 * The fewest committed lines with which the files parse. Python's own error is at `path` and `line`;
 * `parses` is our parser, which misses a few errors, so the edits beside that line follow.
 */
export function syntaxPatches(
  changed: readonly Changed[],
  { path, line }: { readonly path: string; readonly line: number },
  parses: (path: string, text: string) => boolean,
): Patch[] {
  const distance = (edit: Edit): number => Math.abs(edit.line - line);
  const smallEdits = (file: Changed): Edit[] =>
    hunksOf(file)
      .flat()
      .filter((edit) => linesOf(oldText(edit)).length - linesOf(edit.text).length <= MOST_LINES_LOST)
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, MOST_PATCHES);
  const mends = (edits: Patch): boolean =>
    edits.length > 0 && [...applied(edits)].every(([source, text]) => parses(source.path, text));
  const fewest = (file: Changed): Patch => {
    const all = smallEdits(file);
    const single = all.find((edit) => mends([edit]));
    if (single || !mends(all)) return single ? [single] : [];
    const without = (kept: Edit[], edit: Edit): Edit[] => kept.filter((other) => other !== edit);
    return all.reduceRight((kept, edit) => (mends(without(kept, edit)) ? without(kept, edit) : kept), all);
  };
  const own = changed.find(({ source }) => source.path === path);
  if (!own) return [];
  const isBroken = ({ source }: Changed): boolean => !parses(source.path, source.text);
  const others = changed.filter((file) => file !== own && isBroken(file)).flatMap(fewest);
  const patches = isBroken(own)
    ? [fewest(own)]
    : smallEdits(own).flatMap((e) => (distance(e) < 3 ? [[e]] : []));
  return patches
    .filter((patch) => patch.length > 0)
    .flatMap((patch) => (others.length > 0 ? [patch, [...patch, ...others]] : [patch]));
}

const oldText = ({ source, start, end }: Edit): string => source.text.slice(start, end);
const changesCode = (edit: Edit): boolean => /^\s*[^\s#]/m.test(`${edit.text}\n${oldText(edit)}`);

function hunksOf({ source, committed }: Changed): Hunk[] {
  const today = linesOf(source.text);
  const starts = [0];
  for (const line of today) starts.push(starts.at(-1)! + line.length);
  const parts = diffArrays(today, linesOf(committed), { maxEditLength: MOST_DIFFERENCES }) ?? [];
  const hunks: Hunk[] = [];
  let [row, first] = [0, 0];
  let wanted: string[] = [];
  for (const { added, removed, value } of [...parts, { added: false, removed: false, value: [] }]) {
    if (added) wanted = [...wanted, ...value];
    else if (removed) row += value.length;
    else {
      const pieces = piecesOf(today.slice(first, row), wanted);
      const edits = pieces.map(({ at, count, text }): Edit => {
        const from = first + at;
        // Indented lines that were deleted belong to the code above them.
        const line = count === 0 && from > 0 && /^\n*[ \t]/.test(text) ? from : from + 1;
        return { source, start: starts[from]!, end: starts[from + count]!, text, line, bug: BUG };
      });
      hunks.push(edits.filter((edit) => !removesDefinition(edit)));
      first = row += value.length;
      wanted = [];
    }
  }
  return hunks.filter((hunk) => hunk.length > 0);
}

/** Never remove a new function or class: git has no copy of it, and untested code would go unnoticed. */
function removesDefinition(edit: Edit): boolean {
  const count = (text: string): number => linesOf(text).filter((line) => DEFINITION.test(line)).length;
  return count(oldText(edit)) > count(edit.text);
}

/** `count` of today's lines from `at`, and the committed text for them. */
interface Piece {
  readonly at: number;
  readonly count: number;
  readonly text: string;
}

/** Splits a hunk at its most alike pair of lines, and so on for each side. */
function piecesOf(today: readonly string[], committed: readonly string[], at = 0): Piece[] {
  if (today.length + committed.length === 0) return [];
  let best = { likeness: 0.5, i: -1, j: -1 };
  if (today.length <= LONGEST_MATCHED && committed.length <= LONGEST_MATCHED) {
    for (const [i, line] of today.entries()) {
      for (const [j, other] of committed.entries()) {
        const likeness = likenessOf(line.trim().slice(0, 160), other.trim().slice(0, 160));
        if (likeness > best.likeness) best = { likeness, i, j };
      }
    }
  }
  const { i, j } = best;
  if (i < 0) return [{ at, count: today.length, text: committed.join('') }];
  return [
    ...piecesOf(today.slice(0, i), committed.slice(0, j), at),
    { at: at + i, count: 1, text: committed[j]! },
    ...piecesOf(today.slice(i + 1), committed.slice(j + 1), at + i + 1),
  ];
}

function likenessOf(a: string, b: string): number {
  const length = a.length + b.length;
  const parts = diffChars(a, b, { maxEditLength: length >> 1 }) ?? [];
  const shared = parts.reduce((sum, { added, removed, count }) => sum + (added || removed ? 0 : count), 0);
  return length && (2 * shared) / length;
}

/** For several added lines, an edit that deletes each alone. */
function eachAddedLine(edit: Edit): Edit[] {
  const lines = linesOf(oldText(edit));
  if (edit.text !== '' || lines.length < 2) return [];
  let end = edit.start;
  return lines.map((line, index) => ({
    ...edit,
    start: end,
    end: (end += line.length),
    line: edit.line + index,
  }));
}

/** The Python files that differ from the last commit. Without git or a commit there are none. */
export async function changedSinceCommit(workspace: Workspace): Promise<Changed[]> {
  const sources = await workspace.sources();
  try {
    const listing = ['diff-index', '--name-only', '--relative', '-z', 'HEAD', '--', '*.py'];
    const paths = (await git(workspace.root, listing)).toString().split('\0').filter(Boolean);
    return [...(await sourcesAt(workspace.root, 'HEAD', paths))].flatMap(([path, committed]) => {
      const source = sources.read(path);
      return source && source.text !== committed ? [{ source, committed }] : [];
    });
  } catch (error) {
    if (error instanceof WhoTestsError) return [];
    throw error;
  }
}
