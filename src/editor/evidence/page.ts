import type { Location } from '../../runner/types.ts';
import type { Verdict } from '../../verdicts/verdict.ts';
import { type Advice, inEditorWords } from '../advice.ts';
import { testName } from '../wording.ts';

/** An answer laid out for a person. Plain data, and all of its strings are text, never markup. */
export interface Page {
  readonly title: string;
  /** The answer in a sentence or two. A notification shows it alone. */
  readonly headline: string;
  readonly notices: readonly Advice[];
  /** Those without rows are not shown. */
  readonly tables: readonly Table[];
}

export interface Table {
  readonly heading: string;
  /** Without them, the first cell of each row is its heading. */
  readonly columns?: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

export type Cell = Part | readonly Part[];
export type Part =
  | string
  | { readonly code: string }
  | { readonly verdict: Verdict; readonly label: string }
  /** A link to a test by its id, or to a line. */
  | { readonly label: string; readonly element: string; readonly location?: Location };

export const testLink = (id: string): Part => ({ label: testName(id), element: id });

export function lineLink(path: string, line: number, label = `${path}:${line}`): Part {
  return { label, element: `${path}:${line}`, location: { path, line } };
}

export function separated(parts: readonly Part[]): Part[] {
  return parts.flatMap((part, i) => (i > 0 ? [', ', part] : [part]));
}

export function noticesOf(notes: readonly (string | false | undefined)[]): Advice[] {
  return notes.flatMap((note) => (note ? inEditorWords(note) : [])).filter(({ text }) => text);
}
