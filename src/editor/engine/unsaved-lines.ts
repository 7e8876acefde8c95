import { diffArrays } from 'diff';
import { followLines } from '../../python/follow-lines.ts';
import { plainText } from '../../text.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** Beyond this many changed lines, only the statements that can be followed by syntax are moved. */
const MOST_EDITS = 2000;

/**
 * For each line of the saved file, or of `from`, its number in the editor's `text`; index 0 is unused.
 * A line that was rewritten or deleted gets the place where it stood.
 */
export function unsavedLines(
  workspace: Workspace,
  { path, text, from }: { readonly path: string; readonly text: string; readonly from?: string },
): number[] {
  const [saved, now] = [from ?? workspace.files.text(path)?.text ?? '', plainText(text)];
  const [savedLines, lines] = [saved.split('\n'), now.split('\n')];
  const byText = [0];
  let line = 1;
  for (const { added, removed, count } of diffArrays(savedLines, lines, { maxEditLength: MOST_EDITS }) ??
    []) {
    if (!added) for (let i = 0; i < count; i++) byText.push(removed ? line : line + i);
    if (!removed) line += count;
  }
  // A text diff sees a moved function as deleted.
  const map = path.endsWith('.py') ? followLines({ text: saved }, { text: now }).map : () => undefined;
  return [0, ...savedLines.map((_, i) => Math.min(map(i + 1) ?? byText[i + 1] ?? i + 1, lines.length))];
}
