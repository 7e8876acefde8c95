import { readOutline, type Outline } from './outline.ts';

/** Characters of source whose outlines are kept: about 50 MB of memory. */
const BUDGET = 4_000_000;
const outlines = new Map<string, Outline>();
let kept = 0;

/** The outline of a text, from memory when it was needed lately. */
export function outlineOf({ text }: { readonly text: string }): Outline {
  let outline = outlines.get(text);
  if (outline) outlines.delete(text);
  else {
    outline = readOutline(text);
    kept += text.length;
    for (const oldest of outlines.keys()) {
      if (kept <= BUDGET) break;
      outlines.delete(oldest);
      kept -= oldest.length;
    }
  }
  outlines.set(text, outline);
  return outline;
}
