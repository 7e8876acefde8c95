import type { SourceTree } from '../python/structure-types.ts';
import { linesOf, type MeasuredFile } from './measured.ts';

/** False when the source is certainly not the text that was measured: a line that ran holds no code there. */
export function fits(file: MeasuredFile, path: string, sources: SourceTree): boolean {
  const text = sources.read(path)?.text.split('\n');
  if (!text) return false;
  // An empty module runs "line 1". What looks like a comment may be part of an f-string.
  return [...linesOf(file)].every((line) => line === 1 || !/^\s*(#[^{}'"]*)?$/.test(text[line - 1] ?? ''));
}
