import { counted, getOrMake } from '../grouped.ts';
import type { SourceTree } from '../python/structure-types.ts';
import { headOf, tailsOf, type FileIndex } from './file-index.ts';
import { fits } from './fits-source.ts';
import type { MeasuredFile } from './measured.ts';
import { nameOf } from '../paths.ts';

/** A guess that the folder `from`, where the tests ran, is the workspace's folder `to`. */
interface Move {
  readonly from: string;
  readonly to: string;
  readonly matches: Map<MeasuredFile, string>;
}

/** Every project has these, so they are no evidence of which project it is. */
const COMMON_NAMES = new Set(['__init__.py', '__main__.py', 'conftest.py', 'setup.py']);
/** A path suffix that more files than this share is no evidence either. */
const MOST_NAMESAKES = 200;

/**
 * Finds the workspace's files for paths from another machine. No file is matched by its name alone: a whole
 * folder is, when most of its files are in one folder here. `home` settles a tie; other ties match nothing.
 */
export function matchMovedFolders(
  paths: ReadonlyMap<MeasuredFile, string>,
  home: string,
  index: FileIndex,
  sources: SourceTree,
): Map<MeasuredFile, string> {
  const moves = possibleMoves(paths, index);
  const open = new Map(paths);
  const found = new Map<MeasuredFile, string>();
  const telling = (file: MeasuredFile): boolean => !COMMON_NAMES.has(nameOf(paths.get(file)!));
  const sizes = counted(
    [...paths].flatMap(([file, path]) =>
      telling(file) ? tailsOf(path).map((tail) => headKey(path, tail)) : [],
    ),
  );
  const ranked = moves
    .map((move) => ({ move, named: [...move.matches].filter(([file]) => telling(file)) }))
    .filter(({ move, named }) => named.length * 2 > (sizes.get(move.from) ?? Infinity))
    .map(({ move, named }) => ({
      ...move,
      // Files that never ran fit any text, and some may have been edited since.
      fitting: named.filter(([file, path]) => fits(file, sources.read(path))).length,
      named: named.length,
    }))
    .filter(({ fitting, named }) => fitting * 2 >= named)
    .sort((a, b) => b.fitting - a.fitting || Number(b.to === home) - Number(a.to === home));
  for (const move of ranked) {
    const tied =
      move.to !== home &&
      ranked.some((other) => other !== move && other.fitting === move.fitting && overlap(move, other));
    for (const [file, path] of open) {
      if (!path.startsWith(move.from)) continue;
      // The folder's other files have been deleted or were never here, so they must not be matched elsewhere.
      open.delete(file);
      if (!tied && move.matches.has(file)) found.set(file, move.matches.get(file)!);
    }
  }
  return found;
}

/** With its closing slash, so that `/` differs from the empty start of a relative path. */
const headKey = (path: string, tail: string): string => path.slice(0, path.length - tail.length);

const overlap = (a: Move, b: Move): boolean => [...a.matches.keys()].some((file) => b.matches.has(file));

function possibleMoves(paths: ReadonlyMap<MeasuredFile, string>, index: FileIndex): Move[] {
  const moves = new Map<string, Move>();
  for (const [file, path] of paths) {
    const seen = new Set<string>();
    for (const tail of tailsOf(path)) {
      const namesakes = index.endingWith(tail);
      if (namesakes.length > MOST_NAMESAKES) break;
      for (const candidate of namesakes.filter((namesake) => !seen.has(namesake))) {
        seen.add(candidate);
        const [from, to] = [headKey(path, tail), headOf(candidate.normalize(), tail)];
        // Code imports a package by its name, so a package of another name is another package.
        if (index.isPackage(to) && !index.isImportRoot(to)) continue;
        const move = getOrMake(moves, `${from}\0${to}`, () => ({ from, to, matches: new Map() }));
        move.matches.set(file, candidate);
      }
    }
  }
  return [...moves.values()];
}
