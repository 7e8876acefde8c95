import type { SourceFile } from '../python/structure-types.ts';

const PRAGMA = /#.*\bpragma:? *no mutate\b/i;

interface Layout {
  /** The offset of each line, and of the end of the text. */
  readonly starts: readonly number[];
  /** Whether a pragma or the coverage configuration keeps a line from being mutated. */
  readonly skipped: (line: number) => boolean;
}

const layouts = new WeakMap<SourceFile, Layout>();

export function layoutOf(source: SourceFile): Layout {
  let layout = layouts.get(source);
  if (layout) return layout;
  const { definitions, excluded, spans } = source.structure;
  const lines = source.text.split('\n');
  const starts = [0];
  for (const line of lines) starts.push(starts.at(-1)! + line.length + 1);

  const skipped = new Set<number>();
  const skip = (first: number, last: number): void => {
    for (let line = first; line <= last; line++) skipped.add(line);
  };
  const ends = new Map(spans);
  for (const line of excluded) skip(line, ends.get(line) ?? line);
  lines.forEach((text, index) => {
    if (!PRAGMA.test(text)) return;
    const line = index + 1;
    const [first, last] = spans.find(([first, last]) => first <= line && line <= last) ?? [line, line];
    const headed = definitions.find((each) => each.firstLine <= first && first <= each.line);
    if (headed) skip(headed.firstLine, headed.lastLine);
    // Inside a statement of several lines, a pragma applies to its own line only.
    else if (line === first || line === last) skip(first, last);
    else skip(line, line);
  });
  layouts.set(source, (layout = { starts, skipped: (line) => skipped.has(line) }));
  return layout;
}
