import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { SourceFile } from '../python/structure-types.ts';
import { changeOf } from '../mutants/trial.ts';
import { applied, type Edit } from './edits.ts';
import type { Suspect } from './suspects/rank-suspects.ts';

export interface Fix {
  /**
   * `verified`: the failing tests, their sibling cases and all tests that run the patched code pass, repeatedly.
   * `unverified`: the failing tests pass, and the rest is not known. `partial`: some of those tests still fail.
   * `passing`: nothing failed to begin with.
   */
  readonly status: 'verified' | 'unverified' | 'partial' | 'unfixed' | 'passing';
  /** Why it is not verified, though that was asked for. */
  readonly doubt?: string;
  /** What keeps the code from loading, such as a syntax error. */
  readonly cause?: string;
  /** The whole new text of each file that the patch changes. Nothing has been written. */
  readonly files: readonly { readonly path: string; readonly text: string; readonly replaces: string }[];
  readonly diff: string;
  readonly bugs: readonly Bug[];
  readonly fixedTests: readonly string[];
  readonly stillFailing: readonly string[];
  /** How many tests that did not fail before were run with the patch, and did not fail. */
  readonly stillPassing: number;
  /** How many candidates were run. */
  readonly tried: number;
  /** With the lines where a repair made a failing test pass first. */
  readonly suspects: readonly Suspect[];
  readonly notes: readonly string[];
}

export interface Bug {
  readonly path: string;
  readonly line: number;
  readonly kind: string;
  readonly before: string;
  readonly after: string;
}

export const NO_FIX: Fix = {
  status: 'unfixed',
  files: [],
  diff: '',
  bugs: [],
  fixedTests: [],
  stillFailing: [],
  stillPassing: 0,
  tried: 0,
  suspects: [],
  notes: [],
};

export function patchOf(edits: readonly Edit[]): Pick<Fix, 'files' | 'diff' | 'bugs'> {
  const texts = [...applied(edits)];
  return {
    files: texts.map(([{ path, hash }, text]) => ({ path, text, replaces: hash })),
    diff: texts.map(([source, text]) => diffOf(source, text)).join(''),
    bugs: edits.map(bugOf).sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line),
  };
}

function diffOf({ path, text: before }: SourceFile, after: string): string {
  return createTwoFilesPatch(`a/${path}`, `b/${path}`, before, after, undefined, undefined, {
    context: 1,
    headerOptions: FILE_HEADERS_ONLY,
  });
}

function bugOf(edit: Edit): Bug {
  const { path, text } = edit.source;
  const change = changeOf(path, text, applied([edit]).get(edit.source)!);
  const before = text
    .split('\n')
    .slice(change.firstLine - 1, change.lastLine)
    .join('\n');
  return { path, line: change.firstLine, kind: edit.bug, before: before.trim(), after: change.text.trim() };
}
